"""WebCLProgram: OpenCL C source and its builds."""

import re
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import constants as cl
from ._arguments.parameters import Measure
from ._arguments.signature import create_kernel
from ._arguments.types import TypeLayout
from ._runtime import calls
from ._runtime._native import Handle, ffi, lib, sweep
from ._runtime.callbacks import Callback, Task, bind, in_background
from ._runtime.handles import Context
from ._runtime.loader import shielded
from ._runtime.resource import InfoTable, Resource, alive, handle_of
from ._runtime.waiting import interruptibly
from .device import WebCLDevice, device_list
from .errors import BuildWarning, WebCLException
from .kernel import WebCLKernel

if TYPE_CHECKING:
    from .context import WebCLContext

_BUILD_INFO: dict[int, Callable[[bytes], Any]] = {
    cl.PROGRAM_BUILD_STATUS: calls.signed,
    cl.PROGRAM_BUILD_OPTIONS: calls.text,
    cl.PROGRAM_BUILD_LOG: calls.text,
}
# A compiler's warning names a line of the source. A driver's chatter does not.
_WARNING = re.compile(r"^(?:warning: .*:\d+:\d+\b.*|.*\d+\)?: warning\b.*)", re.MULTILINE)
_PROBE = """

typedef struct {{ char first; {name} second; }} webclpy_pair;
__kernel void webclpy_probe(__global uint *webclpy_out) {{
    webclpy_out[0] = sizeof({name});
    webclpy_out[1] = sizeof(webclpy_pair) - sizeof({name});
}}
"""


class WebCLProgram(Resource[Handle]):
    """OpenCL C source, from `context.createProgram`, or already built from `buildProgram`."""

    _INVALID = cl.INVALID_PROGRAM
    _INFO: ClassVar[InfoTable] = {
        cl.PROGRAM_CONTEXT: attrgetter("_context"),
        cl.PROGRAM_NUM_DEVICES: lambda self: len(self._devices),
        cl.PROGRAM_DEVICES: lambda self: self._devices[:],
        cl.PROGRAM_SOURCE: attrgetter("_source"),
    }

    _measure: Measure

    def __init__(
        self, context: "WebCLContext", parent: Context, devices: list[WebCLDevice], source: str
    ) -> None:
        if not isinstance(source, str):
            raise TypeError(f"a program's source is a str, not {type(source).__name__}")
        if not source or "\0" in source:
            raise WebCLException(cl.INVALID_VALUE, "the source is empty or has a NUL character")
        self._source, self._devices, self._options = source, devices, ""
        self._tried_on: list[WebCLDevice] = []  # the devices of the latest build
        self._is_built = self._is_building = False
        self._kernels: set[weakref.ref[WebCLKernel]] = set()
        self._lock = threading.Lock()  # a build must not start while a kernel is being made
        text = parent.quirks.preamble + source.removeprefix("\N{BYTE ORDER MARK}")
        arguments = parent, 1, [ffi.new("char[]", text.encode())], ffi.NULL
        handle = Handle(lib.clCreateProgramWithSource, lib.clReleaseProgram, parent, *arguments)
        super().__init__(context, handle)

    def build(
        self,
        devices: WebCLDevice | Sequence[WebCLDevice] | None = None,
        options: str | None = None,
        whenFinished: Callback | None = None,
        *userData: object,
    ) -> None:
        """Compiles the program for these devices, or for all of the context's.

        A failure raises BUILD_PROGRAM_FAILURE with the compiler's log, and the compiler's warnings
        become one BuildWarning. Given `whenFinished`, it returns at once and later calls
        `whenFinished(status, *userData)`. A program that has kernels cannot be built again.
        """
        program = self._live()
        if whenFinished is not None:
            bind(whenFinished)
        if isinstance(devices, str):
            message = f"the devices come first: write build(options={devices!r})"
            raise WebCLException(cl.INVALID_DEVICE, message)
        chosen = self._devices if devices is None else device_list(devices, self._devices)
        _check_options(options := "" if options is None else options)
        sweep()  # commands that are over may still hold kernels of the last build

        def build_now() -> int:
            self._begin_build(chosen, options)
            return self._compile(program)

        def build_and_tell(callback: Callback) -> list[Task]:
            status = self._compile(program)
            task = bind(callback, status, *userData)
            tasks = [task] if status else [self._warn, task]
            return [partial(self._unless_released, task) for task in tasks]

        def start(callback: Callback) -> None:
            self._begin_build(chosen, options)
            in_background(partial(build_and_tell, callback))

        if whenFinished is not None:
            interruptibly(start, whenFinished)
        elif status := interruptibly(build_now):
            raise self._build_failure(status)
        else:
            self._warn()

    def createKernel(self, kernelName: str) -> WebCLKernel:
        """A new kernel object, with arguments of its own, for a built program's function."""
        with self._lock:
            names = self._kernel_names()
            if not isinstance(kernelName, str) or kernelName not in names:
                known = ", ".join(names) or "none; is the keyword `kernel` missing?"
                message = f"no kernel is named {kernelName!r}; there are: {known}"
                raise WebCLException(cl.INVALID_KERNEL_NAME, message)
            built_for = [device.handle for device in self._tried_on]
            handle = create_kernel(self._live(), kernelName, built_for, self._measure)
            kernel = WebCLKernel(self._context, handle, self, self._devices)
            self._kernels.add(weakref.ref(kernel, self._kernels.discard))
        return kernel

    def createKernelsInProgram(self) -> list[WebCLKernel]:
        """One for each of the program's kernels."""
        return [self.createKernel(name) for name in self._kernel_names()]

    def getBuildInfo(self, device: WebCLDevice, name: int) -> Any:
        """PROGRAM_BUILD_STATUS, PROGRAM_BUILD_OPTIONS or PROGRAM_BUILD_LOG."""
        program = self._live()
        device_list([device], self._devices)
        decode = calls.look_up(_BUILD_INFO, name, self)
        if name == cl.PROGRAM_BUILD_OPTIONS:
            return self._options  # without those that we add
        if self._is_building or device not in self._tried_on:  # drivers may block or refuse
            status = cl.BUILD_IN_PROGRESS if device in self._tried_on else cl.BUILD_NONE
            return status if name == cl.PROGRAM_BUILD_STATUS else ""
        return decode(calls.query(lib.clGetProgramBuildInfo, program, device.handle, name))

    def _describe(self, handle: Handle) -> str:
        return f"of {', '.join(self._kernel_names())}" if self._is_built else "not built"

    def _begin_build(self, devices: list[WebCLDevice], options: str) -> None:
        with self._lock:
            if self._is_building or any(map(handle_of, alive(self._kernels))):
                message = "a program that has kernels, or is being built, cannot be built again"
                raise WebCLException(cl.INVALID_OPERATION, message)
            self._is_building, self._is_built = True, False
            self._tried_on, self._options = devices, options

    def _compile(self, program: Handle) -> int:
        ids = [device.handle for device in self._tried_on]
        flags = f"-cl-kernel-arg-info {self._options}".encode(errors="surrogateescape")
        status: int = shielded(
            lib.clBuildProgram, program, len(ids), ids, flags, ffi.NULL, ffi.NULL
        )
        context_class: Any = type(self._context)
        new_context = partial(context_class, self._tried_on[:1])
        self._measure = cache(partial(_measure, new_context, self._source, self._options))
        self._is_built, self._is_building = not status, False
        return status

    def _unless_released(self, task: Task) -> None:
        if self._handle:
            task()

    def _log(self) -> str:
        logs = (self.getBuildInfo(device, cl.PROGRAM_BUILD_LOG) for device in self._tried_on)
        return "\n".join(dict.fromkeys(map(str.strip, logs)))

    def _warn(self) -> None:
        is_muted = "-w" in self._options.split()  # Oclgrind ignores that option
        if not is_muted and (lines := dict.fromkeys(_WARNING.findall(self._log()))):
            message = "\n".join(["the program was built with warnings:", *lines])
            warnings.warn(message, BuildWarning, stacklevel=_callers_level())

    def _build_failure(self, status: int) -> WebCLException:
        if status not in (cl.BUILD_PROGRAM_FAILURE, cl.INVALID_BUILD_OPTIONS):
            return calls.failure(status, lib.clBuildProgram)
        options = f" with the options {self._options!r}" if self._options else ""
        return WebCLException(status, f"the program did not build{options}:\n{self._log()}")

    def _kernel_names(self) -> list[str]:
        program = self._live()
        if not self._is_built:
            raise calls.failure(cl.INVALID_PROGRAM_EXECUTABLE, "creating a kernel")
        try:
            names = calls.text(calls.query(lib.clGetProgramInfo, program, cl.PROGRAM_KERNEL_NAMES))
        except WebCLException as error:
            if error.code != cl.INVALID_PROGRAM_EXECUTABLE:
                raise
            return []  # that is how Intel's runtime says that there are none
        return [name for name in names.split(";") if name]


def _check_options(options: str) -> None:
    if not isinstance(options, str):
        raise TypeError(f"build options are one str, not {type(options).__name__}")
    if "\0" in options or options.split()[-1:] in (["-D"], ["-I"]):
        raise WebCLException(cl.INVALID_BUILD_OPTIONS, f"the options {options!r} are incomplete")


def _callers_level() -> int:
    """The `stacklevel` that blames a warning on the first caller outside this package."""
    level, frame = 1, sys._getframe(1)  # noqa: SLF001
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


def _measure(
    new_context: Callable[[], "WebCLContext"], source: str, options: str, name: str
) -> TypeLayout | None:
    """Measures a program's own type on the device, since a driver tells only its name.

    Gives None for a type that has no size, or no name that a program could write.
    """
    with new_context() as context:  # the program's own may have been released
        try:
            program = context.buildProgram(source + _PROBE.format(name=name), f"{options} -w")
        except WebCLException as error:
            if error.code == cl.BUILD_PROGRAM_FAILURE:
                return None
            raise
        answer = np.zeros(2, np.uint32)
        context.createCommandQueue().run(program.createKernel("webclpy_probe"), 1, answer)
    return TypeLayout(*answer.tolist())

"""WebCLProgram: OpenCL C source and its builds."""

import copy
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import constants as cl
from ._arguments.signature import create_kernel
from ._compiler import build as compiler
from ._compiler.build import Program
from ._compiler.options import Options, as_text
from ._compiler.reflection import Reflection
from ._compiler.sources import as_source
from ._runtime import calls
from ._runtime._native import lib, sweep
from ._runtime.callbacks import Callback, Task, bind, in_background
from ._runtime.handles import Context
from ._runtime.resource import InfoTable, Resource, alive, handle_of
from ._runtime.waiting import interruptibly
from .device import WebCLDevice, device_list
from .errors import BuildWarning, WebCLException
from .kernel import WebCLKernel

if TYPE_CHECKING:
    from .context import WebCLContext

_BUILD_KEYS = dict.fromkeys(
    [cl.PROGRAM_BUILD_STATUS, cl.PROGRAM_BUILD_OPTIONS, cl.PROGRAM_BUILD_LOG]
)


class WebCLProgram(Resource[Program]):
    """OpenCL C source, from `context.createProgram`, or already built from `buildProgram`."""

    _INVALID = cl.INVALID_PROGRAM
    _INFO: ClassVar[InfoTable] = {
        cl.PROGRAM_CONTEXT: attrgetter("_context"),
        cl.PROGRAM_NUM_DEVICES: lambda self: len(self._devices),
        cl.PROGRAM_DEVICES: lambda self: self._devices[:],
        cl.PROGRAM_SOURCE: attrgetter("_source.text"),
    }

    def __init__(
        self,
        context: "WebCLContext",
        parent: Context,
        devices: list[WebCLDevice],
        source: str | os.PathLike[str],
    ) -> None:
        self._source, self._devices, self._options = as_source(source), devices, ""
        self._tried_on: list[WebCLDevice] = []  # the devices of the latest build
        self._reflection: Reflection | None = None  # of that build, if it has succeeded
        self._is_building = False
        self._kernels: set[weakref.ref[WebCLKernel]] = set()
        self._lock = threading.Lock()  # a build must not start while a kernel is being made
        super().__init__(context, compiler.create_program(parent, self._source))

    def build(
        self,
        devices: WebCLDevice | Sequence[WebCLDevice] | None = None,
        options: Options | None = None,
        whenFinished: Callback | None = None,
        *userData: object,
    ) -> None:
        """Compiles the program for these devices, or for all of the context's.

        `options` are the compiler's, in one str or a list. A failure raises BUILD_PROGRAM_FAILURE
        with the compiler's log, and its warnings become one BuildWarning.
        Given `whenFinished`, it returns at once and later calls
        `whenFinished(status, *userData)`. A program that has kernels cannot be built again.
        """
        program = self._live()
        if whenFinished is not None:
            bind(whenFinished)
        if isinstance(devices, str):
            message = f"the devices come first: write build(options={devices!r})"
            raise WebCLException(cl.INVALID_DEVICE, message)
        chosen = self._devices if devices is None else device_list(devices, self._devices)
        options = as_text(options)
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
            ids = [device.handle for device in self._tried_on]
            built_for = {id_: compiler.has_uneven_groups(id_, self._options) for id_ in ids}
            handle = create_kernel(self._live(), kernelName, built_for, self._built().describe)
            kernel = WebCLKernel(self._context, handle, self, self._devices)
            self._kernels.add(weakref.ref(kernel, self._kernels.discard))
        return kernel

    def createKernelsInProgram(self) -> list[WebCLKernel]:
        """One for each of the program's kernels."""
        return [self.createKernel(name) for name in self._kernel_names()]

    def dtype(self, name: str) -> np.dtype[Any]:
        """The NumPy dtype of a typedef, a struct or a built-in type, as the device lays it out.

        A vector is a subarray, with four lanes for three. A union, or a struct whose members
        cannot be told, is plain bytes of the right size. An unknown name raises INVALID_VALUE.
        """
        if not isinstance(name, str):
            raise TypeError(f"a type's name is a str, not {type(name).__name__}")
        if (found := self._built().look_up(" ".join(name.split()))) is None:
            message = f"the program has no type named {name!r} that has one layout on its devices"
            raise WebCLException(cl.INVALID_VALUE, message)
        return copy.deepcopy(found.dtype)  # a dtype's names can be changed

    def getBuildInfo(self, device: WebCLDevice, name: int) -> Any:
        """PROGRAM_BUILD_STATUS, PROGRAM_BUILD_OPTIONS or PROGRAM_BUILD_LOG."""
        program = self._live()
        device_list([device], self._devices)
        calls.look_up(_BUILD_KEYS, name, self)
        if name == cl.PROGRAM_BUILD_OPTIONS:
            return self._options  # without those that we add
        if self._is_building or device not in self._tried_on:  # drivers may block or refuse
            status = cl.BUILD_IN_PROGRESS if device in self._tried_on else cl.BUILD_NONE
            return status if name == cl.PROGRAM_BUILD_STATUS else ""
        if name == cl.PROGRAM_BUILD_LOG:
            return compiler.log_of(program, device.handle)
        return calls.signed(calls.query(lib.clGetProgramBuildInfo, program, device.handle, name))

    def _free(self) -> None:
        self._reflection = None  # it holds the handle
        super()._free()

    def _describe(self, handle: Program) -> str:
        return f"of {', '.join(self._kernel_names())}" if self._reflection else "not built"

    def _begin_build(self, devices: list[WebCLDevice], options: str) -> None:
        with self._lock:
            if self._is_building or any(map(handle_of, alive(self._kernels))):
                message = "a program that has kernels, or is being built, cannot be built again"
                raise WebCLException(cl.INVALID_OPERATION, message)
            self._is_building, self._reflection = True, None
            self._tried_on, self._options = devices, options

    def _compile(self, program: Program) -> int:
        try:
            ids = [device.handle for device in self._tried_on]
            reflection = Reflection(program, ids, self._options)
            if not (status := compiler.build(program, ids, self._options)):
                reflection.settle()
                self._reflection = reflection if self._handle else None
        finally:
            self._is_building = False
        return status

    def _unless_released(self, task: Task) -> None:
        if self._handle:
            task()

    def _log(self) -> str:
        logs = (self.getBuildInfo(device, cl.PROGRAM_BUILD_LOG) for device in self._tried_on)
        return "\n".join(dict.fromkeys(map(str.strip, logs)))

    def _warn(self) -> None:
        is_muted = "-w" in self._options.split()  # Oclgrind ignores that option
        if not is_muted and (lines := compiler.warnings_in(self._log())):
            message = "\n".join(["the program was built with warnings:", *lines])
            warnings.warn(message, BuildWarning, stacklevel=_callers_level())

    def _build_failure(self, status: int) -> WebCLException:
        if status not in (cl.BUILD_PROGRAM_FAILURE, cl.INVALID_BUILD_OPTIONS):
            return calls.failure(status, lib.clBuildProgram)
        options = f" with the options {self._options!r}" if self._options else ""
        log = compiler.with_source_lines(self._log(), self._source)
        subject = self._source.path or "the program"
        return WebCLException(status, f"{subject} did not build{options}:\n{log}")

    def _built(self) -> Reflection:
        self._live()
        if (reflection := self._reflection) is None:
            raise calls.failure(cl.INVALID_PROGRAM_EXECUTABLE, "asking for a kernel or a type")
        return reflection

    def _kernel_names(self) -> list[str]:
        self._built()
        return compiler.kernel_names(self._live())


def _callers_level() -> int:
    """The `stacklevel` that blames a warning on the first caller outside this package."""
    level, frame = 1, sys._getframe(1)  # noqa: SLF001
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level

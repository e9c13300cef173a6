"""WebCLProgram: OpenCL C source and its builds."""

import os
import sys
import threading
import warnings
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any, ClassVar

import numpy as np

from . import constants as cl
from ._arguments import dialects
from ._arguments.signature import create_kernel
from ._compiler import build as compiler
from ._compiler.build import Program
from ._compiler.options import Options, as_text
from ._compiler.reflection import Reflection, Unit
from ._compiler.sources import Source, as_source
from ._runtime import calls
from ._runtime._native import Held, lib, sweep
from ._runtime.callbacks import Callback, Task, bind, in_background
from ._runtime.handles import Context
from ._runtime.loader import shielded
from ._runtime.resource import InfoTable, Resource, alive, handle_of, unwrap
from ._runtime.waiting import interruptibly
from .device import WebCLDevice, device_list
from .errors import BuildWarning, WebCLException
from .kernel import WebCLKernel

_OWN_PACKAGES = __package__, dialects.__package__
_FAILURES = (
    *(cl.BUILD_PROGRAM_FAILURE, cl.INVALID_BUILD_OPTIONS),
    *(cl.COMPILE_PROGRAM_FAILURE, cl.INVALID_COMPILER_OPTIONS),
)


class WebCLProgram(Resource[Program]):
    """OpenCL C source, from `context.createProgram`, or already built from `buildProgram`."""

    _INVALID = cl.INVALID_PROGRAM
    _GET_INFO = lib.clGetProgramInfo
    _INFO: ClassVar[InfoTable] = {
        cl.PROGRAM_CONTEXT: attrgetter("_context"),
        cl.PROGRAM_NUM_DEVICES: lambda self: len(self._devices),
        cl.PROGRAM_DEVICES: lambda self: self._devices[:],
        cl.PROGRAM_SOURCE: attrgetter("_source.text"),
        cl.PROGRAM_BINARIES: methodcaller("_binaries"),
        cl.PROGRAM_BINARY_SIZES: lambda self: [*map(len, self.getInfo(cl.PROGRAM_BINARIES))],
    }

    def __init__(self, context: object, handle: Program, devices: list[WebCLDevice]) -> None:
        self._source, self._devices, self._options = handle.source, devices, ""
        self._tried_on: list[WebCLDevice] = []  # the devices of the latest build
        self._reflection: Reflection | None = None  # of that build, if it has succeeded
        self._units: list[Unit] = []  # what it adds to a link, if it is compiled or a library
        self._is_building = False
        self._kernels: set[weakref.ref[WebCLKernel]] = set()
        self._lock = threading.Lock()  # a build must not start while a kernel is being made
        super().__init__(context, handle)

    @dialects.also_takes(dialects.data_before_callback)
    def build(
        self,
        devices: WebCLDevice | Sequence[WebCLDevice] | None = None,
        options: Options | None = None,
        whenFinished: Callback | None = None,
        *userData: object,
    ) -> None:
        """Compiles the program for these devices, or for all of the context's.

        `options` are the compiler's, in one str or a list. A failure raises BUILD_PROGRAM_FAILURE
        with the compiler's log, and its warnings become one BuildWarning. Given `whenFinished`, it
        returns at once and later calls `whenFinished(status, *userData)`. A program that has
        kernels cannot be built again.
        """
        self._live()
        if whenFinished is not None:
            bind(whenFinished)
        if isinstance(devices, str):
            message = f"the devices come first: write build(options={devices!r})"
            raise WebCLException(cl.INVALID_DEVICE, message)
        chosen = self._devices if devices is None else device_list(devices, self._devices)
        options = as_text(options)
        sweep()  # commands that are over may still hold kernels of the last build

        def build_now() -> int:
            return self._compile(self._begin_build(chosen, options))

        def build_and_tell(program: Program, callback: Callback) -> list[Task]:
            status = self._compile(program)
            task = bind(callback, status, *userData)
            tasks = [task] if status else [self._warn, task]
            return [partial(self._unless_released, task) for task in tasks]

        def start(callback: Callback) -> None:
            in_background(partial(build_and_tell, self._begin_build(chosen, options), callback))

        if whenFinished is not None:
            interruptibly(start, whenFinished)
        elif status := interruptibly(build_now):
            raise self._build_failure(status)
        else:
            self._warn()

    def compile(
        self,
        devices: WebCLDevice | Sequence[WebCLDevice] | None = None,
        options: Options | None = None,
        headers: Mapping[str, str | os.PathLike[str]] | None = None,
    ) -> None:
        """Like `build`, but leaves the program for `context.linkProgram`.

        `headers` gives a text or a Path for each name that an #include may have. A failure raises
        COMPILE_PROGRAM_FAILURE with the compiler's log.
        """
        chosen = self._devices if devices is None else device_list(devices, self._devices)
        sources = {name: as_source(given) for name, given in (headers or {}).items()}
        text = as_text(options)
        if status := interruptibly(lambda: self._compile(self._begin_build(chosen, text), sources)):
            raise self._build_failure(status, cl.COMPILE_PROGRAM_FAILURE)
        self._warn()

    def createKernel(self, kernelName: str) -> WebCLKernel:
        """A new kernel object, with arguments of its own, for a built program's function."""
        with Held(self._lock):
            names = self._kernel_names()
            if not isinstance(kernelName, str) or kernelName not in names:
                known = ", ".join(names) or "none; is the keyword `kernel` missing?"
                message = f"no kernel is named {kernelName!r}; there are: {known}"
                raise WebCLException(cl.INVALID_KERNEL_NAME, message)
            reflection, ids = self._built(), [device.handle for device in self._tried_on]
            options = [unit.options for unit in reflection.units]
            built_for = {n: all(compiler.has_uneven_groups(n, o) for o in options) for n in ids}
            handle = create_kernel(
                self._live(), kernelName, built_for, reflection.describe(kernelName)
            )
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
        return found.dtype.newbyteorder("=")  # a copy, since a dtype's names can be changed

    def getBuildInfo(self, device: WebCLDevice, name: int) -> Any:
        """What a PROGRAM_BUILD_ key, or PROGRAM_BINARY_TYPE, names."""
        program = self._live()
        device_list([device], self._devices)
        name = name if isinstance(name, int) else 0
        if name == cl.PROGRAM_BUILD_OPTIONS:
            return self._options  # without those that we add
        # At any other time, drivers may block or refuse.
        is_idle = device in self._tried_on and not self._is_building
        if name == cl.PROGRAM_BUILD_LOG:
            return compiler.log_of(program, device.handle) if is_idle else ""
        if name == cl.PROGRAM_BUILD_STATUS and not is_idle:
            return cl.BUILD_IN_PROGRESS if device in self._tried_on else cl.BUILD_NONE
        return calls.ask(self, lib.clGetProgramBuildInfo, program, device.handle, name=name)

    def _free(self) -> None:
        self._reflection, self._units = None, []  # they hold the handle
        super()._free()

    def _describe(self, handle: Program) -> str:
        return f"of {', '.join(self._kernel_names())}" if self._reflection else "not built"

    def _binaries(self) -> list[bytes]:
        """One for each of its devices, which is empty until it is built or compiled."""
        if not (self._reflection or self._units):
            return [b""] * len(self._devices)
        return interruptibly(shielded, compiler.binaries_of, self._live())

    def _begin_build(self, devices: list[WebCLDevice], options: str) -> Program:
        with Held(self._lock):
            program = self._live()
            if self._is_building or any(map(handle_of, alive(self._kernels))):
                message = "a program that has kernels, or is being built, cannot be built again"
                raise WebCLException(cl.INVALID_OPERATION, message)
            if program.cached_log is not None:
                program = self._handle = compiler.create_program(program.context, self._source)
            self._is_building, self._reflection, self._units = True, None, []
            self._tried_on, self._options = devices, options
        return program

    def _compile(self, program: Program, headers: Mapping[str, Source] | None = None) -> int:
        """Builds it or, given `headers`, only compiles it."""
        try:
            ids, options = [device.handle for device in self._tried_on], self._options
            units = [Unit(program, options, headers or {})]
            if headers is not None:
                status = compiler.build(program, ids, options, headers)
                self._units = [] if status else units
            else:
                status, program = compiler.build_or_load(program, ids, options)
                if not status:
                    self._adopt_build(program, units)
        finally:
            self._is_building = False
        return status

    def _adopt_build(self, program: Program, units: list[Unit]) -> None:
        reflection = Reflection(program, [device.handle for device in self._tried_on], units)
        reflection.settle()
        if self._handle:  # or it has been released meanwhile
            self._handle, self._reflection = program, reflection

    def _link_inputs(self, context: Context) -> list[Unit]:
        program = unwrap(self, WebCLProgram, context)
        if not self._units and (self._source.text or self._reflection):
            raise WebCLException(cl.INVALID_OPERATION, f"{self} needs `compile` before a link")
        return self._units or [Unit(program, "", {})]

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

    def _build_failure(self, status: int, code: int = cl.BUILD_PROGRAM_FAILURE) -> WebCLException:
        if status not in _FAILURES:
            return calls.failure(status, lib.clBuildProgram)
        options = f" with the options {self._options!r}" if self._options else ""
        log = compiler.with_source_lines(self._log(), self._source)
        if self._source.text.endswith(".cl"):
            log += "\nA str is the source itself. For a file, pass a pathlib.Path."
        subject = self._source.path or "the program"
        code = code if status in (cl.BUILD_PROGRAM_FAILURE, cl.COMPILE_PROGRAM_FAILURE) else status
        return WebCLException(code, f"{subject} did not build{options}:\n{log}")

    def _built(self) -> Reflection:
        self._live()
        if (reflection := self._reflection) is None:
            raise calls.failure(cl.INVALID_PROGRAM_EXECUTABLE, "asking for a kernel or a type")
        return reflection

    def _kernel_names(self) -> list[str]:
        self._built()
        return compiler.kernel_names(self._live())


def link(
    owner: object,
    context: Context,
    devices: list[WebCLDevice],
    programs: Sequence[WebCLProgram],
    options: Options,
) -> WebCLProgram:
    inputs = [unwrap(program, WebCLProgram, context) for program in programs]
    text = as_text(options)
    if not inputs:
        raise WebCLException(cl.INVALID_VALUE, "the list of programs is empty")
    units = [unit for program in programs for unit in program._link_inputs(context)]

    def link_now() -> WebCLProgram:
        handle = compiler.link(context, [device.handle for device in devices], text, inputs)
        linked = WebCLProgram(owner, handle, devices)
        linked._tried_on, linked._options = devices, text
        if "-create-library" in text.split():
            linked._units = units
        else:
            linked._adopt_build(handle, units)
        return linked

    return interruptibly(link_now)


def _callers_level() -> int:
    """The `stacklevel` that blames a warning on the first caller outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") in _OWN_PACKAGES:
        level, frame = level + 1, frame.f_back
    return level

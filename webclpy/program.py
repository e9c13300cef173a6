"""WebCLProgram: OpenCL C source and its builds."""

import threading
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

from . import _dispatcher, _info, _startup, _waiting
from . import constants as cl
from ._dispatcher import Callback
from ._handles import KernelHandle, ProgramHandle
from ._native import ffi, lib
from ._probe import TypeProbe
from ._resource import InfoTable, Registry, Resource
from .device import WebCLDevice, device_list
from .errors import WebCLException, failure
from .kernel import WebCLKernel

if TYPE_CHECKING:
    from .context import WebCLContext

_BUILD_INFO: dict[int, Callable[[bytes], Any]] = {
    cl.PROGRAM_BUILD_STATUS: _info.signed,
    cl.PROGRAM_BUILD_OPTIONS: _info.text,
    cl.PROGRAM_BUILD_LOG: _info.text,
}


class WebCLProgram(Resource[ProgramHandle]):
    _INVALID = cl.INVALID_PROGRAM
    _INFO: ClassVar[InfoTable] = {
        cl.PROGRAM_CONTEXT: attrgetter("_context"),
        cl.PROGRAM_NUM_DEVICES: lambda program: len(program._context._devices),
        cl.PROGRAM_DEVICES: lambda program: program._context._devices[:],
        cl.PROGRAM_SOURCE: attrgetter("_source"),
    }

    def __init__(self, context: "WebCLContext", source: str) -> None:
        parent = context._live()
        if not isinstance(source, str):
            raise TypeError(f"a program's source is a str, not {type(source).__name__}")
        if not source or "\0" in source:
            raise WebCLException(cl.INVALID_VALUE, "the source is empty or has a NUL character")
        self._source = source
        self._options = ""
        self._built_for: list[WebCLDevice] = []
        self._kernels: Registry[WebCLKernel] = Registry()
        self._is_building = False
        self._lock = threading.Lock()  # a build must not start while a kernel is being made
        text = ffi.new("char[]", source.removeprefix("\N{BYTE ORDER MARK}").encode())
        handle = ProgramHandle.create(lib.clCreateProgramWithSource, parent, 1, [text], ffi.NULL)
        super().__init__(context, handle)

    def build(
        self,
        devices: WebCLDevice | Sequence[WebCLDevice] | None = None,
        options: str | None = None,
        whenFinished: Callback | None = None,
        *userData: object,
    ) -> None:
        """Compiles the program or, given `whenFinished(status, *userData)`, starts to."""
        handle, own_devices = self._live(), self._context._devices
        if whenFinished is not None:
            _dispatcher.bind(whenFinished)
        if isinstance(devices, str):
            message = f"the devices come first: write build(options={devices!r})"
            raise WebCLException(cl.INVALID_DEVICE, message)
        chosen = own_devices if devices is None else device_list(devices, own_devices)
        flags = _compiler_flags("" if options is None else options)
        with self._lock:
            if self._is_building or any(kernel._handle for kernel in self._kernels.members()):
                message = "a program that has kernels, or is being built, cannot be built again"
                raise WebCLException(cl.INVALID_OPERATION, message)
            self._is_building, self._built_for, self._options = True, [], options or ""

        if whenFinished is None:
            if status := _waiting.interruptibly(self._compile, handle, chosen, flags):
                raise self._build_failure(status, chosen)
            return

        def compile_and_tell() -> None:
            task = _dispatcher.bind(whenFinished, self._compile(handle, chosen, flags), *userData)
            _dispatcher.soon(lambda: self._handle and task())

        threading.Thread(target=compile_and_tell, name="webclpy builder").start()

    def createKernel(self, kernelName: str) -> WebCLKernel:
        """A new kernel object, with arguments of its own, for a built program's function."""
        with self._lock:
            names = self._kernel_names()
            if kernelName not in names:
                known = ", ".join(names) or "none; is the keyword `kernel` missing?"
                message = f"no kernel is named {kernelName!r}; there are: {known}"
                raise WebCLException(cl.INVALID_KERNEL_NAME, message)
            handle = KernelHandle.create(lib.clCreateKernel, self._live(), kernelName.encode())
            kernel = WebCLKernel(self, handle, kernelName)
            self._kernels.enrol(kernel)
        return kernel

    def createKernelsInProgram(self) -> list[WebCLKernel]:
        """One for each of the program's kernels."""
        return [self.createKernel(name) for name in self._kernel_names()]

    def getBuildInfo(self, device: WebCLDevice, name: int) -> Any:
        """PROGRAM_BUILD_STATUS, PROGRAM_BUILD_OPTIONS or PROGRAM_BUILD_LOG."""
        handle = self._live()
        device_list([device], self._context._devices)
        decode = _info.look_up(_BUILD_INFO, name, self)
        if name == cl.PROGRAM_BUILD_OPTIONS:
            return self._options  # without those that we add
        if self._is_building:
            return cl.BUILD_IN_PROGRESS if name == cl.PROGRAM_BUILD_STATUS else ""
        return decode(_info.query(lib.clGetProgramBuildInfo, handle, device.handle, name))

    def _describe(self) -> str:
        return f"of {', '.join(self._kernel_names())}" if self._built_for else "not built"

    def _compile(self, handle: ProgramHandle, devices: list[WebCLDevice], flags: bytes) -> int:
        handles = [device.handle for device in devices]
        with _startup.keeping_signals():
            status: int = lib.clBuildProgram(
                handle, len(handles), handles, flags, ffi.NULL, ffi.NULL
            )
        if not status:
            self._types = TypeProbe(self._source, self._options, devices[0], type(self._context))
            self._built_for = devices
        self._is_building = False
        return status

    def _build_failure(self, status: int, devices: list[WebCLDevice]) -> WebCLException:
        if status not in (cl.BUILD_PROGRAM_FAILURE, cl.INVALID_BUILD_OPTIONS):
            return failure(status, "clBuildProgram")
        logs = dict.fromkeys(self.getBuildInfo(d, cl.PROGRAM_BUILD_LOG).strip() for d in devices)
        options = f" with the options {self._options!r}" if self._options else ""
        return WebCLException(status, "\n".join([f"the program did not build{options}:", *logs]))

    def _kernel_names(self) -> list[str]:
        handle = self._live()
        if not self._built_for:
            raise failure(cl.INVALID_PROGRAM_EXECUTABLE, "creating a kernel")
        try:
            names = _info.text(_info.query(lib.clGetProgramInfo, handle, cl.PROGRAM_KERNEL_NAMES))
        except WebCLException as error:
            if error.code != cl.INVALID_PROGRAM_EXECUTABLE:
                raise
            return []  # that is how Intel's runtime says that there are none
        return [name for name in names.split(";") if name]


def _compiler_flags(options: str) -> bytes:
    if not isinstance(options, str):
        raise TypeError(f"build options are one str, not {type(options).__name__}")
    words = options.split()
    if "\0" in options or words[-1:] in (["-D"], ["-I"]):
        raise WebCLException(cl.INVALID_BUILD_OPTIONS, f"the options {options!r} are incomplete")
    # Compilers count their warnings on standard error, and a good build must be silent.
    quiet = "" if "-Werror" in words else "-w"
    return f"-cl-kernel-arg-info {quiet} {options}".encode()

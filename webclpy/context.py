"""WebCLContext, and the functions that make one."""

import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, SupportsIndex, cast

from . import constants as cl
from ._compiler.build import create_program, load_binaries, load_spirv
from ._compiler.options import Options
from ._compiler.sources import as_source
from ._runtime._native import Held, lib
from ._runtime.calls import call
from ._runtime.handles import Context, create_context, create_queue
from ._runtime.host import HostData, as_array
from ._runtime.resource import (
    InfoTable,
    Resource,
    adopt,
    alive,
    gl_sharing,
    handle_of,
    release_members,
)
from .buffer import WebCLBuffer, create_buffer
from .device import WebCLDevice, device_list, shortcoming
from .errors import WebCLException
from .event import WebCLUserEvent
from .image import WebCLImage, WebCLImageDescriptor, create_image, supported_formats
from .platform import WebCLPlatform, default_device, devices_of_type
from .program import WebCLProgram, link
from .queue import WebCLCommandQueue
from .sampler import WebCLSampler

Target = int | WebCLPlatform | WebCLDevice | Sequence[WebCLDevice] | Mapping[str, Any] | None

_QUEUE_PROPERTY_BITS = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl.QUEUE_PROFILING_ENABLE

_contexts: set[weakref.ref["WebCLContext"]] = set()
_default_queue: WebCLCommandQueue | None = None
_choosing = threading.Lock()


class WebCLContext(Resource[Context]):
    """A set of devices, and the factory of everything that runs on them.

    Get one from `webcl.createContext()` or `queue.context`. Objects of two contexts do not mix.
    """

    _INVALID = cl.INVALID_CONTEXT
    _GET_INFO = lib.clGetContextInfo
    _INFO: ClassVar[InfoTable] = {
        cl.CONTEXT_NUM_DEVICES: lambda self: len(self._devices),
        cl.CONTEXT_DEVICES: lambda self: self._devices[:],
        cl.CONTEXT_PLATFORM: lambda self: self._devices[0].getInfo(cl.DEVICE_PLATFORM),
    }

    def __init__(self, devices: list[WebCLDevice], handle: Context | None = None) -> None:
        if len({device.getInfo(cl.DEVICE_PLATFORM) for device in devices}) > 1:
            raise WebCLException(cl.INVALID_DEVICE, "a context's devices must share one platform")
        for device in devices:
            if reason := shortcoming(device, must_compile=False):
                raise WebCLException(cl.DEVICE_NOT_AVAILABLE, f"{device} cannot be used: {reason}")
        handle = handle or create_context([device.handle for device in devices])
        self._devices, self._members = devices, handle.members
        super().__init__(None, handle)
        _contexts.add(weakref.ref(self, _contexts.discard))

    @staticmethod
    def fromHandle(handle: int) -> "WebCLContext":
        """Wraps and retains another library's context. One wrapped before gives the same object."""
        context: WebCLContext = adopt("context", handle)
        return context

    def createCommandQueue(
        self, device: WebCLDevice | int | None = None, properties: int | None = 0
    ) -> WebCLCommandQueue:
        """A queue on `device`, or on the first that supports `properties`.

        They are QUEUE_PROFILING_ENABLE and QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, and may be given
        alone. Raises INVALID_QUEUE_PROPERTIES if the device lacks one.
        """
        context = self._live()
        if isinstance(device, int):  # node-webcl takes the properties alone
            device, properties = None, device
        properties = 0 if properties is None else properties
        candidates = self._devices if device is None else device_list([device], self._devices)
        if not isinstance(properties, int) or properties & ~_QUEUE_PROPERTY_BITS:
            raise WebCLException(cl.INVALID_VALUE, f"{properties!r} is no set of QUEUE_ flags")
        for candidate in candidates:
            if not properties & ~candidate.getInfo(cl.DEVICE_QUEUE_PROPERTIES):
                queue = create_queue(context, candidate.handle, properties, context)
                return WebCLCommandQueue(self, queue, candidate, properties)
        raise WebCLException(cl.INVALID_QUEUE_PROPERTIES, "the device lacks those queue properties")

    def createBuffer(
        self, memFlags: int, sizeInBytes: SupportsIndex, hostPtr: HostData | None = None
    ) -> WebCLBuffer:
        """A buffer of plain bytes: zeros, or a copy of `hostPtr`.

        `memFlags` say what kernels may do: MEM_READ_WRITE, MEM_READ_ONLY or MEM_WRITE_ONLY. With
        MEM_USE_HOST_PTR as well, the buffer lives in `hostPtr` and keeps it alive.
        """
        return WebCLBuffer(self, create_buffer(self._live(), memFlags, sizeInBytes, hostPtr))

    def createImage(
        self, memFlags: int, descriptor: Mapping[str, Any], hostPtr: HostData | None = None
    ) -> WebCLImage:
        """An image of zeros or of a copy of `hostPtr`.

        `descriptor` has `width` and `height`, and may have the other keys of
        WebCLImageDescriptor, which make it 1-D, 3-D or an array.
        """
        return create_image(self, self._live(), memFlags, descriptor, hostPtr)

    def getSupportedImageFormats(
        self, memFlags: int | None = cl.MEM_READ_WRITE, imageType: int = cl.MEM_OBJECT_IMAGE2D
    ) -> list[WebCLImageDescriptor]:
        """Descriptors that have only `channelOrder` and `channelType` set."""
        flags = cl.MEM_READ_WRITE if memFlags is None else memFlags
        return supported_formats(self._live(), flags, imageType)

    def createSampler(
        self, normalizedCoords: bool, addressingMode: int, filterMode: int
    ) -> WebCLSampler:
        """Takes an ADDRESS_ and a FILTER_ constant. The REPEAT modes need `normalizedCoords`."""
        return WebCLSampler(self, self._live(), bool(normalizedCoords), addressingMode, filterMode)

    def createProgram(self, source: str | os.PathLike[str]) -> WebCLProgram:
        """A program of this OpenCL C text, or of the file at a Path, which is yet to be built."""
        return WebCLProgram(self, create_program(self._live(), as_source(source)), self._devices)

    def createProgramWithBinaries(
        self, devices: Sequence[WebCLDevice], binaries: Sequence[HostData]
    ) -> WebCLProgram:
        """A program of what PROGRAM_BINARIES gave for these devices. It is yet to be built.

        Raises INVALID_BINARY for another driver's. A driver may crash on a damaged one.
        """
        context, chosen = self._live(), device_list(devices, self._devices)
        data = [as_array(binary).tobytes() for binary in binaries]
        if len(data) != len(chosen) or not all(data):
            raise WebCLException(cl.INVALID_VALUE, "each device needs one binary that is not empty")
        program = load_binaries(context, [device.handle for device in chosen], data)
        return WebCLProgram(self, program, chosen)

    def createProgramWithIL(self, il: HostData) -> WebCLProgram:
        """A program of SPIR-V, yet to be built. A device that lacks that is INVALID_OPERATION."""
        return WebCLProgram(self, load_spirv(self._live(), as_array(il).tobytes()), self._devices)

    def linkProgram(
        self,
        programs: Sequence[WebCLProgram],
        options: Options = "",
        devices: Sequence[WebCLDevice] | None = None,
    ) -> WebCLProgram:
        """A built program of those that `compile` has made, or with "-create-library" a library."""
        chosen = self._devices if devices is None else device_list(devices, self._devices)
        return link(self, self._live(), chosen, programs, options)

    def buildProgram(self, source: str | os.PathLike[str], options: Options = "") -> WebCLProgram:
        """`createProgram` and `build` at once. A file's folder is searched for its headers.

        `options` are the compiler's: "-DN=4 -w", or ["-DN=4", "-I", Path("my headers")].
        """
        program = self.createProgram(source)
        program.build(None, options)
        return program

    def createUserEvent(self) -> WebCLUserEvent:
        """An event that holds commands back until its `setStatus` is called."""
        return WebCLUserEvent(self, self._live())

    def createFromGLBuffer(self, memFlags: int, buffer: SupportsIndex) -> WebCLBuffer:
        """A buffer that is shared with the GL buffer of that name, such as moderngl's `.glo`.

        `enqueueAcquireGLObjects` and `enqueueReleaseGLObjects` copy it through the host.
        """
        shared: WebCLBuffer = self._gl_sharing().share_buffer(self, memFlags, buffer)
        return shared

    def createFromGLTexture(
        self, memFlags: int, textureTarget: int, miplevel: SupportsIndex, texture: SupportsIndex
    ) -> WebCLImage:
        """Like `createFromGLBuffer`, for one level of a texture. Its row 0 is GL's."""
        image: WebCLImage = self._gl_sharing().share_texture(
            self, memFlags, textureTarget, miplevel, texture
        )
        return image

    def createFromGLRenderbuffer(self, memFlags: int, renderbuffer: SupportsIndex) -> WebCLImage:
        """Like `createFromGLBuffer`, for a colour renderbuffer."""
        image: WebCLImage = self._gl_sharing().share_renderbuffer(self, memFlags, renderbuffer)
        return image

    def getGLContext(self) -> Any:
        """What `createContext` was given as `gl`, or None."""
        return self._live().gl

    def releaseAll(self) -> None:
        """Releases the context and everything made from it. Leaving a `with` block does too."""
        release_members(self._members)

    def __exit__(self, *exception: object) -> None:
        self.releaseAll()

    def _gl_sharing(self) -> Any:
        if self.getGLContext() is None:
            raise WebCLException(
                cl.INVALID_CONTEXT, "GL sharing needs webcl.createContext(gl, ...)"
            )
        return gl_sharing()

    def _describe(self, handle: Context) -> str:
        return f"on {', '.join(repr(device.getInfo(cl.DEVICE_NAME)) for device in self._devices)}"


def createContext(
    target: Target | Any = None, /, deviceType: Target | str = None, *more: Any
) -> WebCLContext:
    """A context on a device type, a platform, a device or a list of devices.

    With no argument it is on the best GPU that works, else on a CPU device, among those that
    WEBCLPY_DEVICE allows. Raises DEVICE_NOT_FOUND if there is none. For GL sharing, put `gl` first:
    PyOpenGL's module `OpenGL.GL`, or a moderngl context.

    A dictionary with the keys `platform`, `deviceType`, `devices` or `shareGroup` says the same.
    node-webcl's trailing text and callback are accepted and have no effect, as there.
    """
    if _is_gl(target):
        context = createContext(deviceType, *more)
        cast(Context, handle_of(context)).gl = target
        return context
    if isinstance(target, Mapping):
        return _context_from_properties(target)
    if isinstance(target, WebCLPlatform):
        wanted: Any = cl.DEVICE_TYPE_DEFAULT if deviceType is None else deviceType
        return WebCLContext(target.getDevices(wanted))
    if target is not None and not isinstance(target, int):
        return WebCLContext(device_list(target))
    wanted = deviceType if target is None else target
    if wanted is None or wanted == cl.DEVICE_TYPE_DEFAULT:
        return WebCLContext([default_device()])
    return WebCLContext(devices_of_type(wanted))


def _is_gl(candidate: object) -> bool:
    return hasattr(candidate, "glGetString") or hasattr(candidate, "version_code")


def _context_from_properties(properties: Mapping[str, Any]) -> WebCLContext:
    if (gl := properties.get("shareGroup")) is not None:
        if not _is_gl(gl):
            raise WebCLException(
                cl.INVALID_PROPERTY, "shareGroup is OpenGL.GL or a moderngl context"
            )
        return createContext(gl, {**properties, "shareGroup": None})
    given = {key for key, value in properties.items() if value is not None}
    if unknown := given - {"platform", "deviceType", "devices"}:
        message = (
            f"a context takes platform, deviceType, devices or shareGroup, not {unknown.pop()!r}"
        )
        raise WebCLException(cl.INVALID_PROPERTY, message)
    platform = properties.get("platform")
    if "platform" in given and not isinstance(platform, WebCLPlatform):
        raise WebCLException(cl.INVALID_PLATFORM, f"expected a WebCLPlatform, not {platform!r}")
    if "devices" in given and "deviceType" not in given:
        return WebCLContext(device_list(properties["devices"]))
    return createContext(platform, properties.get("deviceType"))


def defaultQueue() -> WebCLCommandQueue:
    """The process's shared queue: on a GPU if there is one, else on a CPU device."""
    global _default_queue
    call(lib.driver_status)
    with Held(_choosing):
        queue = _default_queue
        if queue is None or not (handle_of(queue) and handle_of(queue.context)):
            queue = _default_queue = createContext().createCommandQueue()
        return queue


def releaseAll() -> None:
    """Releases every context and everything made from it."""
    for context in alive(_contexts):
        context.releaseAll()

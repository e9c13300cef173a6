"""WebCLContext: a set of devices, and the factory of everything that runs on them."""

import itertools
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, ClassVar

from . import _backlog, _orders, _startup, _waiting
from . import constants as cl
from ._handles import ContextHandle, EventHandle, MemoryHandle, QueueHandle
from ._host import HostData
from ._native import ffi, lib
from ._resource import InfoTable, Registry, Resource
from .buffer import WebCLBuffer, create_buffer
from .device import WebCLDevice, device_list
from .errors import WebCLException, call
from .event import WebCLUserEvent
from .image import WebCLImage, WebCLImageDescriptor, create_image, supported_formats
from .program import WebCLProgram
from .queue import WebCLCommandQueue
from .sampler import WebCLSampler

contexts: Registry["WebCLContext"] = Registry()
_serials = itertools.count()
_QUEUE_PROPERTY_BITS = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl.QUEUE_PROFILING_ENABLE


class WebCLContext(Resource[ContextHandle]):
    _INVALID = cl.INVALID_CONTEXT
    _INFO: ClassVar[InfoTable] = {
        cl.CONTEXT_NUM_DEVICES: lambda context: len(context._devices),
        cl.CONTEXT_DEVICES: lambda context: context._devices[:],
        cl.CONTEXT_PLATFORM: attrgetter("_platform"),
    }

    _service_queue: QueueHandle | None = None

    def __init__(self, devices: list[WebCLDevice]) -> None:
        self._platform = devices[0]._platform
        if any(device._platform is not self._platform for device in devices):
            raise WebCLException(cl.INVALID_DEVICE, "a context's devices must share one platform")
        self._devices = devices
        self._serial = next(_serials)
        self._children: Registry[Resource[Any]] = Registry()
        self._max_allocation = min(self._each(cl.DEVICE_MAX_MEM_ALLOC_SIZE))
        quirks = devices[0]._quirks
        self._patience = _waiting.PATIENCE_SECONDS if quirks.suits_polling else 0
        kinds = set(self._each(cl.DEVICE_TYPE))
        self._on_cpu = kinds == {cl.DEVICE_TYPE_CPU} and quirks.maps_in_place

        # The devices imply the platform. Naming it would make Debian's loader refuse one that
        # it does not list, such as the `cpu` extra's.
        handles = [device.handle for device in devices]
        with _startup.keeping_signals():
            handle = call(lib.clCreateContext, ffi.NULL, len(handles), handles, ffi.NULL, ffi.NULL)
        self._handle = ContextHandle(handle)
        self._handle.defers_releases = quirks.defers_releases
        contexts.enrol(self)
        _backlog.start_sweeper()

    def createCommandQueue(
        self, device: WebCLDevice | int | None = None, properties: int | None = 0
    ) -> WebCLCommandQueue:
        """A queue on `device`, or on the first that supports `properties`."""
        self._live()
        if isinstance(device, int):  # node-webcl takes the properties alone
            device, properties = None, device
        properties = properties or 0
        candidates = self._devices if device is None else device_list([device], self._devices)
        if not isinstance(properties, int) or properties & ~_QUEUE_PROPERTY_BITS:
            raise WebCLException(cl.INVALID_VALUE, f"{properties!r} is no set of QUEUE_ flags")
        for candidate in candidates:
            if not properties & ~candidate.getInfo(cl.DEVICE_QUEUE_PROPERTIES):
                return WebCLCommandQueue(self, candidate, properties)
        raise WebCLException(cl.INVALID_QUEUE_PROPERTIES, "the device lacks those queue properties")

    def createBuffer(
        self, memFlags: int, sizeInBytes: int, hostPtr: HostData = None
    ) -> WebCLBuffer:
        """A buffer of zeros or of `hostPtr`'s bytes, which are copied unless MEM_USE_HOST_PTR."""
        return create_buffer(self, self._live(), memFlags, sizeInBytes, hostPtr)

    def createImage(
        self, memFlags: int, descriptor: Mapping[str, Any], hostPtr: HostData = None
    ) -> WebCLImage:
        """An image of zeros or of a copy of `hostPtr`. A `depth` makes it three-dimensional."""
        return create_image(self, memFlags, descriptor, hostPtr)

    def getSupportedImageFormats(
        self, memFlags: int | None = cl.MEM_READ_WRITE, imageType: int = cl.MEM_OBJECT_IMAGE2D
    ) -> list[WebCLImageDescriptor]:
        """Descriptors that have only `channelOrder` and `channelType` set."""
        flags = cl.MEM_READ_WRITE if memFlags is None else memFlags
        formats = supported_formats(self, flags, imageType)
        return [WebCLImageDescriptor(channelOrder=o, channelType=t) for o, t in formats]

    def createSampler(
        self, normalizedCoords: bool, addressingMode: int, filterMode: int
    ) -> WebCLSampler:
        """The modes are an ADDRESS_ and a FILTER_ constant."""
        return WebCLSampler(self, bool(normalizedCoords), addressingMode, filterMode)

    def createProgram(self, source: str) -> WebCLProgram:
        """A program of this OpenCL C text, which is yet to be built."""
        return WebCLProgram(self, source)

    def buildProgram(self, source: str, options: str = "") -> WebCLProgram:
        """`createProgram` and `build` in one step."""
        program = self.createProgram(source)
        program.build(None, options)
        return program

    def createUserEvent(self) -> WebCLUserEvent:
        """An event that holds commands back until its `setStatus` is called."""
        return WebCLUserEvent(self)

    def _free(self) -> None:
        super()._free()
        self._service_queue = None

    def releaseAll(self) -> None:
        """Releases the context and everything made from it. Leaving a `with` block does too."""
        for child in self._children.members():
            child._free()
        self._free()

    def __exit__(self, *exception: object) -> None:
        self.releaseAll()

    def _describe(self) -> str:
        return f"on {', '.join(map(repr, self._each(cl.DEVICE_NAME)))}"

    def _each(self, key: int) -> list[Any]:
        return [device.getInfo(key) for device in self._devices]

    def _perform(self, enqueue: Callable[..., int], memory: MemoryHandle, *rest: object) -> None:
        """Carries out a command on new memory, without waiting behind the user's commands."""
        queue = self._service_queue or QueueHandle.open(memory.parent, self._devices[0].handle, 0)
        if self._handle:  # a released context's queues can still upload
            self._service_queue = queue
        try:
            if event := call(enqueue, queue, memory, *rest, _orders.AWAITED):
                _waiting.block_on(EventHandle(event), self._patience)
        except BaseException:
            queue.hold_until_idle(rest)
            raise

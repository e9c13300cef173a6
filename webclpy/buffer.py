"""WebCLBuffer."""

from typing import Any, SupportsIndex

import numpy as np

from . import constants as cl
from ._arguments.regions import byte_range
from ._runtime import handles
from ._runtime._native import lib, sweep
from ._runtime.handles import Buffer, Context
from ._runtime.host import HostData
from .errors import WebCLException
from .memory import WebCLMemoryObject, access_of, initial_contents


class WebCLBuffer(WebCLMemoryObject[Buffer]):
    """Device memory, from `queue.upload(array)` or `context.createBuffer(memFlags, size)`."""

    def __init__(self, context: object, handle: Buffer, parent: object = None) -> None:
        self._dtype, self._shape, self._parent = handle.dtype, handle.shape, parent
        super().__init__(context, handle)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """That of the array that was uploaded. None for plain bytes, as from `createBuffer`."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...] | None:
        """That of the array that was uploaded. None for plain bytes."""
        return self._shape

    def createSubBuffer(
        self, memFlags: int, origin: SupportsIndex, sizeInBytes: SupportsIndex
    ) -> "WebCLBuffer":
        """A buffer that shares `sizeInBytes` of this one's bytes, from `origin` on.

        Raises MISALIGNED_SUB_BUFFER_OFFSET unless `origin` is a multiple of the device's
        DEVICE_MEM_BASE_ADDR_ALIGN, which counts bits. `memFlags` of 0 are the parent's.
        """
        whole = self._live()
        if self._parent is not None:
            raise WebCLException(cl.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
        access, own_access = access_of(memFlags), access_of(whole.flags)
        if memFlags and (memFlags != access or own_access not in (access, cl.MEM_READ_WRITE)):
            raise WebCLException(cl.INVALID_VALUE, "memFlags ask for more than the parent allows")
        origin, size = region = byte_range(whole, origin, sizeInBytes)
        if origin % (alignment := whole.context.sub_buffer_alignment):
            message = f"the origin must be a multiple of {alignment} bytes, which {origin} is not"
            raise WebCLException(cl.MISALIGNED_SUB_BUFFER_OFFSET, message)

        arguments = whole, memFlags, cl.BUFFER_CREATE_TYPE_REGION, region
        part = Buffer(lib.clCreateSubBuffer, lib.clReleaseMemObject, whole, *arguments)
        part.flags, part.offset, part.size = memFlags or own_access, origin, size
        if whole.address:
            part.address = whole.address + origin
            part.is_frozen, part.is_direct = whole.is_frozen, whole.is_direct
        return WebCLBuffer(self._context, part, self)

    def _free(self) -> None:
        super()._free()
        sweep()  # commands that are over may be all that still holds it

    def _describe(self, handle: Buffer) -> str:
        return f"of {handle.size} bytes" if self.dtype is None else f"of {self.dtype}{self.shape}"


def create_buffer(
    context: Context, flags: int, size: SupportsIndex, data: HostData | None
) -> Buffer:
    access, size = access_of(flags), handles.buffer_size(context, size)
    borrows = bool(flags & cl.MEM_USE_HOST_PTR)
    host = initial_contents(flags, data, size, borrows and access != cl.MEM_READ_ONLY)
    if borrows and host:
        buffer = handles.create_buffer_in(context, access, size, host)
        buffer.is_frozen = not host.host.flags.writeable
    else:
        buffer = handles.create_buffer(context, access | flags & cl.MEM_ALLOC_HOST_PTR, size, host)
    buffer.flags = flags
    return buffer

"""WebCLBuffer."""

import math
from typing import TYPE_CHECKING, SupportsIndex

from . import constants as cl
from ._arguments import dialects
from ._arguments.regions import byte_range
from ._runtime import handles
from ._runtime._native import lib, sweep
from ._runtime.handles import Buffer, Context
from ._runtime.host import HostData, Shape
from ._runtime.resource import adopt
from .errors import WebCLException
from .memory import WebCLMemoryObject, access_of, initial_contents

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class WebCLBuffer(WebCLMemoryObject[Buffer]):
    """Device memory, from `queue.upload`, `queue.zeros` or `context.createBuffer`.

    The first two give typed memory, which has a `dtype` and refuses data of any other.
    """

    @staticmethod
    def fromHandle(
        handle: int, dtype: "DTypeLike | None" = None, shape: Shape | None = None
    ) -> "WebCLBuffer":
        """Wraps and retains another library's `cl_mem`, such as PyOpenCL's `int_ptr`, with no copy.

        With a `dtype` it is typed memory, whose `shape` may cover less than all of it. A buffer
        that is wrapped already gives the same object.
        """
        buffer: WebCLBuffer = adopt("buffer", handle, dtype, shape)
        return buffer

    @dialects.also_takes(dialects.region)
    def createSubBuffer(
        self, memFlags: int, origin: SupportsIndex, sizeInBytes: SupportsIndex
    ) -> "WebCLBuffer":
        """A buffer that shares `sizeInBytes` of this one's bytes, from `origin` on.

        Raises MISALIGNED_SUB_BUFFER_OFFSET unless `origin` is a multiple of the device's
        DEVICE_MEM_BASE_ADDR_ALIGN, which counts bits. `memFlags` of 0 are the parent's. It has
        the parent's dtype, so it must be of whole elements.
        """
        whole = self._live()
        if self._parent is not None:
            raise WebCLException(cl.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
        access, own_access = access_of(memFlags), access_of(whole.flags)
        if memFlags and (memFlags != access or own_access not in (access, cl.MEM_READ_WRITE)):
            raise WebCLException(cl.INVALID_VALUE, "memFlags ask for more than the parent allows")
        origin, size = byte_range(whole, origin, sizeInBytes)
        if origin % (alignment := whole.context.sub_buffer_alignment):
            message = f"the origin must be a multiple of {alignment} bytes, which {origin} is not"
            raise WebCLException(cl.MISALIGNED_SUB_BUFFER_OFFSET, message)

        shape = _shape_of_part(whole, origin, size)
        root, start = whole.root
        arguments = root, memFlags, cl.BUFFER_CREATE_TYPE_REGION, (start + origin, size)
        part = Buffer(lib.clCreateSubBuffer, lib.clReleaseMemObject, whole, *arguments)
        part.flags, part.offset, part.size = memFlags or own_access, origin, size
        part.dtype, part.shape = whole.dtype, shape
        part.share_memory_of(whole)
        return WebCLBuffer(self._context, part, self)

    def _free(self) -> None:
        super()._free()
        sweep()  # commands that are over may be all that still holds it

    def _describe(self, handle: Buffer) -> str:
        return f"of {handle.size} bytes" if self.dtype is None else f"of {self.dtype}{self.shape}"


def _shape_of_part(whole: Buffer, origin: int, size: int) -> tuple[int, ...] | None:
    """Whole rows stay rows."""
    if whole.dtype is None or whole.shape is None:
        return None
    for row in whole.shape[1:], ():
        step = math.prod(row) * whole.dtype.itemsize
        if not (origin % step or size % step):
            return size // step, *row
    message = f"{size} bytes at {origin} would cut an element of {whole.dtype}"
    raise WebCLException(cl.INVALID_VALUE, message)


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

"""WebCLBuffer."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _backlog, _host, _waiting
from . import constants as cl
from ._handles import Handle, MemoryHandle
from ._host import HostData
from ._native import ffi, lib
from .errors import WebCLException
from .memory import ACCESS_FLAGS, WebCLMemoryObject, access_of, require_no_host_flag

if TYPE_CHECKING:
    from .context import WebCLContext

# Up to this size, copying is the cheapest way to give a new buffer its contents.
_SMALL = 128 * 1024
_ZEROS = ffi.new("char[]", _SMALL)


class WebCLBuffer(WebCLMemoryObject):
    """Device memory."""

    _dtype: np.dtype[Any] | None = None
    _shape: tuple[int, ...] | None = None
    _type = cl.MEM_OBJECT_BUFFER
    _frozen = False  # whether it lives in a read-only host array

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """That of the array that was uploaded. None for plain bytes, as from `createBuffer`."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Likewise."""
        return self._shape

    def createSubBuffer(self, memFlags: int, origin: int, sizeInBytes: int) -> "WebCLBuffer":
        """A buffer that shares a range of this one's bytes."""
        handle = self._live()
        if self._parent is not None:
            raise WebCLException(cl.INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers")
        access, own_access = access_of(memFlags), access_of(self._flags)
        if memFlags & ~ACCESS_FLAGS or (memFlags and own_access not in (access, cl.MEM_READ_WRITE)):
            raise WebCLException(cl.INVALID_VALUE, "memFlags ask for more than the parent allows")
        origin, size = self._range(origin, sizeInBytes)
        alignment = max(self._context._each(cl.DEVICE_MEM_BASE_ADDR_ALIGN)) // 8
        if origin % alignment:
            message = f"the origin must be a multiple of {alignment} bytes, which {origin} is not"
            raise WebCLException(cl.MISALIGNED_SUB_BUFFER_OFFSET, message)

        region = cl.BUFFER_CREATE_TYPE_REGION, [origin, size]
        part = MemoryHandle.create(lib.clCreateSubBuffer, handle, memFlags, *region)
        buffer = WebCLBuffer(self._context, part, memFlags or own_access, size)
        buffer._parent, buffer._offset, buffer._frozen = self, origin, self._frozen
        if handle.storage is not None:
            part.storage = handle.storage[origin : origin + size]
        return buffer

    def _free(self) -> None:
        in_use = self._flags & cl.MEM_USE_HOST_PTR and getattr(self._handle, "in_use", None)
        super()._free()
        if in_use:  # the caller may want the array back at once, to resize or close it
            _backlog.await_clearing(in_use)

    def _describe(self) -> str:
        return f"of {self._size} bytes" if self.dtype is None else f"of {self.dtype}{self.shape}"

    def _range(self, offset: int, size: int) -> tuple[int, int]:
        offset, size = operator.index(offset), operator.index(size)
        if not (offset >= 0 and 0 < size <= self._size - offset):
            message = f"{size} bytes at offset {offset} are no range of a {self._size}-byte buffer"
            raise WebCLException(cl.INVALID_VALUE, message)
        return offset, size


def create_buffer(
    context: "WebCLContext", parent: Handle, flags: int, size: int, data: HostData
) -> WebCLBuffer:
    access, size = access_of(flags), check_size(context, size)
    storage = None
    if data is None:
        require_no_host_flag(flags)
        source = None
    else:
        borrowed_for_writing = bool(flags & cl.MEM_USE_HOST_PTR) and access != cl.MEM_READ_ONLY
        source = _host.pointer_to(data, borrowed_for_writing, cl.INVALID_HOST_PTR)
        if len(source) < size:
            message = f"hostPtr has {len(source)} bytes, but the buffer needs {size}"
            raise WebCLException(cl.INVALID_HOST_PTR, message)

    if flags & cl.MEM_USE_HOST_PTR:
        storage = _host.as_array(data).reshape(-1).view(np.uint8)[:size]
    elif context._on_cpu and size > _SMALL:
        # The system hands out zeroed pages for free, and NumPy asks for huge ones.
        storage = _host.alignedArray(size, np.uint8, zeroed=source is None)
        if source is not None:
            ffi.memmove(storage, source, size)

    if storage is None:
        handle = _allocate(context, parent, access | flags & cl.MEM_ALLOC_HOST_PTR, size, source)
        return WebCLBuffer(context, handle, flags, size)
    pointer = ffi.from_buffer(storage)
    lent = MemoryHandle.create(
        lib.clCreateBuffer, parent, access | cl.MEM_USE_HOST_PTR, size, pointer
    )
    lent.borrow(pointer)
    buffer = WebCLBuffer(context, lent, flags, size)
    lent.storage, buffer._frozen = storage, not storage.flags.writeable
    return buffer


def check_size(context: "WebCLContext", size: int) -> int:
    try:
        size = operator.index(size)
    except TypeError:
        kind = type(size).__name__
        raise TypeError(
            f"sizeInBytes must be an int, not {kind}; `upload` takes an array"
        ) from None
    if not 0 < size <= context._max_allocation:
        message = f"a buffer here takes 1 to {context._max_allocation} bytes, not {size}"
        raise WebCLException(cl.INVALID_BUFFER_SIZE, message)
    return size


def _allocate(
    context: "WebCLContext", parent: Handle, flags: int, size: int, source: Any
) -> MemoryHandle:
    """Memory of the driver's, holding `source` or zeros."""
    if size > _SMALL:
        handle = MemoryHandle.create(lib.clCreateBuffer, parent, flags, size, ffi.NULL)
        handle.patience = _waiting.PATIENCE_SECONDS
        if source is None:
            context._perform(
                lib.clEnqueueFillBuffer, handle, _ZEROS, min(size & -size, 16), 0, size
            )
        else:  # on NVIDIA's driver, five times as fast as MEM_COPY_HOST_PTR
            context._perform(lib.clEnqueueWriteBuffer, handle, 0, size, source)
        return handle
    contents = _ZEROS if source is None else source
    return MemoryHandle.create(
        lib.clCreateBuffer, parent, flags | cl.MEM_COPY_HOST_PTR, size, contents
    )

"""WebCLMemoryObject: what buffers and images have in common."""

from operator import attrgetter
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import constants as cl
from ._runtime._native import Handle, lib
from ._runtime.calls import look_up
from ._runtime.handles import Memory
from ._runtime.host import Array, HostData, lend_contiguous
from ._runtime.resource import Dictionary, InfoTable, Resource, handle_of
from .errors import WebCLException

M = TypeVar("M", bound=Memory)

# What each valid set of flags lets a kernel do.
_ACCESS = {
    access | host: access or cl.MEM_READ_WRITE
    for access in (0, cl.MEM_READ_WRITE, cl.MEM_WRITE_ONLY, cl.MEM_READ_ONLY)
    for host in (
        0,
        cl.MEM_USE_HOST_PTR,
        cl.MEM_ALLOC_HOST_PTR,
        cl.MEM_COPY_HOST_PTR,
        cl.MEM_ALLOC_HOST_PTR | cl.MEM_COPY_HOST_PTR,
    )
}
MEMORY_INFO: InfoTable = {
    cl.MEM_TYPE: attrgetter("_handle.kind"),
    cl.MEM_FLAGS: attrgetter("_handle.flags"),
    cl.MEM_SIZE: attrgetter("_handle.size"),
    cl.MEM_OFFSET: attrgetter("_handle.offset"),
    cl.MEM_CONTEXT: attrgetter("_context"),
    cl.MEM_ASSOCIATED_MEMOBJECT: attrgetter("_parent"),
    cl.MEM_HOST_PTR: lambda memory: _host_array(handle_of(memory)),
    cl.MEM_MAP_COUNT: lambda memory: _map_count(handle_of(memory)),
}


class WebCLMemoryObject(Resource[M]):
    """A buffer or an image. `getInfo` takes the MEM_ keys."""

    _INVALID = cl.INVALID_MEM_OBJECT
    _GET_INFO = lib.clGetMemObjectInfo
    _INFO = MEMORY_INFO

    def __init__(
        self, context: object, handle: M, parent: "WebCLMemoryObject[Any] | None" = None
    ) -> None:
        self._dtype, self._shape, self._parent = handle.dtype, handle.shape, parent
        super().__init__(context, handle)

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """The type of its elements. None for a buffer of plain bytes, as from `createBuffer`."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...] | None:
        """That of the array that `download` gives. None for a buffer of plain bytes."""
        return self._shape

    @property
    def nbytes(self) -> int:
        """Its size on the device."""
        return self._live().size

    def getGLObjectInfo(self) -> Dictionary:
        """`glObject` and `type` of what it is shared with, and a texture's `textureTarget` and
        `mipmapLevel`. Raises INVALID_GL_OBJECT if it is not shared.
        """
        if (shared := self._live().gl_object) is None:
            raise WebCLException(cl.INVALID_GL_OBJECT, f"{self} was not made from a GL object")
        return Dictionary(shared.info)

    def getGLTextureInfo(self, name: int) -> int:
        """GL_TEXTURE_TARGET or GL_MIPMAP_LEVEL."""
        key = look_up(
            {cl.GL_TEXTURE_TARGET: "textureTarget", cl.GL_MIPMAP_LEVEL: "mipmapLevel"}, name, self
        )
        if key not in (info := self.getGLObjectInfo()):
            raise WebCLException(cl.INVALID_GL_OBJECT, f"{self} was not made from a texture")
        return int(info[key])

    def __array__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} is on the device: queue.download gives its array")

    def _relatives(self) -> list[Resource[Any] | None]:
        return [self._context, self._parent]


def _host_array(memory: Any) -> Array | None:
    """The bytes that a MEM_USE_HOST_PTR buffer, or a part of one, lives in."""
    whole = memory.whole
    if not (whole.flags & cl.MEM_USE_HOST_PTR and whole.host):
        return None
    view: Array = whole.host.host.reshape(-1).view(np.uint8)[memory.offset :][: memory.size]
    return view


def _map_count(memory: Any) -> int:
    return sum(mapping.memory_id == memory.id for mapping in memory.whole.mappings)


def access_of(flags: int) -> int:
    """Checks memory flags, and returns what they let a kernel do."""
    if not isinstance(flags, int) or flags not in _ACCESS:
        raise WebCLException(
            cl.INVALID_VALUE,
            f"memFlags must be MEM_READ_WRITE, MEM_READ_ONLY or MEM_WRITE_ONLY, "
            f"with or without host-pointer flags, not {flags!r}",
        )
    return _ACCESS[flags]


def initial_contents(
    flags: int, data: HostData | None, size: int, is_written: bool = False
) -> Handle | None:
    """Checks the `hostPtr` of new memory."""
    if data is None:
        if flags & (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR):
            raise WebCLException(cl.INVALID_HOST_PTR, "those memFlags need a hostPtr")
        return None
    host = lend_contiguous(data, is_written, cl.INVALID_HOST_PTR)
    if host.size < size:
        message = f"hostPtr has {host.size} bytes, but {size} are needed"
        raise WebCLException(cl.INVALID_HOST_PTR, message)
    return host

"""WebCLMemoryObject: what buffers and images have in common."""

from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

from . import constants as cl
from ._handles import MemoryHandle
from ._resource import InfoTable, Resource
from .errors import WebCLException

if TYPE_CHECKING:
    from .buffer import WebCLBuffer
    from .context import WebCLContext

ACCESS_FLAGS = cl.MEM_READ_WRITE | cl.MEM_WRITE_ONLY | cl.MEM_READ_ONLY
_VALID_FLAGS = {
    access | host
    for access in (0, cl.MEM_READ_WRITE, cl.MEM_WRITE_ONLY, cl.MEM_READ_ONLY)
    for host in (
        0,
        cl.MEM_USE_HOST_PTR,
        cl.MEM_ALLOC_HOST_PTR,
        cl.MEM_COPY_HOST_PTR,
        cl.MEM_ALLOC_HOST_PTR | cl.MEM_COPY_HOST_PTR,
    )
}


def access_of(flags: int) -> int:
    """Checks memory flags, and returns what they let a kernel do."""
    if not isinstance(flags, int) or flags not in _VALID_FLAGS:
        raise WebCLException(
            cl.INVALID_VALUE,
            f"memFlags must be MEM_READ_WRITE, MEM_READ_ONLY or MEM_WRITE_ONLY, "
            f"with or without host-pointer flags, not {flags!r}",
        )
    return flags & ACCESS_FLAGS or cl.MEM_READ_WRITE


def require_no_host_flag(flags: int) -> None:
    if flags & (cl.MEM_USE_HOST_PTR | cl.MEM_COPY_HOST_PTR):
        raise WebCLException(cl.INVALID_HOST_PTR, "those memFlags need a hostPtr")


class WebCLMemoryObject(Resource[MemoryHandle]):
    _INVALID = cl.INVALID_MEM_OBJECT
    _INFO: ClassVar[InfoTable] = {
        cl.MEM_TYPE: attrgetter("_type"),
        cl.MEM_FLAGS: attrgetter("_flags"),
        cl.MEM_SIZE: attrgetter("_size"),
        cl.MEM_OFFSET: attrgetter("_offset"),
        cl.MEM_CONTEXT: attrgetter("_context"),
        cl.MEM_ASSOCIATED_MEMOBJECT: attrgetter("_parent"),
    }

    _type: int
    _offset = 0
    _parent: "WebCLBuffer | None" = None

    def __init__(
        self, context: "WebCLContext", handle: MemoryHandle, flags: int, size: int
    ) -> None:
        self._flags = flags
        self._size = size
        super().__init__(context, handle)

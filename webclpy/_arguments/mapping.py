"""Mapping buffers as NumPy arrays.

A NumPy view cannot be revoked, so it never points into memory that the driver could free.
A buffer that lives in host memory is mapped in place, and any other through a copy.
"""

from operator import index
from typing import NamedTuple

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, lend, lib
from .._runtime.handles import Buffer
from .._runtime.host import Allocation, Array, HostData, lend_contiguous, scratch_array
from ..errors import WebCLException

# A clEnqueue wrapper and its arguments. None where the host and the device see the same bytes.
Transfer = tuple[object, tuple[object, ...]] | None

_BYTE = np.dtype(np.uint8)
_FLAGS = cl.MAP_READ, cl.MAP_WRITE, cl.MAP_READ | cl.MAP_WRITE, cl.MAP_WRITE_INVALIDATE_REGION


class Mapping(NamedTuple):
    buffer_id: int
    start: int  # in the whole buffer, if this is a sub-buffer's mapping
    writes: bool
    host: Handle

    @property
    def array(self) -> Array:
        view: Array = self.host.host
        return view


def plan_map(buffer: Buffer, flags: int, offset: int, size: int) -> tuple[Mapping, Transfer]:
    if (flags := index(flags)) not in _FLAGS:
        raise WebCLException(cl.INVALID_VALUE, "mapFlags must be MAP_READ, MAP_WRITE or both")
    whole, start, writes = buffer.whole, buffer.offset + offset, flags != cl.MAP_READ
    for other in whole.mappings:
        overlaps = start < other.start + other.host.size and other.start < start + size
        if overlaps and (writes or other.writes):
            message = "the range overlaps an open mapping, and one is for writing: unmap that first"
            raise WebCLException(cl.INVALID_OPERATION, message)

    if whole.host is None:
        view = scratch_array((size,), _BYTE)
    else:
        view = _bytes_of(whole.host)[start : start + size]
    mapping = Mapping(buffer.id, start, writes, lend(view, not buffer.is_frozen))
    if _is_always_current(buffer):
        return mapping, None
    if _driver_maps(buffer):  # OpenCL promises that the pointer it returns is the view's
        return mapping, (lib.clEnqueueMapBuffer, (buffer, flags, offset, size))
    return mapping, (lib.clEnqueueReadBuffer, (buffer, offset, size, mapping.host))


def plan_unmap(buffer: Buffer, mapped: HostData) -> tuple[Mapping, Transfer]:
    address = lend_contiguous(mapped, False).id
    for mapping in buffer.whole.mappings[::-1]:
        if mapping.host.id == address and mapping.buffer_id == buffer.id:
            break
    else:
        raise WebCLException(cl.INVALID_VALUE, "that array is no open mapping of this buffer")
    if _is_always_current(buffer):
        return mapping, None
    if _driver_maps(buffer):
        return mapping, (lib.clEnqueueUnmapMemObject, (buffer, mapping.host))
    write = buffer, mapping.start - buffer.offset, mapping.host.size, mapping.host
    return mapping, (lib.clEnqueueWriteBuffer, write) if mapping.writes else None


def _bytes_of(host: Handle) -> Array:
    return np.asarray(host) if isinstance(host, Allocation) else host.host.reshape(-1).view(_BYTE)


def _is_always_current(buffer: Buffer) -> bool:
    """A read-only array cannot change, and a driver that mapped it might write to it anyway."""
    return buffer.is_direct or buffer.is_frozen


def _driver_maps(buffer: Buffer) -> bool:
    return bool(buffer.address and buffer.context.quirks.maps_in_place)

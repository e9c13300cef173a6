"""Mapping buffers and images as NumPy arrays.

A NumPy view cannot be revoked, so it never points into memory that the driver could free.
A buffer that lives in host memory is mapped in place, and any other through a copy.
"""

from operator import index
from typing import NamedTuple

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, lend, lib
from .._runtime.handles import Buffer, Image, Memory
from .._runtime.host import Allocation, Array, HostData, lend_contiguous, scratch_array
from ..errors import WebCLException
from .formats import pixel_of
from .regions import Point, box, overlap

# A clEnqueue wrapper and its arguments. None where the host and the device see the same bytes.
Transfer = tuple[object, tuple[object, ...]] | None

_BYTE = np.dtype(np.uint8)
_FLAGS = cl.MAP_READ, cl.MAP_WRITE, cl.MAP_READ | cl.MAP_WRITE, cl.MAP_WRITE_INVALIDATE_REGION


class Mapping(NamedTuple):
    memory_id: int
    origin: tuple[int, ...]  # for a buffer, one offset in the whole buffer
    extent: tuple[int, ...]
    writes: bool
    host: Handle

    @property
    def array(self) -> Array:
        view: Array = self.host.host
        return view


def plan_map(buffer: Buffer, flags: int, offset: int, size: int) -> tuple[Mapping, Transfer]:
    whole, start = buffer.whole, buffer.offset + offset
    writes = _is_for_writing(whole, flags, (start,), (size,))
    if whole.host is None:
        view = scratch_array((size,), _BYTE)
    else:
        view = _bytes_of(whole.host)[start : start + size]
    mapping = Mapping(buffer.id, (start,), (size,), writes, lend(view, not buffer.is_frozen))
    if _is_always_current(buffer):
        return mapping, None
    if _driver_maps(buffer):  # OpenCL promises that the pointer it returns is the view's
        return mapping, (lib.clEnqueueMapBuffer, (buffer, flags, offset, size))
    if flags == cl.MAP_WRITE_INVALIDATE_REGION:
        return mapping, None
    return mapping, (lib.clEnqueueReadBuffer, (buffer, offset, size, mapping.host))


def plan_image_map(
    image: Image, flags: int, origin: Point, region: Point
) -> tuple[Mapping, Transfer]:
    start, extent, _ = box(image, origin, region)
    writes = _is_for_writing(image, flags, start, extent)
    view = scratch_array(pixel_of(*image.format).shape_of(extent[: image.rank]), image.dtype)
    mapping = Mapping(image.id, start, extent, writes, lend(view, True))
    return mapping, (lib.clEnqueueReadImage, (image, start, extent, 0, 0, mapping.host))


def plan_unmap(memory: Memory, mapped: HostData) -> tuple[Mapping, Transfer]:
    address = lend_contiguous(mapped, False).id
    for mapping in memory.whole.mappings[::-1]:
        if mapping.host.id == address and mapping.memory_id == memory.id:
            break
    else:
        raise WebCLException(cl.INVALID_VALUE, "that array is no open mapping of this object")
    _, origin, extent, writes, host = mapping
    if not isinstance(memory, Buffer):
        move = lib.clEnqueueWriteImage, (memory, origin, extent, 0, 0, host)
        return mapping, move if writes else None
    if _is_always_current(memory):
        return mapping, None
    if _driver_maps(memory):
        return mapping, (lib.clEnqueueUnmapMemObject, (memory, host))
    write = memory, origin[0] - memory.offset, host.size, host
    return mapping, (lib.clEnqueueWriteBuffer, write) if writes else None


def _is_for_writing(
    whole: Memory, flags: int, origin: tuple[int, ...], extent: tuple[int, ...]
) -> bool:
    """Checks a new mapping against its flags and the open ones."""
    if (flags := index(flags)) not in _FLAGS:
        raise WebCLException(cl.INVALID_VALUE, "mapFlags must be MAP_READ, MAP_WRITE or both")
    writes = flags != cl.MAP_READ
    for other in whole.mappings:
        if (writes or other.writes) and overlap(origin, extent, other.origin, other.extent):
            message = "the range overlaps an open mapping, and one is for writing: unmap that first"
            raise WebCLException(cl.INVALID_OPERATION, message)
    return writes


def _bytes_of(host: Handle) -> Array:
    return np.asarray(host) if isinstance(host, Allocation) else host.host.reshape(-1).view(_BYTE)


def _is_always_current(buffer: Buffer) -> bool:
    """A read-only array cannot change, and a driver that mapped it might write to it anyway."""
    return buffer.is_direct or buffer.is_frozen


def _driver_maps(buffer: Buffer) -> bool:
    return bool(buffer.address and not buffer.context.quirks.mistakes_mappings)

"""Checks the ranges and regions of transfers, and gives them as OpenCL's calls take them."""

from collections.abc import Sequence
from operator import index
from typing import SupportsIndex

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle
from .._runtime.handles import Buffer, Image, Memory, Triple
from .._runtime.host import Array, HostData, as_array, lend_contiguous
from ..errors import WebCLException
from .dtypes import require_elements

Point = Sequence[SupportsIndex] | Array  # an origin or a region


def byte_range(buffer: Buffer, offset: SupportsIndex, size: SupportsIndex) -> tuple[int, int]:
    offset, size = index(offset), index(size)
    if not (offset >= 0 and 0 < size <= buffer.size - offset):
        message = f"{size} bytes at offset {offset} are no range of a {buffer.size}-byte buffer"
        raise WebCLException(cl.INVALID_VALUE, message)
    return offset, size


def host_elements(
    memory: Memory, data: HostData, is_written: bool, *lengths: SupportsIndex
) -> Handle:
    """Lends a host array whose elements must suit `memory`, and divide these lengths in bytes."""
    host = lend_contiguous(data, is_written)
    require_elements(memory, host.host.dtype)
    for length in lengths:
        if index(length) % (host.host.itemsize or 1):
            message = f"{length} bytes are not whole {host.host.dtype} elements"
            raise WebCLException(cl.INVALID_VALUE, message)
    return host


def transfer(
    buffer: Buffer, offset: SupportsIndex, size: SupportsIndex, data: HostData, reads: bool
) -> tuple[Buffer, int, int, Handle]:
    """The arguments of a read or a write."""
    offset, size = byte_range(buffer, offset, size)
    host = lend_contiguous(data, reads)
    if (dtype := host.host.dtype) is not buffer.dtype:
        require_elements(buffer, dtype)
    if size > host.size or size % dtype.itemsize:
        found = f"the {host.size} bytes of {dtype} that hostPtr has"
        raise WebCLException(cl.INVALID_VALUE, f"{size} bytes are not whole elements of {found}")
    return buffer, offset, size, host


def filling(
    buffer: Buffer, pattern: HostData, offset: SupportsIndex, size: SupportsIndex
) -> tuple[object, ...]:
    """The arguments of a fill."""
    if isinstance(pattern, (int, float)) and not isinstance(pattern, np.generic):
        raise TypeError(f"the pattern must be a typed value, such as numpy.float32({pattern})")
    require_elements(buffer, (value := as_array(pattern)).dtype)
    data = value.tobytes()
    offset, size = byte_range(buffer, offset, size)
    if len(data) not in (1, 2, 4, 8, 16, 32, 64, 128) or (offset | size) % len(data):
        raise WebCLException(
            cl.INVALID_VALUE,
            f"the pattern has {len(data)} bytes, but must have a power of two up to 128 "
            "that divides bufferOffset and numBytes",
        )
    if buffer.address % len(data):  # CPU drivers would fault
        message = "the buffer's host array is not aligned for the pattern"
        raise WebCLException(cl.INVALID_VALUE, message)
    return buffer, data, len(data), offset, size


def triple(values: Point, least: int, fewest: int = 3) -> Triple:
    """An origin (`least` 0) or a region (`least` 1). A missing entry is `least`."""
    try:
        entries = [*map(index, values)]
    except TypeError:
        raise TypeError(f"an origin or a region is a sequence of ints, not {values!r}") from None
    if fewest <= len(entries) <= 3:
        x, y, z = entries if len(entries) == 3 else (*entries, least, least)[:3]
        if x >= least and y >= least and z >= least:
            return x, y, z
    name, wanted = "a region" if least else "an origin", "3" if fewest == 3 else f"{fewest} to 3"
    message = f"{name} must be {wanted} integers of at least {least}, not {values}"
    raise WebCLException(cl.INVALID_VALUE, message)


def pitches(
    region: Triple, row: SupportsIndex, slice_: SupportsIndex, code: int = cl.INVALID_VALUE
) -> tuple[int, int]:
    """Checks a row and a slice pitch, where 0 means tightly packed. The width is in bytes."""
    width, height, _ = region
    row = index(row) or width
    slice_ = index(slice_) or row * height
    if not width <= row < 1 << 48:
        raise WebCLException(code, f"a row pitch of {row} does not suit rows of {width} bytes")
    if not row * height <= slice_ < 1 << 63 or slice_ % row:
        message = f"a slice pitch of {slice_} is not {height} or more rows of {row} bytes"
        raise WebCLException(code, message)
    return row, slice_


def rectangle(
    memory: Handle, origin: Point, region: Triple, row: SupportsIndex, slice_: SupportsIndex
) -> tuple[Triple, tuple[int, int]]:
    """Checks one end of a rectangular copy, and returns its origin and its two pitches."""
    x, y, z = start = triple(origin, 0)
    row, slice_ = pitches(region, row, slice_)
    width, height, depth = region
    end = (z + depth - 1) * slice_ + (y + height - 1) * row + x + width
    if end > memory.size:
        message = f"the region ends at byte {end} of a buffer or host array that has {memory.size}"
        raise WebCLException(cl.INVALID_VALUE, message)
    return start, (row, slice_)


def require_inside(image: Image, origin: Triple, region: Triple) -> None:
    (x, y, z), (width, height, depth), limits = origin, region, image.extent
    if x + width > limits[0] or y + height > limits[1] or z + depth > limits[2]:
        message = f"the region {region} at {origin} is not inside an image of {limits}"
        raise WebCLException(cl.INVALID_VALUE, message)


def box(image: Image, origin: Point, region: Point) -> tuple[Triple, Triple, int]:
    """Checks a region of an image. Returns its origin and extent in pixels, and its bytes."""
    fewest = min(image.rank, 2)
    start, extent = triple(origin, 0, fewest), triple(region, 1, fewest)
    require_inside(image, start, extent)
    return start, extent, extent[0] * extent[1] * extent[2] * image.pixel_bytes


def pixels(
    image: Image,
    origin: Point,
    region: Point,
    given: Sequence[SupportsIndex],
    data: HostData,
    reads: bool,
) -> tuple[object, ...]:
    """The arguments of an image's read or write. `given` are the host's row and slice pitch."""
    start, extent, _ = box(image, origin, region)
    host = host_elements(image, data, reads, *given)
    in_bytes = extent[0] * image.pixel_bytes, extent[1], extent[2]
    _, (row, slice_) = rectangle(host, (0, 0, 0), in_bytes, *given)
    if image.kind == cl.MEM_OBJECT_IMAGE1D_ARRAY:  # each layer is a row, and also a slice
        return image, start, extent, row, row, host
    return image, start, extent, row, slice_ if image.rank == 3 else 0, host


def overlap(*boxes: Sequence[int]) -> bool:
    """Whether two boxes, each given as an origin and an extent, have a point in common."""
    return all(a < b + n and b < a + m for a, m, b, n in zip(*boxes, strict=True))


def require_apart(first: Sequence[int], second: Sequence[int], region: Sequence[int]) -> None:
    """Refuses a copy between two origins of one object if the regions overlap."""
    if overlap(first, region, second, region):
        raise WebCLException(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")

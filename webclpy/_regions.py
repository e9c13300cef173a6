"""Bounds checks for rectangular regions of buffers, images and host arrays.

Programs move the same regions again and again, so what has passed is remembered.
"""

import math
import operator
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from . import constants as cl
from ._native import ffi
from .errors import WebCLException

Triple = tuple[int, int, int]
Side = tuple[int, Sequence[int], int, int]  # a size in bytes, an origin, a row and a slice pitch


class Layout(NamedTuple):
    """How a region lies in linear memory. All in bytes."""

    row_pitch: int
    slice_pitch: int
    span: int  # from the region's first byte to just past its last

    def require_inside(self, size: int, origin: Triple = (0, 0, 0)) -> None:
        end = origin[0] + origin[1] * self.row_pitch + origin[2] * self.slice_pitch + self.span
        if end > size:
            message = f"the region ends at byte {end} of a buffer or host array that has {size}"
            raise WebCLException(cl.INVALID_VALUE, message)


@lru_cache
def layout_of(
    region: Triple, row_pitch: int, slice_pitch: int, code: int = cl.INVALID_VALUE
) -> Layout:
    """Checks pitches, where 0 means tightly packed. The region's width is in bytes."""
    width, height, depth = region
    row_pitch = operator.index(row_pitch) or width
    slice_pitch = operator.index(slice_pitch) or row_pitch * height
    if not width <= row_pitch < 1 << 48:
        raise WebCLException(
            code, f"a row pitch of {row_pitch} does not suit rows of {width} bytes"
        )
    if not row_pitch * height <= slice_pitch < 1 << 63 or slice_pitch % row_pitch:
        message = (
            f"a slice pitch of {slice_pitch} is not {height} or more rows of {row_pitch} bytes"
        )
        raise WebCLException(code, message)
    return Layout(
        row_pitch, slice_pitch, (depth - 1) * slice_pitch + (height - 1) * row_pitch + width
    )


def triple(values: Sequence[int], name: str, least: int, fewest: int = 3) -> Triple:
    """An origin (`least` 0) or a region (`least` 1). A missing third entry is `least`."""
    entries = [*map(operator.index, values)]
    if not fewest <= len(entries) <= 3 or min(entries) < least:
        count = "3" if fewest == 3 else "2 or 3"
        message = f"{name} must be {count} integers of at least {least}, not {entries}"
        raise WebCLException(cl.INVALID_VALUE, message)
    return entries[0], entries[1], entries[2] if len(entries) == 3 else least


def require_apart(first: Sequence[int], second: Sequence[int], region: Sequence[int]) -> None:
    """Refuses a copy between two origins of one object if the regions overlap."""
    if all(abs(a - b) < size for a, b, size in zip(first, second, region, strict=True)):
        raise WebCLException(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")


@lru_cache
def rectangle(
    region: Sequence[int], near: Side, far: Side, near_start: int = 0, far_start: int = 0
) -> tuple[Any, ...]:
    """Checks both ends of a copy. Returns OpenCL's origins, moved by the starts, and the rest."""
    extent = triple(region, "the region", 1)
    origins: list[Any] = []
    pitches: list[int] = []
    for (size, given, row_pitch, slice_pitch), start in (near, near_start), (far, far_start):
        origin, layout = triple(given, "an origin", 0), layout_of(extent, row_pitch, slice_pitch)
        layout.require_inside(size, origin)
        origins.append(ffi.new("size_t[]", [start + origin[0], *origin[1:]]))
        pitches += layout[:2]
    return *origins, ffi.new("size_t[]", extent), *pitches


@lru_cache
def box(limits: Triple, origin: Sequence[int], region: Sequence[int]) -> tuple[Any, Any, int]:
    """Checks a region of an image. Returns OpenCL's origin and region, and the count of pixels."""
    start, extent = triple(origin, "an origin", 0, 2), triple(region, "the region", 1, 2)
    if any(a + b > limit for a, b, limit in zip(start, extent, limits, strict=True)):
        message = f"the region {extent} at {start} is not inside an image of {limits}"
        raise WebCLException(cl.INVALID_VALUE, message)
    return ffi.new("size_t[]", start), ffi.new("size_t[]", extent), math.prod(extent)

"""Rectangular and image copies on the device, as the commands that a driver gets right."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, lib
from .._runtime.handles import Buffer, Image, Triple, new_buffer
from .._runtime.host import Array
from ..errors import WebCLException

# A clEnqueue wrapper and its arguments. Each step waits for the one before.
Step = tuple[object, tuple[object, ...]]


class Side(NamedTuple):
    """One end of a rectangular copy."""

    buffer: Buffer
    origin: Triple
    pitches: tuple[int, int]


def of_rectangle(source: Side, target: Side, extent: Triple) -> list[Step]:
    if source.buffer.whole is target.buffer.whole:
        differences = np.not_equal(source.pitches, target.pitches)
        if source.buffer is target.buffer and differences.all():
            raise WebCLException(cl.INVALID_VALUE, "a copy within one buffer needs equal pitches")
        if np.shares_memory(_addresses(source, extent), _addresses(target, extent)):
            raise WebCLException(cl.MEM_COPY_OVERLAP, "the source and the destination overlap")
    is_mistaken = source.buffer.context.quirks.mistakes_sub_buffer_rectangles
    if not is_mistaken or source.buffer.root[0] is not target.buffer.root[0]:
        return [_rectangle(source, target, extent, is_mistaken)]
    # Naming one parent twice would bring in the rules for a copy within one buffer.
    packed = Side(_scratch(source.buffer, math.prod(extent)), (0, 0, 0), (0, 0))
    return [_rectangle(source, packed, extent, True), _rectangle(packed, target, extent, True)]


def to_buffer(
    image: Image, origin: Triple, extent: Triple, buffer: Buffer, offset: int, size: int
) -> list[Step]:
    quirks = buffer.context.quirks
    named, start = _named(buffer, offset, quirks.mistakes_sub_buffer_images)
    if not (start and quirks.mistakes_image_offsets):
        return [(lib.clEnqueueCopyImageToBuffer, (image, named, origin, extent, start))]
    scratch = _scratch(buffer, size)
    last = lib.clEnqueueCopyBuffer, (scratch, buffer, 0, offset, size)
    return [*to_buffer(image, origin, extent, scratch, 0, size), last]


def to_image(
    image: Image, origin: Triple, extent: Triple, buffer: Buffer, offset: int
) -> list[Step]:
    named, start = _named(buffer, offset, buffer.context.quirks.mistakes_sub_buffer_images)
    return [(lib.clEnqueueCopyBufferToImage, (named, image, start, origin, extent))]


def _rectangle(source: Side, target: Side, extent: Triple, by_parents: bool) -> Step:
    reading, start = _named(source.buffer, source.origin[0], by_parents)
    writing, end = _named(target.buffer, target.origin[0], by_parents)
    origins = (start, *source.origin[1:]), (end, *target.origin[1:])
    copy = reading, writing, *origins, extent, *source.pitches, *target.pitches
    return lib.clEnqueueCopyBufferRect, copy


def _named(buffer: Buffer, offset: int, by_parent: bool) -> tuple[Handle, int]:
    """The buffer to name to the driver, and where `offset` is in that."""
    root, start = buffer.root if by_parent else (buffer, 0)
    return root, start + offset


def _scratch(like: Buffer, size: int) -> Buffer:
    return new_buffer(like.context, cl.MEM_READ_WRITE, size, 0)


def _addresses(side: Side, extent: Triple) -> Array:
    """An array that is never read, and lies as the box does in its whole buffer."""
    (x, y, z), (row, slice_) = side.origin, side.pitches
    start = 1 + side.buffer.offset + z * slice_ + y * row + x  # NumPy refuses the address 0
    layout = {"data": (start, True), "shape": extent[::-1], "strides": (slice_, row, 1)}
    return np.asarray(SimpleNamespace(__array_interface__=layout | {"typestr": "|u1"}))

"""Checks the filters' input, and cuts one that is too large for the device into tiles."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device, pieces

Image = Any  # an array or a typed WebCLBuffer

C_TYPES = {
    np.dtype(dtype): name
    for dtype, name in {
        "u1": "uchar",
        "u2": "ushort",
        "u4": "uint",
        "u8": "ulong",
        "i2": "short",
        "i4": "int",
        "i8": "long",
        "f4": "float",
        "f8": "double",
    }.items()
}
_SAMPLE_TYPES = {np.dtype(name) for name in ("uint8", "uint16", "int16", "float32")}


def is_buffer(image: Image) -> bool:
    return isinstance(image, webcl.WebCLBuffer)


def samples_of(image: Any) -> Image:
    array: Image = image if is_buffer(image) else np.asarray(image)
    if array.dtype in _SAMPLE_TYPES:
        return array
    if is_buffer(image) or (native := array.dtype.newbyteorder("=")) not in _SAMPLE_TYPES:
        raise TypeError(f"the dtype must be uint8, uint16, int16 or float32, not {array.dtype}")
    return array.astype(native)


def numbers_of(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must have rows of one length") from None
    if array.dtype.kind not in "iufb" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite real numbers")
    return array.astype(np.float64)


def widest_real(device: Device) -> np.dtype[Any]:
    return np.dtype(np.float64 if device.has_doubles else np.float32)


def in_tiles(
    array: Image, radii: Sequence[int], most: Sequence[int], apply: Callable[[Image], Image]
) -> Image:
    """Filters `array` whole, or else in overlapping tiles. The result is the same.

    `radii` are for its first axes. A tile has at most `most[n]` elements in its axes from n on.
    """
    if (count := math.prod(array.shape)) <= most[0] and count // array.shape[0] <= most[-1]:
        return apply(array if is_buffer(array) else _plain(array))
    if is_buffer(array):
        raise ValueError(f"{array} is too large to filter at once; an array is cut into tiles")

    limits: list[int] = []
    inner = math.prod(array.shape[len(radii) :])
    for size, radius, elements in reversed(list(zip(array.shape, radii, most, strict=False))):
        limit = min(elements // inner, size)
        if limit < size and limit <= 2 * radius:
            raise ValueError(f"a radius of {radius} is too large for this device's memory")
        limits.insert(0, size if limit == size else limit - 2 * radius)
        inner *= limit

    result = None
    for core in itertools.product(*map(pieces, array.shape, limits)):
        tile = [slice(max(s.start - r, 0), s.stop + r) for s, r in zip(core, radii, strict=True)]
        filtered = apply(_plain(array[tuple(tile)]))
        if result is None:
            result = webcl.alignedArray(array.shape, filtered.dtype)
        crop = [slice(c.start - t.start, c.stop - t.start) for c, t in zip(core, tile, strict=True)]
        result[core] = filtered[tuple(crop)]
    assert result is not None
    return result


def _plain(array: Array) -> Array:
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()

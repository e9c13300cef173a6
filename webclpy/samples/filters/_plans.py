"""Chooses each linear filter's kernel, and the cheapest arithmetic that is exact enough.

Plans are remembered, since making one costs as much as filtering a small image.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._device import Array

Dtype = np.dtype[Any]
Size = tuple[int, ...]  # height and width

FLOAT, FIXED = np.dtype(np.float32), np.dtype(np.uint16)

_MOST_FIXED_RADIUS = 24  # past it, the roundings of 16-bit sums could add up to half a level
_MOST_FLOAT_RADIUS = 200


class Plan(NamedTuple):
    source: str
    radii: tuple[int, int]
    lines: int  # of scratch memory, for each work-group
    sum: Dtype
    real: Dtype  # the type that is rounded to give a sample
    arguments: tuple[Any, ...] = ()
    is_compensated: bool = False


@lru_cache(16)
def for_box(dtype: Dtype, size: Size, radius: int, widest: Dtype) -> Plan:
    ry, rx = (radius if extent > 1 else 0 for extent in size)
    # Running sums of floats need doubles, and a window of many reflections is cheaper folded.
    is_short_of_bits = dtype == FLOAT and (radius <= 6 or widest == FLOAT)
    if is_short_of_bits or ry > 4 * size[0] or rx > 4 * size[1]:
        return _separable(dtype, size, np.ones(2 * radius + 1), widest)

    lines = 2 + max(math.ceil(math.log((2 * rx + 1) / 9, 4)), 0)
    if dtype == FLOAT:
        return Plan("box.cl", (ry, rx), lines, widest, widest)
    area = (2 * ry + 1) * (2 * rx + 1)
    largest = area * (np.iinfo(dtype).max + 1)
    sum_type = FIXED if largest <= 2**16 and area > 1 else "i4" if largest < 2**31 else "i8"
    return Plan("box.cl", (ry, rx), lines, np.dtype(sum_type), FLOAT)


@lru_cache(16)
def for_gaussian(dtype: Dtype, size: Size, sigma: float, widest: Dtype) -> Plan:
    radius = round((6 if dtype == np.uint8 else 8) * sigma + 1) // 2
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return _separable(dtype, size, bell, widest)


@lru_cache(4)
def for_convolution(dtype: Dtype, size: Size, doubles: bytes, widest: Dtype) -> Plan:
    """Here `size` is that of the weights."""
    weights = np.frombuffer(doubles)
    if np.abs(weights).max() > 1e30:
        raise ValueError("weights must be at most 1e30")
    # Floats will do unless their roundings could add up to a good part of the tolerance.
    error = 2**-24 * (2 + math.sqrt(weights.size))
    if dtype == FLOAT:
        is_delicate = error > 2e-6 or weights.min() < 0 < weights.max()
    else:
        is_delicate = error * np.abs(weights).sum() * np.iinfo(dtype).max > 0.1
    real = widest if is_delicate else FLOAT
    taps = weights.astype(real)
    if is_compensated := bool(is_delicate and real == FLOAT):
        taps = np.stack([taps, (weights - taps).astype(real)], axis=-1)
    rows, columns = size
    radii = rows // 2, columns // 2
    return Plan("convolve.cl", radii, rows, real, real, (columns, taps), is_compensated)


def reflected(indices: Array, size: int) -> Array:
    """OpenCV's reflect-101: ... 2 1 | 0 1 2 ... n-1 | n-2 ..."""
    period = max(2 * size - 2, 1)
    within = indices % period
    return np.minimum(within, period - within)  # type: ignore[no-any-return]


def _separable(dtype: Dtype, size: Size, weights: Array, widest: Dtype) -> Plan:
    halves = [_folded(weights / weights.sum(), extent) for extent in size]
    ry, rx = (len(half) - 1 for half in halves)
    if dtype == np.uint8 and max(ry, rx) <= _MOST_FIXED_RADIUS:
        # Rounding the running total keeps the sum exact.
        fixed = [np.diff(np.rint(half.cumsum() * 2**16), prepend=0) for half in halves]
        taps = np.concatenate(fixed).astype(FIXED)
        return Plan("separable.cl", (ry, rx), 1, FIXED, FLOAT, (taps,))
    real = FLOAT if max(ry, rx) <= _MOST_FLOAT_RADIUS or dtype == np.uint8 else widest
    # A weight that underflowed would turn an Infinity into NaN.
    taps = np.concatenate(halves).clip(np.finfo(real).tiny).astype(real)
    return Plan("separable.cl", (ry, rx), 1, real, real, (taps,))


def _folded(weights: Array, size: int) -> Array:
    """Symmetric weights as kernels/separable.cl takes them. Taps that reflect alike are merged."""
    return np.bincount(reflected(np.arange(len(weights)) - len(weights) // 2, size), weights) / 2

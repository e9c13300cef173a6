"""Box, Gaussian and general convolution. Their kernels build on kernels/filter_rows.cl."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np

import webclpy as webcl

from .._device import Array, Device, Queue
from ._arrays import C_TYPES, in_tiles, numbers_of, samples_of, widest_real

Dtype = np.dtype[Any]

MOST_RADIUS = 1 << 20

_LANES = 64
_FLOAT = np.dtype(np.float32)
_MOST_FIXED_RADIUS = 24  # past it, the roundings of 16-bit sums could add up to half a level
_MOST_FLOAT_RADIUS = 200


class _Plan(NamedTuple):
    source: str
    radii: tuple[int, int]
    lines: int  # of scratch memory, for each work-group
    sum: Dtype
    real: Dtype  # the type that is rounded to give a sample
    arguments: tuple[Any, ...]
    is_compensated: bool = False


def box(image: Any, radius: int, *, queue: Queue = None) -> Array:
    """The mean of the square of side `2 * radius + 1` around each pixel."""
    array, device = _image_of(image), Device(queue)
    if not isinstance(radius, numbers.Integral) or not 0 <= int(radius) <= MOST_RADIUS:
        raise ValueError(f"radius must be an integer from 0 to {MOST_RADIUS}, not {radius!r}")
    ry, rx = (int(radius) if size > 1 else 0 for size in array.shape[:2])
    area = (2 * ry + 1) * (2 * rx + 1)
    is_real = array.dtype == _FLOAT
    # Running sums of floats need doubles, and a window of many reflections is cheaper folded.
    if (
        (is_real and (radius <= 6 or widest_real(device) == _FLOAT))
        or ry > 4 * array.shape[0]
        or rx > 4 * array.shape[1]
    ):
        return _filter(device, array, _separable(device, array, np.ones(2 * int(radius) + 1)))

    if is_real:
        sum_type = real = widest_real(device)
    else:
        largest = area * int(np.iinfo(array.dtype).max + 1)
        fits_16 = largest <= 2**16 and area > 1
        sum_type, real = np.dtype("u2" if fits_16 else "i4" if largest < 2**31 else "i8"), _FLOAT
    levels = max(math.ceil(math.log((2 * rx + 1) / 9, 4)), 0)
    return _filter(
        device,
        array,
        _Plan("box.cl", (ry, rx), 2 + levels, sum_type, real, ()),
    )


def gaussian(image: Any, sigma: float, *, queue: Queue = None) -> Array:
    """A Gaussian blur: `round(6*sigma + 1) | 1` wide for uint8, else `round(8*sigma + 1) | 1`."""
    array, device = _image_of(image), Device(queue)
    if not isinstance(sigma, numbers.Real) or not 0 < float(sigma) <= MOST_RADIUS / 4:
        raise ValueError(f"sigma must be above 0 and at most {MOST_RADIUS // 4}, not {sigma!r}")
    radius = round((6 if array.dtype == np.uint8 else 8) * float(sigma) + 1) // 2
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / float(sigma)) ** 2)
    return _filter(device, array, _separable(device, array, bell))


def convolve(image: Any, weights: Any, *, queue: Queue = None) -> Array:
    """Each pixel's neighbours times `weights`, which are not flipped, as in OpenCV's filter2D."""
    array, device = _image_of(image), Device(queue)
    grid = numbers_of(weights, "weights")
    if grid.ndim != 2 or not grid.size or np.abs(grid).max() > 1e30:
        raise ValueError(
            f"weights must be a matrix of numbers up to 1e30, not of shape {grid.shape}"
        )

    # Floats will do unless their roundings could add up to a good part of the tolerance.
    error = 2**-24 * (2 + math.sqrt(grid.size))
    if array.dtype == _FLOAT:
        is_delicate = error > 2e-6 or grid.min() < 0 < grid.max()
    else:
        is_delicate = error * np.abs(grid).sum() * np.iinfo(array.dtype).max > 0.1
    real = widest_real(device) if is_delicate else _FLOAT
    parts = [grid.astype(real)]
    if is_compensated := is_delicate and real == _FLOAT:
        parts.append((grid - parts[0]).astype(real))
    (rows, columns), taps = grid.shape, np.stack(parts, axis=-1).ravel()
    plan = _Plan(
        "convolve.cl",
        (rows // 2, columns // 2),
        rows,
        real,
        real,
        (columns, taps),
        bool(is_compensated),
    )
    return _filter(device, array, plan)


def _image_of(image: Any) -> Array:
    array = samples_of(image)
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (1, 3, 4)):
        raise ValueError(
            f"an image's shape is (height, width) or (height, width, 1, 3 or 4), not {array.shape}"
        )
    return array


def _separable(device: Device, array: Array, weights: Array) -> _Plan:
    halves = [_folded(weights / weights.sum(), size) for size in array.shape[:2]]
    ry, rx = (len(half) - 1 for half in halves)
    if array.dtype == np.uint8 and max(ry, rx) <= _MOST_FIXED_RADIUS:
        # Rounding the running total keeps the sum exact.
        fixed = [np.diff(np.rint(half.cumsum() * 2**16), prepend=0) for half in halves]
        return _Plan(
            "separable.cl",
            (ry, rx),
            1,
            np.dtype("u2"),
            _FLOAT,
            (np.concatenate(fixed).astype("u2"),),
        )
    real = (
        _FLOAT
        if max(ry, rx) <= _MOST_FLOAT_RADIUS or array.dtype == np.uint8
        else widest_real(device)
    )
    # A weight that underflowed would turn an Infinity into NaN.
    both = np.concatenate(halves).clip(np.finfo(real).tiny).astype(real)
    return _Plan("separable.cl", (ry, rx), 1, real, real, (both,))


def _folded(weights: Array, size: int) -> Array:
    """Symmetric weights as kernels/separable.cl takes them. Taps that reflect alike are merged."""
    return np.bincount(_reflected(np.arange(len(weights)) - len(weights) // 2, size), weights) / 2


def _reflected(indices: Array, size: int) -> Array:
    """OpenCV's reflect-101: ... 2 1 | 0 1 2 ... n-1 | n-2 ..."""
    period = max(2 * size - 2, 1)
    within = indices % period
    return np.minimum(within, period - within)  # type: ignore[no-any-return]


def _filter(device: Device, array: Array, plan: _Plan) -> Array:
    if not array.size:
        return webcl.alignedArray(array.shape, array.dtype)
    channels, (ry, rx) = math.prod(array.shape[2:]), plan.radii
    is_real = array.dtype == _FLOAT
    macros: dict[str, Any] = {
        "Sample": C_TYPES[array.dtype],
        "Sum": C_TYPES[plan.sum],
        "Real": C_TYPES[plan.real],
    }
    macros |= {"IS_REAL": int(is_real), "IS_FIXED": int(plan.sum == np.uint16)}
    macros["IS_COMPENSATED"] = int(plan.is_compensated)
    if not is_real:
        macros |= {"LEAST": np.iinfo(array.dtype).min, "MOST": np.iinfo(array.dtype).max}
    # Wider vectors spread the loops' own cost, as long as they stay in registers.
    is_light = plan.sum == np.uint16 or (plan.sum == _FLOAT and plan.source == "convolve.cl")
    widest_vector = device.most_lanes if is_light else _LANES
    margin = -(-rx * channels // _LANES) * _LANES
    longest_line = device.piece_bytes // (plan.lines * plan.sum.itemsize)

    def apply(tile: Array) -> Array:
        height, width = tile.shape[:2]
        length = width * channels
        ends = _reflected(np.concatenate([np.arange(-rx, 0), np.arange(width, width + rx)]), width)
        mirror = (
            _reflected(np.arange(-ry, height + ry), height),
            (ends[:, None] * channels + np.arange(channels)).ravel(),
        )
        line_size = 2 * margin + -(-length // widest_vector) * widest_vector
        groups = min(device.cores * (1 if device.on_cpu else 16), height, longest_line // line_size)
        is_wide = device.on_cpu and length >= widest_vector and not plan.is_compensated
        lanes = widest_vector if is_wide else 1
        out = webcl.alignedArray(tile.shape, tile.dtype)
        device.run(
            device.kernels("filter_rows.cl", plan.source, LANES=lanes, **macros)["filter"],
            groups * device.group_size,
            *(
                *device.input(tile),
                height,
                length,
                channels,
                ry,
                rx,
                np.concatenate(mirror).astype(np.uint32),
            ),
            *(
                margin,
                line_size,
                plan.lines,
                device.scratch(groups * plan.lines * line_size, plan.sum.type),
            ),
            *plan.arguments,
            outputs=[out],
        )
        return out

    most = device.piece_bytes // 4  # the table of rows takes four bytes for each
    widest = min(longest_line - 2 * margin - widest_vector, most // min(4 * ry + 1, len(array)))
    return in_tiles(array, plan.radii, [most, widest], apply)

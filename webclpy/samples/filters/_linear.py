"""Box, Gaussian and general convolution. Their kernels build on kernels/filter_rows.cl."""

import math
import numbers
from functools import cache, lru_cache
from typing import Any

import numpy as np

from .._device import Array, Device, Queue, define
from . import _plans
from ._arrays import C_TYPES, Image, in_tiles, is_buffer, numbers_of, samples_of, widest_real
from ._plans import FIXED, FLOAT, Dtype, Plan, reflected

MOST_RADIUS = 1 << 20

_LANES = 64
_MOST_REMEMBERED_ROWS = 1 << 16


def box(image: Any, radius: int, *, queue: Queue = None) -> Image:
    """The mean of the square of side `2 * radius + 1` around each pixel."""
    array, device = _image_of(image), Device(queue)
    if not isinstance(radius, numbers.Integral) or not 0 <= int(radius) <= MOST_RADIUS:
        raise ValueError(f"radius must be an integer from 0 to {MOST_RADIUS}, not {radius!r}")
    plan = _plans.for_box(array.dtype, array.shape[:2], int(radius), widest_real(device))
    return _filter(device, array, plan)


def gaussian(image: Any, sigma: float, *, queue: Queue = None) -> Image:
    """A Gaussian blur: `round(6*sigma + 1) | 1` wide for uint8, else `round(8*sigma + 1) | 1`."""
    array, device = _image_of(image), Device(queue)
    if not isinstance(sigma, numbers.Real) or not 0 < float(sigma) <= MOST_RADIUS / 4:
        raise ValueError(f"sigma must be above 0 and at most {MOST_RADIUS // 4}, not {sigma!r}")
    plan = _plans.for_gaussian(array.dtype, array.shape[:2], float(sigma), widest_real(device))
    return _filter(device, array, plan)


def convolve(image: Any, weights: Any, *, queue: Queue = None) -> Image:
    """Each pixel's neighbours times `weights`, which are not flipped, as in OpenCV's filter2D."""
    array, device = _image_of(image), Device(queue)
    grid = numbers_of(weights, "weights")
    if grid.ndim != 2 or not grid.size:
        raise ValueError(f"weights must be a matrix, not of shape {grid.shape}")
    plan = _plans.for_convolution(array.dtype, grid.shape, grid.tobytes(), widest_real(device))
    return _filter(device, array, plan)


def _image_of(image: Any) -> Image:
    array = samples_of(image)
    if len(array.shape) != 2 and array.shape[2:] not in [(1,), (3,), (4,)]:
        raise ValueError(
            f"an image's shape is (height, width) or (height, width, 1, 3 or 4), not {array.shape}"
        )
    return array


def _filter(device: Device, array: Image, plan: Plan) -> Image:
    on_device = is_buffer(array)
    if 0 in array.shape:
        return device.empty(array.shape, array.dtype, on_device)
    channels, (ry, rx) = math.prod(array.shape[2:]), plan.radii
    # Wider vectors spread the loops' own cost, as long as they stay in registers.
    is_light = plan.sum == FIXED or (plan.sum == FLOAT and plan.source == "convolve.cl")
    widest_vector = device.most_lanes if is_light else _LANES
    margin = -(-rx * channels // _LANES) * _LANES
    longest_line = device.piece_bytes // (plan.lines * plan.sum.itemsize)

    def apply(tile: Image) -> Image:
        height, width = tile.shape[:2]
        length = width * channels
        is_wide = device.on_cpu and length >= widest_vector and not plan.is_compensated
        lanes = widest_vector if is_wide else 1
        macros = _macros(tile.dtype, plan.sum, plan.real, plan.is_compensated, lanes)
        kernel = device.kernels("filter_rows.cl", plan.source, macros=macros)["filter"]

        find_mirror = _mirror if height <= _MOST_REMEMBERED_ROWS else _mirror.__wrapped__
        shape = height, length, channels, ry, rx, find_mirror(height, width, channels, ry, rx)
        line_size = 2 * margin + -(-length // widest_vector) * widest_vector
        groups = min(device.cores * (1 if device.on_cpu else 16), height, longest_line // line_size)
        scratch = device.empty(
            groups * plan.lines * line_size, plan.sum, on_device or not device.shares_memory
        )
        lines = margin, line_size, plan.lines, scratch

        out = device.empty(tile.shape, tile.dtype, on_device)
        arguments = *device.input(tile), *shape, *lines, *plan.arguments
        device.run(kernel, groups * device.group_size(kernel), *arguments, outputs=[out])
        return out

    # The table of rows takes four bytes for each.
    most = device.piece_bytes // (array.dtype.itemsize if array.shape[1] >= 4 else 4)
    widest = min(longest_line - 2 * margin - widest_vector, most // min(4 * ry + 1, array.shape[0]))
    return in_tiles(array, plan.radii, [most, widest], apply)


@cache
def _macros(sample: Dtype, sum: Dtype, real: Dtype, is_compensated: bool, lanes: int) -> str:
    types = define(Sample=C_TYPES[sample], Sum=C_TYPES[sum], Real=C_TYPES[real], LANES=lanes)
    kinds = define(IS_REAL=sample == FLOAT, IS_FIXED=sum == FIXED, IS_COMPENSATED=is_compensated)
    limits = (
        "" if sample == FLOAT else define(LEAST=np.iinfo(sample).min, MOST=np.iinfo(sample).max)
    )
    return f"{types} {kinds} {limits}"


@lru_cache(16)
def _mirror(height: int, width: int, channels: int, ry: int, rx: int) -> Array:
    """The kernels' `mirror`."""
    rows = reflected(np.arange(-ry, height + ry), height)
    ends = reflected(np.concatenate([np.arange(-rx, 0), np.arange(width, width + rx)]), width)
    samples = ends[:, None] * channels + np.arange(channels)
    return np.concatenate([rows, samples.ravel()]).astype(np.uint32)

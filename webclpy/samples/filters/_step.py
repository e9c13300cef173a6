"""The step filter. Its kernel is kernels/step.cl."""

import math
import numbers
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from .._device import Array, Device, Queue, define
from ._arrays import C_TYPES, Image, in_tiles, is_buffer, numbers_of, samples_of, widest_real

SOBEL_X = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
SOBEL_X.flags.writeable = False
SOBEL_Y = SOBEL_X.T

Weights = tuple[int, ...]

_SOBEL: Weights = (*SOBEL_X.ravel().tolist(), *SOBEL_Y.ravel().tolist())
_LOW_BITS = 17


def step(
    a: Any, kx: Any = SOBEL_X, ky: Any = SOBEL_Y, threshold: float = 100, *, queue: Queue = None
) -> Image:
    """0 where `sx*sx + sy*sy > threshold*threshold`, else 255, on a signal or a grey image."""
    array = samples_of(a)
    rank = 2 if array.shape[2:] == (1,) else len(array.shape)
    if rank not in (1, 2):
        raise ValueError(f"step takes a signal or one channel of an image, not shape {array.shape}")
    weights = _SOBEL if kx is SOBEL_X and ky is SOBEL_Y else _checked(kx, "kx") + _checked(ky, "ky")
    if not isinstance(threshold, numbers.Real) or threshold != threshold:
        raise ValueError(f"threshold must be a number, not {threshold!r}")
    bound = threshold.item() if isinstance(threshold, np.generic) else threshold

    device, radius = Device(queue), 2 if rank == 1 else 1
    real = widest_real(device) if array.dtype.kind == "f" else None
    macros, given = _plan(array.dtype, rank, weights, bound, real)

    def apply(tile: Image) -> Image:
        count, width = math.prod(tile.shape), tile.shape[rank - 1]
        if min(tile.shape[:rank]) <= 2 * radius:
            border = np.full(tile.shape, 255, np.uint8)
            return device.queue.upload(border) if is_buffer(tile) else border
        inner = count - 2 * (2 if rank == 1 else width + 1)
        lanes = 64 if device.on_cpu and inner >= 64 else 1
        items = max(min(4 * device.cores, inner // 4096), 1) if device.on_cpu else inner
        kernel = device.kernels("step.cl", macros=f"{macros} -DLANES={lanes}")["find_steps"]
        out = device.empty(tile.shape, np.uint8, is_buffer(tile))
        device.run(kernel, items, *device.input(tile), count, width, items, given, outputs=[out])
        return out

    if 0 in array.shape:
        return apply(array)
    most = device.piece_bytes // array.dtype.itemsize
    return in_tiles(array, [radius] * rank, [most, most // 8], apply)


def _checked(kernel: Any, name: str) -> Weights:
    values = numbers_of(kernel, name)
    if values.shape != (3, 3) or (values != np.clip(values.round(), -32768, 32767)).any():
        raise ValueError(f"{name} must be 3x3 integers from -32768 to 32767")
    return tuple(map(int, values.flat))


@lru_cache(maxsize=64)
def _plan(
    dtype: np.dtype[Any],
    dimensions: int,
    weights: Weights,
    threshold: float,
    real: np.dtype[Any] | None,
) -> tuple[str, Array]:
    """The kernel's macros and its `numbers`."""
    kx, ky = weights[:9], weights[9:]
    # No sum of float32 samples comes near this, and its square is still finite.
    limit = Fraction(min(abs(threshold), 1e100)) ** 2
    taps = list(weights)
    # On a signal, an antidiagonal's taps fall on one sample. Floats keep all: inf - inf is NaN.
    if dimensions == 1 and real is None:
        taps = [
            int(np.fliplr(np.reshape(k, (3, 3))).trace(2 - at)) for k in (kx, ky) for at in range(5)
        ]
    macros: dict[str, Any] = {
        "Sample": C_TYPES[dtype],
        "TAPS": len(taps) // 2,
        "IS_REAL": real is not None,
        "IS_IMAGE": dimensions - 1,
    }

    if real is not None:
        with np.errstate(over="ignore"):
            given = np.array(
                [*taps, 0, math.inf if math.isinf(threshold) else float(limit), 0], real
            )
        return define(**macros, Sum=C_TYPES[real], Square="int", Number=C_TYPES[real]), given

    largest = max(-int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)) * max(
        sum(map(abs, k)) for k in (kx, ky)
    )
    whole_limit = min(math.floor(limit), 2 * largest**2)
    cap = math.isqrt(whole_limit) + 1
    bits = next((n for n in (16, 32) if largest < 2 ** (n - 1) and 2 * cap**2 < 2**n), 64)
    limits = divmod(whole_limit, 2**_LOW_BITS) if bits == 64 else (whole_limit, 0)
    macros |= {"Sum": C_TYPES[np.dtype(f"int{bits}")], "Square": C_TYPES[np.dtype(f"uint{bits}")]}
    macros |= {"Number": "long", "IS_SPLIT": bits == 64}
    if weights == _SOBEL:  # a build for each set of weights would cost more than it saves
        macros["KNOWN_WEIGHTS"] = ",".join(map(str, taps))
    return define(**macros), np.array([*taps, cap, *limits], np.int64)

"""Image formats, and their pixels as NumPy has them."""

from typing import Any, NamedTuple

import numpy as np

from .. import constants as cl
from .._runtime.host import Array, scratch_array

_CHANNELS: dict[int, int] = {
    **dict.fromkeys([cl.R, cl.A, cl.INTENSITY, cl.LUMINANCE], 1),
    **dict.fromkeys([cl.RG, cl.RA, cl.Rx], 2),
    **dict.fromkeys([cl.RGB, cl.RGx], 3),
    **dict.fromkeys([cl.RGBA, cl.BGRA, cl.ARGB, cl.RGBx], 4),
}
_NORMALIZED: dict[int, str] = {
    cl.UNORM_INT8: "u1",
    cl.UNORM_INT16: "u2",
    cl.SNORM_INT8: "i1",
    cl.SNORM_INT16: "i2",
}
# The first of a dtype is its default.
_CHANNEL_TYPES: dict[int, str] = {
    **_NORMALIZED,
    cl.UNSIGNED_INT8: "u1",
    cl.UNSIGNED_INT16: "u2",
    cl.UNSIGNED_INT32: "u4",
    cl.SIGNED_INT8: "i1",
    cl.SIGNED_INT16: "i2",
    cl.SIGNED_INT32: "i4",
    cl.HALF_FLOAT: "f2",
    cl.FLOAT: "f4",
}
_PACKED_TYPES = {cl.UNORM_SHORT_565: "u2", cl.UNORM_SHORT_555: "u2", cl.UNORM_INT_101010: "u4"}


class Pixel(NamedTuple):
    dtype: np.dtype[Any]
    channels: int  # a packed pixel is one value

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.channels


# By channel order and channel type.
PIXELS = {
    **{
        (o, t): Pixel(np.dtype(d), n)
        for o, n in _CHANNELS.items()
        for t, d in _CHANNEL_TYPES.items()
    },
    **{(o, t): Pixel(np.dtype(d), 1) for o in (cl.RGB, cl.RGBx) for t, d in _PACKED_TYPES.items()},
}


def channel_types_of(dtype: np.dtype[Any]) -> list[int]:
    """Those that hold values of this dtype, with the default first."""
    return [channel_type for channel_type, code in _CHANNEL_TYPES.items() if dtype == code]


def with_four_channels(pixels: Array, channel_type: int) -> Array:
    """RGBA pixels that a kernel reads as it would these: further colours are 0, and alpha is 1."""
    count = pixels.shape[-1]
    padded = scratch_array((*pixels.shape[:-1], 4), pixels.dtype)
    for channel in range(3):  # NumPy is slow at a last axis of three
        padded[..., channel] = pixels[..., channel] if channel < count else 0
    padded[..., 3] = np.iinfo(pixels.dtype).max if channel_type in _NORMALIZED else 1
    return padded

"""The kinds and formats of images, and their pixels as NumPy has them."""

import struct
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import constants as cl
from .._runtime.host import Array, scratch_array
from ..errors import WebCLException

_CHANNELS: dict[int, int] = {
    **dict.fromkeys([cl.R, cl.A, cl.INTENSITY, cl.LUMINANCE, cl.DEPTH], 1),
    **dict.fromkeys([cl.RG, cl.RA, cl.Rx], 2),
    **dict.fromkeys([cl.RGB, cl.RGx, cl.sRGB], 3),
    **dict.fromkeys([cl.RGBA, cl.BGRA, cl.ARGB, cl.ABGR, cl.RGBx, cl.sRGBA, cl.sBGRA, cl.sRGBx], 4),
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
_PACKED_TYPES = {
    cl.UNORM_SHORT_565: "u2",
    cl.UNORM_SHORT_555: "u2",
    cl.UNORM_INT_101010: "u4",
    cl.UNORM_INT_101010_2: "u4",
}


class ImageKind(NamedTuple):
    type_name: str
    axes: dict[str, int]  # the descriptor's key for each, and the device's key for its limit


_WIDTH, _HEIGHT = {"width": cl.DEVICE_IMAGE2D_MAX_WIDTH}, {"height": cl.DEVICE_IMAGE2D_MAX_HEIGHT}
_LAYERS = {"arraySize": cl.DEVICE_IMAGE_MAX_ARRAY_SIZE}
IMAGE_KINDS: dict[int, ImageKind] = {
    cl.MEM_OBJECT_IMAGE1D: ImageKind("image1d_t", {**_WIDTH}),
    cl.MEM_OBJECT_IMAGE1D_BUFFER: ImageKind(
        "image1d_buffer_t", {"width": cl.DEVICE_IMAGE_MAX_BUFFER_SIZE}
    ),
    cl.MEM_OBJECT_IMAGE1D_ARRAY: ImageKind("image1d_array_t", {**_WIDTH, **_LAYERS}),
    cl.MEM_OBJECT_IMAGE2D: ImageKind("image2d_t", {**_WIDTH, **_HEIGHT}),
    cl.MEM_OBJECT_IMAGE2D_ARRAY: ImageKind("image2d_array_t", {**_WIDTH, **_HEIGHT, **_LAYERS}),
    cl.MEM_OBJECT_IMAGE3D: ImageKind(
        "image3d_t",
        {
            "width": cl.DEVICE_IMAGE3D_MAX_WIDTH,
            "height": cl.DEVICE_IMAGE3D_MAX_HEIGHT,
            "depth": cl.DEVICE_IMAGE3D_MAX_DEPTH,
        },
    ),
}


class Pixel(NamedTuple):
    dtype: np.dtype[Any]
    channels: int  # a packed pixel is one value

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.channels

    def shape_of(self, extent: tuple[int, ...]) -> tuple[int, ...]:
        """That of an array of such pixels."""
        return (*extent[::-1], self.channels) if self.channels > 1 else extent[::-1]


def is_format(order: int, channel_type: int) -> bool:
    if channel_type in _PACKED_TYPES:
        return order in ((cl.RGBA,) if channel_type == cl.UNORM_INT_101010_2 else (cl.RGB, cl.RGBx))
    return order in _CHANNELS and channel_type in _CHANNEL_TYPES


@cache
def pixel_of(order: int, channel_type: int) -> Pixel:
    if not is_format(order, channel_type):
        message = "channelOrder and channelType do not make an image format"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    if channel_type in _PACKED_TYPES:
        return Pixel(np.dtype(_PACKED_TYPES[channel_type]), 1)
    return Pixel(np.dtype(_CHANNEL_TYPES[channel_type]), _CHANNELS[order])


def channel_types_of(dtype: np.dtype[Any]) -> list[int]:
    """Those that hold values of this dtype, with the default first."""
    return [channel_type for channel_type, code in _CHANNEL_TYPES.items() if dtype == code]


def fill_color(color: Any, channel_type: int) -> bytes:
    """Four numbers, as a kernel would write them to an image of this type."""
    is_integer = cl.SIGNED_INT8 <= channel_type <= cl.UNSIGNED_INT32
    code = "f" if not is_integer else "i" if channel_type <= cl.SIGNED_INT32 else "I"
    try:
        return struct.pack(f"=4{code}", *color)
    except (struct.error, OverflowError, TypeError):
        message = f"the color must be four {np.dtype(code)} values, not {color!r}"
        raise WebCLException(cl.INVALID_VALUE, message) from None


def with_four_channels(pixels: Array, channel_type: int) -> Array:
    """RGBA pixels that a kernel reads as it would these: further colours are 0, and alpha is 1."""
    count = pixels.shape[-1]
    padded = scratch_array((*pixels.shape[:-1], 4), pixels.dtype)
    for channel in range(3):  # NumPy is slow at a last axis of three
        padded[..., channel] = pixels[..., channel] if channel < count else 0
    padded[..., 3] = np.iinfo(pixels.dtype).max if channel_type in _NORMALIZED else 1
    return padded

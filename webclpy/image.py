"""WebCLImage and its descriptor."""

import operator
from collections.abc import Mapping
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from . import constants as cl
from ._arguments.regions import pitches
from ._runtime._native import ffi, lend, lib
from ._runtime.calls import call, device_number
from ._runtime.handles import Context, Image, Triple
from ._runtime.host import HostData
from ._runtime.resource import Dictionary, InfoTable
from .errors import WebCLException
from .memory import MEMORY_INFO, WebCLMemoryObject, access_of, initial_contents

_CHANNELS: dict[int, int] = {
    **dict.fromkeys([cl.R, cl.A, cl.INTENSITY, cl.LUMINANCE], 1),
    **dict.fromkeys([cl.RG, cl.RA, cl.Rx], 2),
    **dict.fromkeys([cl.RGB, cl.RGx], 3),
    **dict.fromkeys([cl.RGBA, cl.BGRA, cl.ARGB, cl.RGBx], 4),
}
_CHANNEL_BYTES: dict[int, int] = {
    **dict.fromkeys([cl.SNORM_INT8, cl.UNORM_INT8, cl.SIGNED_INT8, cl.UNSIGNED_INT8], 1),
    **dict.fromkeys([cl.SNORM_INT16, cl.UNORM_INT16, cl.SIGNED_INT16, cl.UNSIGNED_INT16], 2),
    **dict.fromkeys([cl.SIGNED_INT32, cl.UNSIGNED_INT32, cl.FLOAT], 4),
    cl.HALF_FLOAT: 2,
}
_PACKED_BYTES = {cl.UNORM_SHORT_565: 2, cl.UNORM_SHORT_555: 2, cl.UNORM_INT_101010: 4}
_PIXEL_BYTES = {
    **{(o, t): n * size for o, n in _CHANNELS.items() for t, size in _CHANNEL_BYTES.items()},
    **{(o, t): size for o in (cl.RGB, cl.RGBx) for t, size in _PACKED_BYTES.items()},
}
_LIMIT_KEYS: dict[int, list[int]] = {
    cl.MEM_OBJECT_IMAGE2D: [cl.DEVICE_IMAGE2D_MAX_WIDTH, cl.DEVICE_IMAGE2D_MAX_HEIGHT],
    cl.MEM_OBJECT_IMAGE3D: [
        cl.DEVICE_IMAGE3D_MAX_WIDTH,
        cl.DEVICE_IMAGE3D_MAX_HEIGHT,
        cl.DEVICE_IMAGE3D_MAX_DEPTH,
    ],
}
_FORMAT_DEFAULTS = {"channelOrder": cl.RGBA, "channelType": cl.UNORM_INT8}
_DEFAULTS: dict[str, int] = _FORMAT_DEFAULTS | dict.fromkeys(
    ["width", "height", "depth", "rowPitch", "slicePitch"], 0
)


class WebCLImageDescriptor(Dictionary):
    """An image's format and size. A plain dict with some of these keys will do as well."""

    channelOrder: int
    channelType: int
    width: int
    height: int
    depth: int
    rowPitch: int
    slicePitch: int

    def __init__(self, **fields: int) -> None:
        super().__init__(_DEFAULTS | fields)


class WebCLImage(WebCLMemoryObject[Image]):
    """Pixels on the device, in two or three dimensions, from `context.createImage`."""

    _INFO: ClassVar[InfoTable] = {
        **MEMORY_INFO,
        cl.IMAGE_ELEMENT_SIZE: attrgetter("_handle.pixel_bytes"),
        cl.IMAGE_WIDTH: lambda image: image.getInfo().width,
        cl.IMAGE_HEIGHT: lambda image: image.getInfo().height,
        cl.IMAGE_DEPTH: lambda image: image.getInfo().depth,
        cl.IMAGE_ROW_PITCH: lambda image: image.getInfo().rowPitch,
        cl.IMAGE_SLICE_PITCH: lambda image: image.getInfo().slicePitch,
        cl.IMAGE_FORMAT: lambda image: image.getInfo(),
    }

    def getInfo(self, name: int | None = None) -> Any:
        """The property that an info key names or, without one, the image's descriptor."""
        if name is not None:
            return super().getInfo(name)
        return WebCLImageDescriptor(**self._live().descriptor)

    def _describe(self, handle: Image) -> str:
        return f"of {'x'.join(map(str, handle.extent[: len(_LIMIT_KEYS[handle.kind])]))} pixels"


def supported_formats(context: Context, flags: int, kind: int) -> list[WebCLImageDescriptor]:
    subject = context, access_of(flags), kind
    if not isinstance(kind, int) or kind not in _LIMIT_KEYS:
        message = "imageType must be MEM_OBJECT_IMAGE2D or MEM_OBJECT_IMAGE3D"
        raise WebCLException(cl.INVALID_VALUE, message)
    count = ffi.new("cl_uint *")
    call(lib.clGetSupportedImageFormats, *subject, 0, ffi.NULL, count)
    formats = ffi.new("cl_image_format[]", count[0])
    if count[0]:
        call(lib.clGetSupportedImageFormats, *subject, count[0], formats, ffi.NULL)
    return [
        WebCLImageDescriptor(channelOrder=found.order, channelType=found.type)
        for found in formats
        if (found.order, found.type) in _PIXEL_BYTES
    ]


def create_image(
    context: Context, flags: int, descriptor: Mapping[str, Any], data: HostData | None
) -> Image:
    access, fields = access_of(flags), _read_descriptor(descriptor)
    order, channel_type, width, height, depth, row_pitch, slice_pitch = fields.values()
    if not (pixel_bytes := _PIXEL_BYTES.get((order, channel_type))):
        message = "channelOrder and channelType do not make an image format"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    kind = cl.MEM_OBJECT_IMAGE3D if depth else cl.MEM_OBJECT_IMAGE2D
    extent = width, height, depth or 1
    _check_extent(context, kind, extent, pixel_bytes)
    if row_pitch % pixel_bytes or (data is None and (row_pitch or slice_pitch)):
        message = f"a pitch needs a hostPtr, and must be whole pixels of {pixel_bytes} bytes"
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)
    region = width * pixel_bytes, height, extent[2]
    row_pitch, slice_pitch = pitches(region, row_pitch, slice_pitch, cl.INVALID_IMAGE_SIZE)
    fields["rowPitch"], fields["slicePitch"] = row_pitch, slice_pitch if depth else 0
    size = slice_pitch * extent[2]

    source = initial_contents(flags, data, size) or lend(np.zeros(size, np.uint8), False)
    if slice_pitch != region[0] * height:  # it is packed here, since Oclgrind ignores pitches
        rows = np.ndarray(region[::-1], np.uint8, source.host, 0, (slice_pitch, row_pitch, 1))
        source = lend(np.ascontiguousarray(rows), False)
    # OpenCL lets MEM_USE_HOST_PTR work on a copy, and a copy is never misaligned or read-only.
    arguments = access | cl.MEM_COPY_HOST_PTR, [(order, channel_type)], [(kind, *extent)], source
    image = Image(lib.clCreateImage, lib.clReleaseMemObject, context, context, *arguments)
    image.kind, image.flags, image.size, image.descriptor = kind, flags, size, fields
    image.format, image.extent, image.pixel_bytes = (order, channel_type), extent, pixel_bytes
    return image


def _read_descriptor(descriptor: Mapping[str, Any]) -> dict[str, int]:
    if not isinstance(descriptor, (dict, Mapping)):
        raise TypeError(f"an image descriptor is a dictionary, not {type(descriptor).__name__}")
    fields = _DEFAULTS.copy()
    for key, value in descriptor.items():
        try:
            if key in fields and value is not None:  # as in JavaScript, other keys are the user's
                fields[key] = operator.index(value)
        except TypeError:
            is_format = key in _FORMAT_DEFAULTS
            code = cl.INVALID_IMAGE_FORMAT_DESCRIPTOR if is_format else cl.INVALID_IMAGE_SIZE
            raise WebCLException(code, f"{key} must be an integer, not {value!r}") from None
    return fields


def _check_extent(context: Context, kind: int, extent: Triple, pixel_bytes: int) -> None:
    for axis, limit in enumerate(_largest_extent(kind, *context.devices)):
        if not 0 < extent[axis] <= limit:
            message = (
                f"{['width', 'height', 'depth'][axis]} must be 1 to {limit}, not {extent[axis]}"
            )
            raise WebCLException(cl.INVALID_IMAGE_SIZE, message)
    if extent[0] * extent[1] * extent[2] * pixel_bytes > context.max_allocation:
        message = f"the image would take over {context.max_allocation} bytes, the device's limit"
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)


@cache
def _largest_extent(kind: int, *devices: int) -> list[int]:
    if not all(device_number(device, cl.DEVICE_IMAGE_SUPPORT) for device in devices):
        raise WebCLException(cl.INVALID_OPERATION, "the device does not support images")
    return [min(device_number(device, key) for device in devices) for key in _LIMIT_KEYS[kind]]

"""WebCLImage and its descriptor."""

import operator
from collections.abc import Mapping
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from . import constants as cl
from ._arguments.arrays import packed
from ._arguments.dtypes import require_elements
from ._arguments.formats import PIXELS, channel_types_of, with_four_channels
from ._arguments.regions import pitches
from ._runtime._native import ffi, lend, lib
from ._runtime.calls import call, device_number
from ._runtime.handles import Context, Image, Triple
from ._runtime.host import Array, HostData
from ._runtime.resource import Dictionary, InfoTable, adopt
from .errors import WebCLException
from .memory import MEMORY_INFO, WebCLMemoryObject, access_of, initial_contents

_LIMIT_KEYS: dict[int, list[int]] = {
    cl.MEM_OBJECT_IMAGE2D: [cl.DEVICE_IMAGE2D_MAX_WIDTH, cl.DEVICE_IMAGE2D_MAX_HEIGHT],
    cl.MEM_OBJECT_IMAGE3D: [
        cl.DEVICE_IMAGE3D_MAX_WIDTH,
        cl.DEVICE_IMAGE3D_MAX_HEIGHT,
        cl.DEVICE_IMAGE3D_MAX_DEPTH,
    ],
}
_ORDERS = cl.R, cl.RG, None, cl.RGBA  # by the count of channels; RGB is only for packed types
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
    """Pixels on the device, in two or three dimensions, from `queue.uploadImage(pixels)` or
    `context.createImage`."""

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

    @staticmethod
    def fromHandle(handle: int) -> "WebCLImage":
        """Wraps and retains another library's image. One that is wrapped gives the same object."""
        image: WebCLImage = adopt("image", handle)
        return image

    def getInfo(self, name: int | None = None) -> Any:
        """The property that an info key names or, without one, the image's descriptor."""
        if name is not None:
            return super().getInfo(name)
        return WebCLImageDescriptor(**self._live().descriptor)

    def _describe(self, handle: Image) -> str:
        return f"of {'x'.join(map(str, handle.extent[: len(_LIMIT_KEYS[handle.kind])]))} pixels"


def supported_formats(context: Context, flags: int, kind: int) -> list[WebCLImageDescriptor]:
    access = access_of(flags)
    if not isinstance(kind, int) or kind not in _LIMIT_KEYS:
        message = "imageType must be MEM_OBJECT_IMAGE2D or MEM_OBJECT_IMAGE3D"
        raise WebCLException(cl.INVALID_VALUE, message)
    formats = _formats(context, access, kind)
    return [WebCLImageDescriptor(channelOrder=order, channelType=type_) for order, type_ in formats]


def _formats(context: Context, access: int, kind: int) -> list[tuple[int, int]]:
    if (known := context.image_formats.get((access, kind))) is None:
        count = ffi.new("cl_uint *")
        call(lib.clGetSupportedImageFormats, context, access, kind, 0, ffi.NULL, count)
        formats = ffi.new("cl_image_format[]", count[0])
        if count[0]:
            call(lib.clGetSupportedImageFormats, context, access, kind, count[0], formats, ffi.NULL)
        pairs = [(found.order, found.type) for found in formats]
        known = context.image_formats[access, kind] = [pair for pair in pairs if pair in PIXELS]
    return known


def create_image(
    context: Context, flags: int, descriptor: Mapping[str, Any], data: HostData | None
) -> Image:
    access, fields = access_of(flags), _read_descriptor(descriptor)
    order, channel_type, width, height, depth, row_pitch, slice_pitch = fields.values()
    if not (pixel := PIXELS.get((order, channel_type))):
        message = "channelOrder and channelType do not make an image format"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    kind = cl.MEM_OBJECT_IMAGE3D if depth else cl.MEM_OBJECT_IMAGE2D
    extent, pixel_bytes = (width, height, depth or 1), pixel.size
    _check_extent(context, kind, extent, pixel_bytes)
    if row_pitch % pixel_bytes or (data is None and (row_pitch or slice_pitch)):
        message = f"a pitch needs a hostPtr, and must be whole pixels of {pixel_bytes} bytes"
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)
    region = width * pixel_bytes, height, extent[2]
    row_pitch, slice_pitch = pitches(region, row_pitch, slice_pitch, cl.INVALID_IMAGE_SIZE)
    fields["rowPitch"], fields["slicePitch"] = row_pitch, slice_pitch if depth else 0
    size = slice_pitch * extent[2]

    source = given = initial_contents(flags, data, size) or lend(np.zeros(size, np.uint8), False)
    if slice_pitch != region[0] * height:  # it is packed here, since Oclgrind ignores pitches
        rows = np.ndarray(region[::-1], np.uint8, source.host, 0, (slice_pitch, row_pitch, 1))
        source = lend(np.ascontiguousarray(rows), False)
    # OpenCL lets MEM_USE_HOST_PTR work on a copy, and a copy is never misaligned or read-only.
    arguments = access | cl.MEM_COPY_HOST_PTR, [(order, channel_type)], [(kind, *extent)], source
    image = Image(lib.clCreateImage, lib.clReleaseMemObject, context, context, *arguments)
    describe(image, kind, flags, size, fields)
    require_elements(image, given.host.dtype)
    return image


def describe(image: Image, kind: int, flags: int, size: int, fields: dict[str, int]) -> None:
    """Gives a new handle its facts. `fields` are a descriptor's."""
    order, channel_type, width, height, depth, *_ = fields.values()
    pixel = PIXELS[order, channel_type]
    image.kind, image.flags, image.size, image.descriptor = kind, flags, size, fields
    image.format, image.extent = (order, channel_type), (width, height, depth or 1)
    image.dtype, image.pixel_bytes = pixel.dtype, pixel.size
    image.shape = (depth, height, width) if depth else (height, width)
    image.shape += (pixel.channels,) if pixel.channels > 1 else ()


def image_of(context: Context, pixels: Array, channel_type: int | None) -> Image:
    """An image with a copy of an array, in RGBA if the device lacks the array's own order."""
    suitable = channel_types_of(pixels.dtype)
    channels = pixels.shape[-1] if pixels.ndim > 2 else 1
    if not (suitable and 2 <= pixels.ndim <= 4 and 1 <= channels <= 4):
        raise WebCLException(
            cl.INVALID_IMAGE_FORMAT_DESCRIPTOR,
            f"{pixels.dtype}{pixels.shape} is no image: that is (height, width), perhaps with "
            "1 to 4 channels, of float32, float16 or integers of up to 32 bits",
        )
    if (channel_type := suitable[0] if channel_type is None else channel_type) not in suitable:
        message = f"that channelType does not hold {pixels.dtype} values"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    planes = pixels if pixels.ndim > 2 else pixels[..., None]
    fields = dict(zip(["width", "height", "depth"], planes.shape[-2::-1], strict=False))
    if 0 in planes.shape:
        raise WebCLException(cl.INVALID_IMAGE_SIZE, f"an image cannot have shape {pixels.shape}")
    kind = cl.MEM_OBJECT_IMAGE3D if "depth" in fields else cl.MEM_OBJECT_IMAGE2D
    order = _ORDERS[channels - 1]
    if is_padded := channels < 4 and (order, channel_type) not in _formats(
        context, cl.MEM_READ_WRITE, kind
    ):
        order, planes = cl.RGBA, with_four_channels(planes, channel_type)
    fields |= {"channelOrder": order, "channelType": channel_type}
    image = create_image(context, cl.MEM_READ_WRITE, fields, packed(planes).host)
    image.shape, image.is_padded = pixels.shape, is_padded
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

"""Checks an image's descriptor or pixels, and makes the image."""

import operator
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, ffi, lend, lib
from .._runtime.calls import call, device_number
from .._runtime.handles import Buffer, Context, Image, Triple
from .._runtime.host import Array
from ..errors import WebCLException
from .dtypes import require_elements
from .formats import IMAGE_KINDS, channel_types_of, is_format, pixel_of, with_four_channels
from .regions import pitches

Fields = dict[str, int]

DEFAULTS: Fields = {"channelOrder": cl.RGBA, "channelType": cl.UNORM_INT8}
DEFAULTS |= dict.fromkeys(["width", "height", "depth", "rowPitch", "slicePitch"], 0)
_OTHER_KEYS = "arraySize", "imageType"
_ORDERS = cl.R, cl.RG, cl.RGBA, cl.RGBA  # by the count of channels; RGB is only for packed types


def read_descriptor(descriptor: Mapping[str, Any]) -> Fields:
    fields = DEFAULTS.copy()
    for key, value in descriptor.items():
        if key not in fields and key not in _OTHER_KEYS:
            message = f"an image has no {key!r}, but {', '.join([*DEFAULTS, *_OTHER_KEYS])}, buffer"
            raise WebCLException(cl.INVALID_IMAGE_DESCRIPTOR, message)
        try:
            if value is not None:
                fields[key] = operator.index(value)
        except TypeError:
            is_of_format = key.startswith("channel")
            code = cl.INVALID_IMAGE_FORMAT_DESCRIPTOR if is_of_format else cl.INVALID_IMAGE_SIZE
            raise WebCLException(code, f"{key} must be an integer, not {value!r}") from None
    return fields


def measure(context: Context, fields: Fields) -> int:
    """Checks a new image's fields, fills in its pitches, and returns its bytes in host memory."""
    pixel = pixel_of(fields["channelOrder"], fields["channelType"])
    if (kind := kind_of(fields)) not in IMAGE_KINDS:
        raise WebCLException(
            cl.INVALID_IMAGE_DESCRIPTOR, "imageType is no MEM_OBJECT_IMAGE constant"
        )
    limits, pixel_bytes = _largest_extent(kind, *context.devices), pixel.size
    for key in "width", "height", "depth", "arraySize":
        size, limit = fields.get(key, 0), limits.get(key)
        if limit is not None and not 0 < size <= limit:
            raise WebCLException(cl.INVALID_IMAGE_SIZE, f"{key} must be 1 to {limit}, not {size}")
        if limit is None and size not in (0, 1):
            raise WebCLException(
                cl.INVALID_IMAGE_SIZE, f"an {IMAGE_KINDS[kind].type_name} has no {key}"
            )
    width, height, depth = _extent_of(fields)
    if width * height * depth * pixel_bytes > context.max_allocation:
        message = f"the image would take over {context.max_allocation} bytes, the device's limit"
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)
    if fields["rowPitch"] % pixel_bytes:
        raise WebCLException(
            cl.INVALID_IMAGE_SIZE, f"rowPitch must be whole pixels of {pixel_bytes} bytes"
        )
    region = width * pixel_bytes, height, depth
    row, slice_ = pitches(region, fields["rowPitch"], fields["slicePitch"], cl.INVALID_IMAGE_SIZE)
    fields["rowPitch"], fields["slicePitch"] = row, slice_ if len(limits) == 3 else 0
    return (slice_ if len(limits) == 3 else row * height) * depth


def create_image(
    context: Context, access: int, fields: Fields, size: int, source: Handle | None
) -> Image:
    """`fields` have been measured. The source is a buffer to lie in, or host memory to copy."""
    kind, format_ = kind_of(fields), (fields["channelOrder"], fields["channelType"])
    (width, height, depth), row = _extent_of(fields), fields["rowPitch"]
    axes = [
        fields.get(key, 0) * (key in IMAGE_KINDS[kind].axes)
        for key in ("height", "depth", "arraySize")
    ]
    parent: Handle = context
    if isinstance(source, Buffer):
        parent, description = source, (kind, width, *axes, 0, 0, 0, 0, source)
        arguments: tuple[object, ...] = access, [format_], [description], 0
    else:
        host = source or lend(np.zeros(size, np.uint8), False)
        region = depth, height, width * pixel_of(*format_).size
        if size != depth * height * region[2]:  # it is packed here, since Oclgrind ignores pitches
            rows = np.ndarray(region, np.uint8, host.host, 0, (size // depth, row, 1))
            host = lend(np.ascontiguousarray(rows), False)
        # OpenCL lets MEM_USE_HOST_PTR work on a copy, and a copy is never misaligned or read-only.
        arguments = access | cl.MEM_COPY_HOST_PTR, [format_], [(kind, width, *axes)], host
    image = Image(lib.clCreateImage, lib.clReleaseMemObject, parent, context, *arguments)
    describe(image, access, size, fields)
    if source is not None:
        require_elements(image, source.dtype if isinstance(source, Buffer) else source.host.dtype)
    return image


def describe(image: Image, flags: int, size: int, fields: Fields) -> None:
    """Gives a new handle its facts."""
    image.kind, image.flags, image.size, image.descriptor = kind_of(fields), flags, size, fields
    image.format, image.extent = (fields["channelOrder"], fields["channelType"]), _extent_of(fields)
    pixel, kind = pixel_of(*image.format), IMAGE_KINDS[image.kind]
    image.type_name, image.rank = kind.type_name, len(kind.axes)
    image.dtype, image.pixel_bytes, image.mappings = pixel.dtype, pixel.size, []
    image.shape = pixel.shape_of(image.extent[: image.rank])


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
    channel_type = suitable[0] if channel_type is None else operator.index(channel_type)
    if channel_type not in suitable:
        message = f"that channelType does not hold {pixels.dtype} values"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    planes = pixels if pixels.ndim > 2 else pixels[..., None]
    kind = cl.MEM_OBJECT_IMAGE3D if pixels.ndim == 4 else cl.MEM_OBJECT_IMAGE2D
    order = order_for(context, kind, channels, channel_type)
    fields = DEFAULTS | dict(zip(IMAGE_KINDS[kind].axes, planes.shape[-2::-1], strict=True))
    fields |= {"channelOrder": order, "channelType": channel_type}
    size = measure(context, fields | {"imageType": kind} if 0 in planes.shape else fields)
    if is_padded := channels < 4 and order == cl.RGBA:
        planes = with_four_channels(planes, channel_type)
    host = lend(np.ascontiguousarray(planes), False)
    image = create_image(context, cl.MEM_READ_WRITE, fields, size, host)
    image.shape, image.is_padded = pixels.shape, is_padded
    return image


def order_for(context: Context, kind: int, channels: int, channel_type: int) -> int:
    """The channel order for so many channels, or RGBA if the device lacks that."""
    order = _ORDERS[channels - 1]
    is_known = order == cl.RGBA or (order, channel_type) in formats_of(
        context, cl.MEM_READ_WRITE, kind
    )
    return order if is_known else cl.RGBA


def formats_of(context: Context, access: int, kind: int) -> list[tuple[int, int]]:
    if (known := context.image_formats.get((access, kind))) is None:
        count = ffi.new("cl_uint *")
        call(lib.clGetSupportedImageFormats, context, access, kind, 0, ffi.NULL, count)
        formats = ffi.new("cl_image_format[]", count[0])
        if count[0]:
            call(lib.clGetSupportedImageFormats, context, access, kind, count[0], formats, ffi.NULL)
        pairs = [(found.order, found.type) for found in formats]
        known = context.image_formats[access, kind] = [pair for pair in pairs if is_format(*pair)]
    return known


def kind_of(fields: Fields) -> int:
    if kind := fields.get("imageType"):
        return kind
    if fields.get("arraySize"):
        return cl.MEM_OBJECT_IMAGE2D_ARRAY if fields["height"] else cl.MEM_OBJECT_IMAGE1D_ARRAY
    return cl.MEM_OBJECT_IMAGE3D if fields["depth"] else cl.MEM_OBJECT_IMAGE2D


def _extent_of(fields: Fields) -> Triple:
    width, height, depth, *_ = *map(fields.__getitem__, IMAGE_KINDS[kind_of(fields)].axes), 1, 1
    return width, height, depth


@cache
def _largest_extent(kind: int, *devices: int) -> dict[str, int]:
    if not all(device_number(device, cl.DEVICE_IMAGE_SUPPORT) for device in devices):
        raise WebCLException(cl.INVALID_OPERATION, "the device does not support images")
    axes = IMAGE_KINDS[kind].axes
    return {axis: min(device_number(device, axes[axis]) for device in devices) for axis in axes}

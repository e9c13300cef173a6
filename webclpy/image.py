"""WebCLImage and its descriptor."""

import operator
from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import _host, _info
from . import constants as cl
from ._handles import MemoryHandle
from ._host import HostData
from ._native import ffi, lib
from ._regions import Triple, layout_of
from ._resource import InfoTable
from .errors import WebCLException, call
from .memory import WebCLMemoryObject, access_of, require_no_host_flag

if TYPE_CHECKING:
    from .context import WebCLContext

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


class WebCLImageDescriptor(_info.Fields):
    """An image's format and size. A plain dict with some of these keys will do as well."""

    channelOrder: int
    channelType: int
    width: int
    height: int
    depth: int
    rowPitch: int
    slicePitch: int

    def __init__(self, **fields: Any) -> None:
        super().__init__(channelOrder=cl.RGBA, channelType=cl.UNORM_INT8)
        self.update(width=0, height=0, depth=0, rowPitch=0, slicePitch=0)
        self.update(fields)


class WebCLImage(WebCLMemoryObject):
    _INFO: ClassVar[InfoTable] = {
        **WebCLMemoryObject._INFO,
        cl.IMAGE_ELEMENT_SIZE: attrgetter("_pixel_bytes"),
        cl.IMAGE_WIDTH: attrgetter("_descriptor.width"),
        cl.IMAGE_HEIGHT: attrgetter("_descriptor.height"),
        cl.IMAGE_DEPTH: attrgetter("_descriptor.depth"),
        cl.IMAGE_ROW_PITCH: attrgetter("_descriptor.rowPitch"),
        cl.IMAGE_SLICE_PITCH: attrgetter("_descriptor.slicePitch"),
        cl.IMAGE_FORMAT: lambda image: image.getInfo(),
    }

    _descriptor: WebCLImageDescriptor
    _format: tuple[int, int]
    _extent: Triple
    _pixel_bytes: int

    def getInfo(self, name: int | None = None) -> Any:
        """The property that an info key names or, without one, the image's descriptor."""
        if name is not None:
            return super().getInfo(name)
        self._live()
        return WebCLImageDescriptor(**self._descriptor)

    def _describe(self) -> str:
        return f"of {'x'.join(map(str, self._extent[: len(_LIMIT_KEYS[self._type])]))} pixels"


def supported_formats(context: "WebCLContext", flags: int, kind: int) -> list[tuple[int, int]]:
    subject = context._live(), access_of(flags), kind
    if kind not in _LIMIT_KEYS:
        message = "imageType must be MEM_OBJECT_IMAGE2D or MEM_OBJECT_IMAGE3D"
        raise WebCLException(cl.INVALID_VALUE, message)
    count = ffi.new("cl_uint *")
    call(lib.clGetSupportedImageFormats, *subject, 0, ffi.NULL, count)
    formats = ffi.new("cl_image_format[]", count[0])
    if count[0]:
        call(lib.clGetSupportedImageFormats, *subject, count[0], formats, ffi.NULL)
    return [(f.order, f.type) for f in formats if (f.order, f.type) in _PIXEL_BYTES]


def create_image(
    context: "WebCLContext", flags: int, descriptor: Mapping[str, Any], data: HostData
) -> WebCLImage:
    parent, access = context._live(), access_of(flags)
    fields = _read_descriptor(descriptor)
    image_format = fields.channelOrder, fields.channelType
    if image_format not in _PIXEL_BYTES:
        message = "channelOrder and channelType do not make an image format"
        raise WebCLException(cl.INVALID_IMAGE_FORMAT_DESCRIPTOR, message)
    kind = cl.MEM_OBJECT_IMAGE3D if fields.depth else cl.MEM_OBJECT_IMAGE2D
    extent = fields.width, fields.height, fields.depth or 1
    pixel_bytes = _PIXEL_BYTES[image_format]
    _check_extent(context, kind, extent, pixel_bytes)
    if fields.rowPitch % pixel_bytes or (data is None and (fields.rowPitch or fields.slicePitch)):
        message = (
            f"a pitch needs a hostPtr, and must be a multiple of a pixel's {pixel_bytes} bytes"
        )
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)
    row_bytes = fields.width * pixel_bytes, *extent[1:]
    layout = layout_of(row_bytes, fields.rowPitch, fields.slicePitch, cl.INVALID_IMAGE_SIZE)
    fields.rowPitch, fields.slicePitch = layout.row_pitch, layout.slice_pitch if fields.depth else 0
    size = layout.slice_pitch * extent[2]

    if data is None:
        require_no_host_flag(flags)
        data = np.zeros(size, np.uint8)
    source = _host.pointer_to(data, False, cl.INVALID_HOST_PTR)
    if len(source) < size:
        message = f"hostPtr has {len(source)} bytes, but the image needs {size}"
        raise WebCLException(cl.INVALID_HOST_PTR, message)

    # OpenCL lets MEM_USE_HOST_PTR work on a copy, and a copy is never misaligned or read-only.
    # It is packed here, since Oclgrind ignores pitches.
    strides = layout.slice_pitch, layout.row_pitch, 1
    rows = np.ndarray(row_bytes[::-1], np.uint8, ffi.buffer(source), 0, strides)
    source, description = ffi.from_buffer(np.ascontiguousarray(rows)), [kind, *extent]
    handle = MemoryHandle.create(
        lib.clCreateImage,
        parent,
        access | cl.MEM_COPY_HOST_PTR,
        [image_format],
        [description],
        source,
    )
    image = WebCLImage(context, handle, flags, size)
    image._type, image._descriptor, image._format = kind, fields, image_format
    image._extent, image._pixel_bytes = extent, pixel_bytes
    return image


def _read_descriptor(descriptor: Mapping[str, Any]) -> WebCLImageDescriptor:
    if not isinstance(descriptor, Mapping):
        raise TypeError(f"an image descriptor is a dictionary, not {type(descriptor).__name__}")
    fields = WebCLImageDescriptor()
    for key, value in descriptor.items():
        is_format = key in ("channelOrder", "channelType")
        try:
            if key in fields and value is not None:  # as in JavaScript, other keys are the user's
                fields[key] = operator.index(value)
        except TypeError:
            code = cl.INVALID_IMAGE_FORMAT_DESCRIPTOR if is_format else cl.INVALID_IMAGE_SIZE
            raise WebCLException(code, f"{key} must be an integer, not {value!r}") from None
    return fields


def _check_extent(context: "WebCLContext", kind: int, extent: Triple, pixel_bytes: int) -> None:
    if not all(context._each(cl.DEVICE_IMAGE_SUPPORT)):
        raise WebCLException(cl.INVALID_OPERATION, "the device does not support images")
    for name, size, key in zip(
        ("width", "height", "depth"), extent, _LIMIT_KEYS[kind], strict=False
    ):
        limit = min(context._each(key))
        if not 0 < size <= limit:
            raise WebCLException(cl.INVALID_IMAGE_SIZE, f"{name} must be 1 to {limit}, not {size}")
    if extent[0] * extent[1] * extent[2] * pixel_bytes > context._max_allocation:
        message = f"the image would take over {context._max_allocation} bytes, the device's limit"
        raise WebCLException(cl.INVALID_IMAGE_SIZE, message)

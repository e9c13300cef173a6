"""WebCLImage and its descriptor."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, ClassVar

from . import _arguments
from . import constants as cl
from ._arguments import dialects
from ._runtime.handles import Context, Image
from ._runtime.host import HostData
from ._runtime.resource import Dictionary, InfoTable, adopt, unwrap
from .buffer import WebCLBuffer
from .errors import WebCLException
from .memory import MEMORY_INFO, WebCLMemoryObject, access_of, initial_contents


class WebCLImageDescriptor(Dictionary):
    """An image's format and size. A plain dict with some of these keys will do as well.

    A `depth` makes it 3-D, and an `arraySize` an array of 2-D images or, without a height, of 1-D
    ones. One 1-D image needs the `imageType` MEM_OBJECT_IMAGE1D, or a `buffer` to lie in.
    """

    channelOrder: int
    channelType: int
    width: int
    height: int
    depth: int
    rowPitch: int
    slicePitch: int

    # node-webcl's names up to 0.8
    order = property(attrgetter("channelOrder"))
    data_type = property(attrgetter("channelType"))

    def __init__(self, **fields: Any) -> None:
        super().__init__(_arguments.images.DEFAULTS | fields)


class WebCLImage(WebCLMemoryObject[Image]):
    """Pixels on the device, from `queue.uploadImage(pixels)` or `context.createImage`."""

    _INFO: ClassVar[InfoTable] = {
        **MEMORY_INFO,
        cl.IMAGE_ELEMENT_SIZE: attrgetter("_handle.pixel_bytes"),
        cl.IMAGE_WIDTH: lambda image: image.getInfo().width,
        cl.IMAGE_HEIGHT: lambda image: image.getInfo().height,
        cl.IMAGE_DEPTH: lambda image: image.getInfo().depth,
        cl.IMAGE_ARRAY_SIZE: lambda image: image.getInfo().get("arraySize", 0),
        cl.IMAGE_ROW_PITCH: lambda image: image.getInfo().rowPitch,
        cl.IMAGE_SLICE_PITCH: lambda image: image.getInfo().slicePitch,
        cl.IMAGE_FORMAT: lambda image: image.getInfo(),
        cl.IMAGE_BUFFER: attrgetter("_parent"),
        cl.IMAGE_NUM_MIP_LEVELS: lambda image: 0,  # as OpenCL demands
        cl.IMAGE_NUM_SAMPLES: lambda image: 0,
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
        return f"of {'x'.join(map(str, handle.extent[: handle.rank]))} pixels"


def supported_formats(context: Context, flags: int, kind: int) -> list[WebCLImageDescriptor]:
    access = access_of(flags)
    if not isinstance(kind, int) or kind not in _arguments.formats.IMAGE_KINDS:
        raise WebCLException(cl.INVALID_VALUE, "imageType must be a MEM_OBJECT_IMAGE constant")
    formats = _arguments.images.formats_of(context, access, kind)
    return [WebCLImageDescriptor(channelOrder=order, channelType=type_) for order, type_ in formats]


def create_image(
    owner: object,
    context: Context,
    flags: int,
    descriptor: Mapping[str, Any],
    data: HostData | None,
) -> WebCLImage:
    access, images = access_of(flags), _arguments.images
    if not isinstance(descriptor, (dict, Mapping)):
        raise TypeError(f"an image descriptor is a dictionary, not {type(descriptor).__name__}")
    given = dialects.descriptor(descriptor)
    if (buffer := given.pop("buffer", None)) is not None:
        given.setdefault("imageType", cl.MEM_OBJECT_IMAGE1D_BUFFER)
    fields = images.read_descriptor(given)
    has_pitch = fields["rowPitch"] or fields["slicePitch"]
    size = images.measure(context, fields)
    if has_pitch and data is None:
        raise WebCLException(cl.INVALID_IMAGE_SIZE, "a pitch needs a hostPtr")
    source = initial_contents(flags, data, size)
    if buffer is not None or images.kind_of(fields) == cl.MEM_OBJECT_IMAGE1D_BUFFER:
        source = memory = unwrap(buffer, WebCLBuffer, context)
        is_fit = images.kind_of(fields) == cl.MEM_OBJECT_IMAGE1D_BUFFER and size <= memory.size
        if data is not None or not is_fit or memory.is_frozen or memory.whole is not memory:
            message = (
                f"only a 1-D image, with no hostPtr, may lie in a whole buffer of {size} bytes"
            )
            raise WebCLException(cl.INVALID_IMAGE_DESCRIPTOR, message)
    image = images.create_image(context, access, fields, size, source)
    image.flags = flags
    return WebCLImage(owner, image, buffer)

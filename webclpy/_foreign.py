"""`fromHandle`: other libraries' OpenCL objects as WebCL's."""

import math
import operator
import struct
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar

from . import constants as cl
from ._arguments.formats import IMAGE_KINDS
from ._arguments.images import DEFAULTS, describe, measure
from ._runtime._native import Command, Held, lib
from ._runtime.calls import device_number, number, query, signed, sizes
from ._runtime.handles import (
    Buffer,
    Context,
    Image,
    describe_context,
    describe_queue,
    queue_class_of,
)
from ._runtime.host import Shape, shape_and_dtype
from ._runtime.loader import system_platforms
from ._runtime.resource import Resource, handle_of, invalid_code, published
from .buffer import WebCLBuffer
from .context import WebCLContext
from .device import WebCLDevice
from .errors import WebCLException
from .event import WebCLEvent, fill
from .image import WebCLImage
from .platform import WebCLPlatform, devices_of, platform_groups
from .queue import WebCLCommandQueue

R = TypeVar("R", bound=Resource[Any])

_ACCESS_BITS = cl.MEM_READ_WRITE | cl.MEM_READ_ONLY | cl.MEM_WRITE_ONLY
_AXIS_KEYS = {
    "width": cl.IMAGE_WIDTH,
    "height": cl.IMAGE_HEIGHT,
    "depth": cl.IMAGE_DEPTH,
    "arraySize": cl.IMAGE_ARRAY_SIZE,
}

_adopting = threading.RLock()


def _adopt(kind: type[R], wrap: Callable[[int], R], handle: Any) -> R:
    """The object that wraps a handle already, or else a new one from `wrap`."""
    if isinstance(handle, bool) or not hasattr(handle, "__index__"):
        raise TypeError(f"a handle is an int, such as PyOpenCL's `int_ptr`, not {handle!r}")
    if not 0 < (id_ := operator.index(handle)) < 1 << 8 * struct.calcsize("P"):
        raise WebCLException(invalid_code(kind), f"{id_} is no handle")
    with Held(_adopting):
        system_platforms()  # this opens the loader
        found = _wrapper_of(id_) or wrap(id_)
        if not isinstance(found, kind):
            raise WebCLException(invalid_code(kind), f"that is the handle of {found!r}")
        found.handle  # noqa: B018  # this publishes it
        return found


def _wrapper_of(id_: int) -> Any:
    found = published[id_]() if id_ in published else None
    handle = found and handle_of(found)
    return found if handle and (handle.id == id_ or found.handle == id_) else None  # type: ignore[union-attr]


def _context(id_: int) -> WebCLContext:
    try:
        ids = sizes(query(lib.clGetContextInfo, id_, cl.CONTEXT_DEVICES))
    except WebCLException as error:  # Intel's runtime forgets a context that only its queues hold
        message = "the driver does not know the context; keep a reference to the other library's"
        raise WebCLException(error.code, message) from None
    handle = describe_context(Context(lib.clRetainContext, lib.clReleaseContext, None, id_), ids)
    return WebCLContext([*map(_device, ids)], handle)


@cache
def _device(id_: int) -> WebCLDevice:
    """It may be a sub-device, or of a driver that only the other library's loader lists."""
    platform_id = device_number(id_, cl.DEVICE_PLATFORM)
    listed = (p for group in platform_groups() for p in group if p.handle == platform_id)
    platform = next(listed, None) or _unlisted_platform(platform_id)
    known = (device for device in devices_of(platform) if device.handle == id_)
    return next(known, None) or WebCLDevice(platform, id_)


@cache
def _unlisted_platform(id_: int) -> WebCLPlatform:
    return WebCLPlatform(id_, [])


def _owner(function: Any, id_: int, key: int) -> tuple[WebCLContext, Any]:
    context = _adopt(WebCLContext, _context, number(query(function, id_, key)))
    return context, handle_of(context)


def _queue(id_: int) -> WebCLCommandQueue:
    context, parent = _owner(lib.clGetCommandQueueInfo, id_, cl.QUEUE_CONTEXT)
    device = number(query(lib.clGetCommandQueueInfo, id_, cl.QUEUE_DEVICE))
    properties = number(query(lib.clGetCommandQueueInfo, id_, cl.QUEUE_PROPERTIES))
    queue = queue_class_of(parent)(lib.clRetainCommandQueue, lib.clReleaseCommandQueue, parent, id_)
    describe_queue(queue, device, properties)
    return WebCLCommandQueue(context, queue, _device(device), properties)


def _typed_buffer(handle: int, dtype: Any, shape: Shape | None) -> WebCLBuffer:
    if dtype is None and shape is not None:
        raise TypeError("a shape needs a dtype")
    buffer = _adopt(WebCLBuffer, partial(_buffer, dtype=dtype, shape=shape), handle)
    if dtype is not None:
        extents, element = shape_and_dtype(() if shape is None else shape, dtype)
        if (
            buffer.dtype is None
            or buffer.dtype != element
            or (shape is not None and buffer.shape != extents)
        ):
            message = f"that handle is wrapped as {buffer!r}; release that to give it another type"
            raise WebCLException(cl.INVALID_VALUE, message)
    return buffer


def _buffer(id_: int, dtype: Any = None, shape: Shape | None = None) -> WebCLBuffer:
    ask = partial(_memory_number, id_)
    if ask(cl.MEM_TYPE) != cl.MEM_OBJECT_BUFFER:
        raise WebCLException(cl.INVALID_MEM_OBJECT, "that handle is not a buffer's")
    context, parent = _owner(lib.clGetMemObjectInfo, id_, cl.MEM_CONTEXT)
    whole = None
    if whole_id := ask(cl.MEM_ASSOCIATED_MEMOBJECT):
        parent = handle_of(whole := _adopt(WebCLBuffer, _buffer, whole_id))
    buffer = Buffer(lib.clRetainMemObject, lib.clReleaseMemObject, parent, id_)
    buffer.size, buffer.offset, buffer.mappings = ask(cl.MEM_SIZE), ask(cl.MEM_OFFSET), []
    buffer.flags = ask(cl.MEM_FLAGS) & _ACCESS_BITS or cl.MEM_READ_WRITE
    if whole:
        buffer.share_memory_of(parent)
    if dtype is not None:
        row, element = shape_and_dtype((), dtype)
        count = buffer.size // (math.prod(row) * element.itemsize or 1)
        buffer.shape, buffer.dtype = shape_and_dtype(count if shape is None else shape, dtype)
        size = math.prod(buffer.shape) * element.itemsize
        if size > buffer.size or (shape is None and size < buffer.size):
            message = f"a buffer of {buffer.size} bytes is not {element}{buffer.shape}"
            raise WebCLException(cl.INVALID_VALUE, message)
        buffer.size = size
    return WebCLBuffer(context, buffer, whole)


def _image(id_: int) -> WebCLImage:
    ask = partial(_memory_number, id_)
    if (kind := ask(cl.MEM_TYPE)) not in IMAGE_KINDS:
        raise WebCLException(cl.INVALID_MEM_OBJECT, "that handle is not an image's")
    order, type_ = struct.unpack("II", query(lib.clGetImageInfo, id_, cl.IMAGE_FORMAT))
    fields = DEFAULTS | {"channelOrder": order, "channelType": type_, "imageType": kind}
    for axis in IMAGE_KINDS[kind].axes:
        fields[axis] = number(query(lib.clGetImageInfo, id_, _AXIS_KEYS[axis]))
    context, parent = _owner(lib.clGetMemObjectInfo, id_, cl.MEM_CONTEXT)
    image = Image(lib.clRetainMemObject, lib.clReleaseMemObject, parent, id_)
    flags = ask(cl.MEM_FLAGS) & _ACCESS_BITS or cl.MEM_READ_WRITE
    describe(image, flags, measure(parent, fields), fields)
    return WebCLImage(context, image)


def _memory_number(id_: int, key: int) -> int:
    return number(query(lib.clGetMemObjectInfo, id_, key))


def _event(id_: int) -> WebCLEvent:
    ask = partial(query, lib.clGetEventInfo, id_)
    context, parent = _owner(lib.clGetEventInfo, id_, cl.EVENT_CONTEXT)
    queue_id = number(ask(cl.EVENT_COMMAND_QUEUE))
    if queue_id and signed(ask(cl.EVENT_COMMAND_EXECUTION_STATUS)) > cl.COMPLETE:
        queue = _adopt(WebCLCommandQueue, _queue, queue_id)
        command = Command(parent, id_, handle_of(queue))
    else:  # a user event, or one whose queue may be gone
        queue, command = _wrapper_of(queue_id), Command(parent, id_)
    fill(event := WebCLEvent(), command, number(ask(cl.EVENT_COMMAND_TYPE)), queue, context)
    return event


ADOPTERS: dict[str, Callable[..., object]] = {
    "context": partial(_adopt, WebCLContext, _context),
    "queue": partial(_adopt, WebCLCommandQueue, _queue),
    "buffer": _typed_buffer,
    "image": partial(_adopt, WebCLImage, _image),
    "event": partial(_adopt, WebCLEvent, _event),
}

"""`upload` and `download`: arrays of any layout, to and from typed memory."""

import math
import operator
from typing import Any, SupportsIndex

import numpy as np

from .. import _arguments
from .. import constants as cl
from .._runtime._native import Handle, Queue, lend, lib
from .._runtime.handles import Buffer, Context, Image, Memory, buffer_size, create_buffer
from .._runtime.host import (
    ALIGNMENT,
    Array,
    HostData,
    Shape,
    as_array,
    scratch_array,
    shape_and_dtype,
)
from ..errors import WebCLException
from .dtypes import require_elements

_BYTE = np.dtype(np.uint8)
_BARRIER = lib.AFTER_EARLIER | lib.BEFORE_LATER


def settled(queue: Queue, data: Any) -> Array:
    """`data` as an array, once the queue's earlier commands no longer write to it."""
    try:
        array = as_array(data)
    except TypeError:
        if not hasattr(data, "__array__"):
            raise
        array = as_array(np.asarray(data))
    queue.drain(lend(array, False))
    return array


def packed(array: Array) -> Handle:
    return lend(array if array.flags.c_contiguous else np.ascontiguousarray(array), False)


def new_buffer_of(
    context: Context, size: int, contents: Array | None, is_set: bool = True
) -> Buffer:
    """A buffer of zeros or of an array's bytes. An empty one has spare room, as OpenCL demands."""
    if size:
        buffer_size(context, size)
    source = packed(contents) if size and contents is not None else None
    buffer = create_buffer(context, cl.MEM_READ_WRITE, size or ALIGNMENT, source, is_set)
    buffer.flags, buffer.size = cl.MEM_READ_WRITE, size
    return buffer


def typed_buffer(context: Context, shape: Shape, dtype: Any, is_set: bool) -> Buffer:
    extents, element = shape_and_dtype(shape, dtype)
    buffer = new_buffer_of(context, math.prod(extents) * element.itemsize, None, is_set)
    buffer.dtype, buffer.shape = element, extents
    return buffer


def write(queue: Queue, memory: Memory, array: Array, offset: SupportsIndex) -> None:
    start = _start_of(memory, array, offset)
    if isinstance(memory, Image) and memory.is_padded:
        array = _arguments.formats.with_four_channels(
            _retyped(array, _planes(memory), memory.dtype), memory.format[1]
        )
    _copy(queue, memory, start, packed(array), False)


def read(queue: Queue, memory: Memory, out: HostData | None, offset: SupportsIndex) -> HostData:
    """Returns `out`, or else a new array of all that follows the offset."""
    if out is None:
        dtype, shape = _BYTE if memory.dtype is None else memory.dtype, memory.shape
        if operator.index(offset) or shape is None:
            count = memory.size // dtype.itemsize
            shape = (min(max(count - operator.index(offset), 0), count),)
        out = target = scratch_array(shape, dtype)
    elif isinstance(out, (type, np.dtype)):
        raise TypeError("`out` is an array, such as numpy.empty(shape, dtype), and not a dtype")
    elif not (target := as_array(out)).flags.writeable:
        raise WebCLException(cl.INVALID_VALUE, "`out` is read-only")

    start = _start_of(memory, target, offset)
    if isinstance(memory, Image) and memory.is_padded:
        *axes, channels = _planes(memory)
        landing = scratch_array((*axes, 4), memory.dtype)
        _copy(queue, memory, start, lend(landing, True), True)
        target[...] = _retyped(landing[..., :channels], target.shape, target.dtype)
    elif target.flags.c_contiguous:
        _copy(queue, memory, start, lend(target, True), True)
    else:
        landing = scratch_array(target.shape, target.dtype)
        _copy(queue, memory, start, lend(landing, True), True)
        target[...] = landing
    return out


def _start_of(memory: Memory, array: Array, offset: SupportsIndex) -> int:
    """Checks an array against the memory, and gives the byte at which it goes."""
    if array.dtype is not memory.dtype:
        require_elements(memory, array.dtype)
    start = (
        operator.index(offset) * (array.dtype if memory.dtype is None else memory.dtype).itemsize
    )
    if isinstance(memory, Image):
        is_whole = array.nbytes == math.prod(memory.shape) * memory.dtype.itemsize
        fits = is_whole and not start and (array.ndim == 1 or array.shape[:2] == memory.shape[:2])
    else:
        fits = 0 <= start <= memory.size - array.nbytes
    if not fits:
        room = f"{memory.size} bytes" if memory.dtype is None else f"{memory.dtype}{memory.shape}"
        message = f"{array.dtype}{array.shape} at offset {offset} does not fit the device's {room}"
        raise WebCLException(cl.INVALID_VALUE, message)
    return start


def _copy(queue: Queue, memory: Memory, start: int, host: Handle, reads: bool) -> None:
    """Waits for the queue's earlier commands, and copies all of `host`."""
    if not host.size:
        return
    address = memory.address if isinstance(memory, Buffer) and memory.is_direct else 0
    if address and queue.copy_in_turn(host.id, address + start, host.size, reads):
        return
    if not queue.is_in_order:
        queue.enqueue(lib.clEnqueueBarrierWithWaitList, (), None, _BARRIER)
    if isinstance(memory, Image):
        enqueue = lib.clEnqueueReadImage if reads else lib.clEnqueueWriteImage
        queue.enqueue(enqueue, (memory, (0, 0, 0), memory.extent, 0, 0, host)).wait()
    else:
        enqueue = lib.clEnqueueReadBuffer if reads else lib.clEnqueueWriteBuffer
        queue.enqueue(enqueue, (memory, start, host.size, host)).wait()


def _planes(image: Image) -> tuple[int, ...]:
    """An uploaded image's shape, with an axis for the channels even if there is only one."""
    return image.shape if len(image.shape) > 2 else (*image.shape, 1)


def _retyped(array: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The same bytes, with another shape and dtype."""
    if array.shape == shape and array.dtype == dtype:
        return array
    return np.ascontiguousarray(array).reshape(-1).view(dtype).reshape(shape)

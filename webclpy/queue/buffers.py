"""Commands that move buffers' bytes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import _backlog, _host, _native, _waiting
from .. import constants as cl
from .._handles import EventHandle, Handle, MemoryHandle
from .._host import Array, HostData
from .._native import lib
from .._regions import Triple, layout_of, require_apart, triple
from ..buffer import WebCLBuffer, create_buffer
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent
from .base import QueueBase

_READ, _WRITE = lib.clEnqueueReadBuffer, lib.clEnqueueWriteBuffer


class BufferCommands(QueueBase):
    def upload(self, array: HostData) -> WebCLBuffer:
        """A new buffer with a copy of `array`, whose dtype and shape it remembers."""
        source = _host.as_array(array)
        contents = np.ascontiguousarray(source) if source.nbytes else None
        # OpenCL has no empty buffers.
        size = source.nbytes or _host.ALIGNMENT
        buffer = create_buffer(
            self._context, self._live().parent, cl.MEM_READ_WRITE, size, contents
        )
        buffer._size = source.nbytes
        if not _host.is_raw(array):
            buffer.dtype, buffer.shape = source.dtype, source.shape
        return buffer

    def download(self, buffer: WebCLBuffer, out: HostData = None) -> Any:
        """Waits for earlier commands, and returns the buffer's contents in `out` or a new array.

        The new array has the dtype and shape that were uploaded, or else is of bytes.
        """
        self._handle_of(buffer, WebCLBuffer)
        if out is None:
            shape = buffer._size if buffer.shape is None else buffer.shape
            out = _host.alignedArray(shape, np.uint8 if buffer.dtype is None else buffer.dtype)
        target = _host.as_array(out)
        has_other_type = (
            buffer.dtype is not None and target.dtype != buffer.dtype and not _host.is_raw(out)
        )
        if target.nbytes != buffer._size or has_other_type or not target.flags.writeable:
            found = f"{'' if target.flags.writeable else 'read-only '}{target.dtype}{target.shape}"
            raise WebCLException(cl.INVALID_VALUE, f"`out` is {found}, which cannot take {buffer}")
        if target.nbytes:
            landing: Array = (
                target if target.flags.c_contiguous else np.empty(target.shape, target.dtype)
            )
            self._fence()
            self.enqueueReadBuffer(buffer, True, 0, buffer._size, landing)
            if landing is not target:
                target[...] = landing
        return out

    def enqueueReadBuffer(
        self,
        buffer: WebCLBuffer,
        blockingRead: bool,
        bufferOffset: int,
        numBytes: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        self._transfer(
            _READ, buffer, blockingRead, bufferOffset, numBytes, hostPtr, eventWaitList, event
        )

    def enqueueWriteBuffer(
        self,
        buffer: WebCLBuffer,
        blockingWrite: bool,
        bufferOffset: int,
        numBytes: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        self._transfer(
            _WRITE, buffer, blockingWrite, bufferOffset, numBytes, hostPtr, eventWaitList, event
        )

    def enqueueCopyBuffer(
        self,
        srcBuffer: WebCLBuffer,
        dstBuffer: WebCLBuffer,
        srcOffset: int,
        dstOffset: int,
        numBytes: int,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handles = self._handle_of(srcBuffer, WebCLBuffer), self._target_handle(dstBuffer)
        source, size = srcBuffer._range(srcOffset, numBytes)
        target, _ = dstBuffer._range(dstOffset, numBytes)
        if (srcBuffer._parent or srcBuffer) is (dstBuffer._parent or dstBuffer):
            require_apart([srcBuffer._offset + source], [dstBuffer._offset + target], [size])
        self._submit(
            lib.clEnqueueCopyBuffer, (*handles, source, target, size), eventWaitList, event
        )

    def enqueueFillBuffer(
        self,
        buffer: WebCLBuffer,
        pattern: HostData,
        bufferOffset: int,
        numBytes: int,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Repeats `pattern`, a typed value of 1, 2, 4 ... or 128 bytes, over a range."""
        handle, data = self._target_handle(buffer), _host.as_array(pattern).tobytes()
        offset, size = buffer._range(bufferOffset, numBytes)
        if len(data) not in (1, 2, 4, 8, 16, 32, 64, 128) or (offset | size) % len(data):
            raise WebCLException(
                cl.INVALID_VALUE,
                f"the pattern has {len(data)} bytes, but must have a power of two up to 128 "
                "that divides bufferOffset and numBytes",
            )
        if handle.storage is not None and _host.address_of(handle.storage) % len(data):
            message = "the buffer's host array is not aligned for the pattern"
            raise WebCLException(cl.INVALID_VALUE, message)  # CPU drivers would fault
        self._submit(
            lib.clEnqueueFillBuffer, (handle, data, len(data), offset, size), eventWaitList, event
        )

    def enqueueReadBufferRect(
        self,
        buffer: WebCLBuffer,
        blockingRead: bool,
        bufferOrigin: Sequence[int],
        hostOrigin: Sequence[int],
        region: Sequence[int],
        bufferRowPitch: int,
        bufferSlicePitch: int,
        hostRowPitch: int,
        hostSlicePitch: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Origins and the region are (bytes, rows, slices). A pitch of 0 means tightly packed."""
        handle = self._handle_of(buffer, WebCLBuffer)
        near = buffer._size, bufferOrigin, bufferRowPitch, bufferSlicePitch
        *rect, host = _host_rect(
            region, near, hostPtr, True, hostOrigin, hostRowPitch, hostSlicePitch
        )
        self._submit(
            lib.clEnqueueReadBufferRect,
            (handle, *rect, host),
            eventWaitList,
            event,
            blockingRead,
            host,
        )

    def enqueueWriteBufferRect(
        self,
        buffer: WebCLBuffer,
        blockingWrite: bool,
        bufferOrigin: Sequence[int],
        hostOrigin: Sequence[int],
        region: Sequence[int],
        bufferRowPitch: int,
        bufferSlicePitch: int,
        hostRowPitch: int,
        hostSlicePitch: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handle = self._target_handle(buffer)
        near = buffer._size, bufferOrigin, bufferRowPitch, bufferSlicePitch
        *rect, host = _host_rect(
            region, near, hostPtr, False, hostOrigin, hostRowPitch, hostSlicePitch
        )
        self._submit(
            lib.clEnqueueWriteBufferRect,
            (handle, *rect, host),
            eventWaitList,
            event,
            blockingWrite,
            host,
        )

    def enqueueCopyBufferRect(
        self,
        srcBuffer: WebCLBuffer,
        dstBuffer: WebCLBuffer,
        srcOrigin: Sequence[int],
        dstOrigin: Sequence[int],
        region: Sequence[int],
        srcRowPitch: int,
        srcSlicePitch: int,
        dstRowPitch: int,
        dstSlicePitch: int,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handles: list[Handle] = [
            self._handle_of(srcBuffer, WebCLBuffer),
            self._target_handle(dstBuffer),
        ]
        rect = _rect(
            region,
            (srcBuffer._size, srcOrigin, srcRowPitch, srcSlicePitch),
            (dstBuffer._size, dstOrigin, dstRowPitch, dstSlicePitch),
        )
        for side, buffer in enumerate([srcBuffer, dstBuffer]):
            handles[side], offset = self._whole(buffer, handles[side])
            rect[side] = offset + rect[side][0], *rect[side][1:]
        self._submit(lib.clEnqueueCopyBufferRect, (*handles, *rect), eventWaitList, event)

    def _whole(self, buffer: WebCLBuffer, handle: Handle) -> tuple[Handle, int]:
        """PoCL 3.1 and rusticl mistake a sub-buffer in some copies, so they get its parent."""
        is_avoided = buffer._parent and (self._device._is_pocl_cpu or self._device._is_rusticl)
        return (handle.parent, buffer._offset) if is_avoided else (handle, 0)

    def _target_handle(self, buffer: WebCLBuffer) -> MemoryHandle:
        handle = self._handle_of(buffer, WebCLBuffer)
        if buffer._frozen:
            raise WebCLException(cl.INVALID_OPERATION, f"{buffer} uses a read-only host array")
        return handle

    def _transfer(
        self,
        enqueue: Callable[..., int],
        buffer: WebCLBuffer,
        blocking: bool,
        offset: int,
        size: int,
        data: HostData,
        waits: WaitList,
        event: WebCLEvent | None,
    ) -> None:
        reads, queue = enqueue is _READ, self._handle
        key = self._transfer_keys[reads]
        if blocking and waits is None and event is None and type(data) is ndarray and queue:
            try:
                result = _native.transfer(queue, buffer, key, reads, offset, size, data)
                if result > 0:
                    _waiting.block_on(EventHandle(result), self._context._patience)
            except BaseException:
                queue.hold_until_idle(data)
                raise
            if result >= 0:  # a failure has enqueued nothing, and the long way explains it
                if _backlog.lines:
                    _backlog.sweep()
                return

        fits = getattr(buffer, "_fits", {})  # taken first: a release meanwhile replaces it
        handle = self._handle_of(buffer, WebCLBuffer) if reads else self._target_handle(buffer)
        fits[key] = handle, buffer._size
        offset, size = buffer._range(offset, size)
        host = element_pointer(data, reads, size)
        if size > len(host):
            message = f"numBytes is {size}, but hostPtr has only {len(host)} bytes"
            raise WebCLException(cl.INVALID_VALUE, message)
        self._submit(enqueue, (handle, offset, size, host), waits, event, blocking, host)


# A size in bytes, an origin, a row pitch and a slice pitch.
_Side = tuple[int, Sequence[int], int, int]


def _rect(region: Sequence[int], *sides: _Side) -> list[Any]:
    """Checks both ends of a rectangular copy, and returns OpenCL's arguments for it."""
    extent = triple(region, "the region", 1)
    origins: list[Triple] = []
    pitches: list[int] = []
    for size, origin, row_pitch, slice_pitch in sides:
        origins.append(triple(origin, "an origin", 0))
        layout = layout_of(extent, row_pitch, slice_pitch)
        layout.require_inside(size, origins[-1])
        pitches += layout[:2]
    return [*origins, extent, *pitches]


def _host_rect(
    region: Sequence[int],
    buffer_side: _Side,
    data: HostData,
    writable: bool,
    origin: Sequence[int],
    row_pitch: int,
    slice_pitch: int,
) -> list[Any]:
    host = element_pointer(data, writable, row_pitch, slice_pitch)
    return [*_rect(region, buffer_side, (len(host), origin, row_pitch, slice_pitch)), host]


def element_pointer(data: HostData, writable: bool, *lengths: int) -> Any:
    """The pointer to a host array, whose elements must divide these lengths in bytes."""
    array = _host.as_array(data)
    for length in lengths:
        if length % (array.itemsize or 1):
            raise WebCLException(
                cl.INVALID_VALUE, f"{length} bytes are not whole {array.dtype} elements"
            )
    return _host.pointer_to(array, writable)

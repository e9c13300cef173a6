"""Commands that move buffers' bytes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _backlog, _host, _native
from .. import constants as cl
from .._handles import Handle, MemoryHandle
from .._host import Array, HostData
from .._native import lib
from .._orders import AWAITED, TRACKED
from .._regions import require_apart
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
            buffer._dtype, buffer._shape = source.dtype, source.shape
        return buffer

    def download(self, buffer: WebCLBuffer, out: HostData = None) -> Any:
        """Waits for earlier commands, and returns the buffer's contents in `out` or a new array.

        The new array has the dtype and shape that were uploaded, or else is of bytes.
        """
        self._handle_of(buffer, WebCLBuffer)
        if out is None:
            shape = buffer._size if buffer.shape is None else buffer.shape
            out = _host.alignedArray(shape, np.uint8 if buffer.dtype is None else buffer.dtype)
        elif isinstance(out, (type, np.dtype)):
            raise TypeError("`out` is an array, such as numpy.empty(shape, dtype), and not a dtype")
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
        """Copies bytes to the start of `hostPtr`, which holds them once the command is over."""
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
        """Copies bytes of any dtype from `hostPtr`, which must not change until that is over."""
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
        """Offsets are in bytes. The two ranges must not overlap."""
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
        if type(pattern) in (int, float):
            raise TypeError(f"the pattern must be a typed value, such as numpy.float32({pattern})")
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

    def _whole(self, buffer: WebCLBuffer, handle: Handle) -> tuple[Handle, int]:
        """The handle to name in a rectangular or image copy, and where the buffer starts in it."""
        is_avoided = buffer._parent and self._device._quirks.mistakes_sub_buffers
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
        if waits is None and event is None and queue:
            order = AWAITED if blocking else TRACKED
            try:
                result = _native.transfer(queue, buffer, key, reads, offset, size, data, order)
                if result > 0:
                    self._follow(enqueue, result, None, blocking, data)
            except BaseException:
                queue.hold_until_idle(data)
                raise
            if result >= 0:  # a failure has enqueued nothing, and the long way explains it
                if _backlog.lines and blocking:
                    _backlog.sweep()
                return

        fits = getattr(buffer, "_fits", {})  # taken first: a release meanwhile replaces it
        handle = self._handle_of(buffer, WebCLBuffer) if reads else self._target_handle(buffer)
        fits[key] = handle, buffer._size
        offset, size = buffer._range(offset, size)
        host = _host.element_pointer(data, reads, size)
        if size > len(host):
            message = f"numBytes is {size}, but hostPtr has only {len(host)} bytes"
            raise WebCLException(cl.INVALID_VALUE, message)
        self._submit(enqueue, (handle, offset, size, host), waits, event, blocking, host)

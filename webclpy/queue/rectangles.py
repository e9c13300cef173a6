"""Commands that move rectangles of bytes."""

from collections.abc import Sequence

from .._host import HostData, element_pointer
from .._native import lib
from .._regions import rectangle
from ..buffer import WebCLBuffer
from ..event import WaitList, WebCLEvent
from .buffers import BufferCommands


class RectangleCommands(BufferCommands):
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
        host = element_pointer(hostPtr, True, hostRowPitch, hostSlicePitch)
        near = buffer._size, tuple(bufferOrigin), bufferRowPitch, bufferSlicePitch
        far = len(host), tuple(hostOrigin), hostRowPitch, hostSlicePitch
        arguments = handle, *rectangle(tuple(region), near, far), host
        self._submit(
            lib.clEnqueueReadBufferRect, arguments, eventWaitList, event, blockingRead, host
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
        """The reverse of `enqueueReadBufferRect`."""
        handle = self._target_handle(buffer)
        host = element_pointer(hostPtr, False, hostRowPitch, hostSlicePitch)
        near = buffer._size, tuple(bufferOrigin), bufferRowPitch, bufferSlicePitch
        far = len(host), tuple(hostOrigin), hostRowPitch, hostSlicePitch
        arguments = handle, *rectangle(tuple(region), near, far), host
        self._submit(
            lib.clEnqueueWriteBufferRect, arguments, eventWaitList, event, blockingWrite, host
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
        """Like `enqueueReadBufferRect`, from one buffer to another."""
        source, source_start = self._whole(srcBuffer, self._handle_of(srcBuffer, WebCLBuffer))
        target, target_start = self._whole(dstBuffer, self._target_handle(dstBuffer))
        near = srcBuffer._size, tuple(srcOrigin), srcRowPitch, srcSlicePitch
        far = dstBuffer._size, tuple(dstOrigin), dstRowPitch, dstSlicePitch
        arguments = source, target, *rectangle(tuple(region), near, far, source_start, target_start)
        self._submit(lib.clEnqueueCopyBufferRect, arguments, eventWaitList, event)

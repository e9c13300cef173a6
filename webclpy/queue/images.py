"""Commands that move images' pixels. Origins and regions have 2 or 3 entries, in pixels."""

import math
from collections.abc import Sequence
from typing import Any

from .. import constants as cl
from .._handles import Handle
from .._host import HostData
from .._native import lib
from .._regions import Triple, layout_of, require_apart, triple
from ..buffer import WebCLBuffer
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent
from ..image import WebCLImage
from .buffers import BufferCommands, element_pointer


class ImageCommands(BufferCommands):
    def enqueueReadImage(
        self,
        image: WebCLImage,
        blockingRead: bool,
        origin: Sequence[int],
        region: Sequence[int],
        hostRowPitch: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handle = self._handle_of(image, WebCLImage)
        *box, host = _host_box(image, origin, region, hostRowPitch, hostPtr, True)
        self._submit(
            lib.clEnqueueReadImage, (handle, *box, host), eventWaitList, event, blockingRead, host
        )

    def enqueueWriteImage(
        self,
        image: WebCLImage,
        blockingWrite: bool,
        origin: Sequence[int],
        region: Sequence[int],
        hostRowPitch: int,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handle = self._handle_of(image, WebCLImage)
        *box, host = _host_box(image, origin, region, hostRowPitch, hostPtr, False)
        self._submit(
            lib.clEnqueueWriteImage, (handle, *box, host), eventWaitList, event, blockingWrite, host
        )

    def enqueueCopyImage(
        self,
        srcImage: WebCLImage,
        dstImage: WebCLImage,
        srcOrigin: Sequence[int],
        dstOrigin: Sequence[int],
        region: Sequence[int],
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        handles = self._handle_of(srcImage, WebCLImage), self._handle_of(dstImage, WebCLImage)
        if srcImage._format != dstImage._format:
            raise WebCLException(cl.IMAGE_FORMAT_MISMATCH, "the two images differ in format")
        if srcImage is dstImage:
            corners = [triple(origin, "an origin", 0, 2) for origin in (srcOrigin, dstOrigin)]
            require_apart(corners[0], corners[1], triple(region, "the region", 1, 2))
        source, extent = _box(srcImage, srcOrigin, region)
        target, _ = _box(dstImage, dstOrigin, region)
        self._submit(
            lib.clEnqueueCopyImage, (*handles, source, target, extent), eventWaitList, event
        )

    def enqueueCopyImageToBuffer(
        self,
        srcImage: WebCLImage,
        dstBuffer: WebCLBuffer,
        srcOrigin: Sequence[int],
        srcRegion: Sequence[int],
        dstOffset: int,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        image, buffer = self._handle_of(srcImage, WebCLImage), self._target_handle(dstBuffer)
        origin, extent = _box(srcImage, srcOrigin, srcRegion)
        whole, offset = self._pixels_in(dstBuffer, buffer, dstOffset, srcImage, extent)
        self._submit(
            lib.clEnqueueCopyImageToBuffer,
            (image, whole, origin, extent, offset),
            eventWaitList,
            event,
        )

    def enqueueCopyBufferToImage(
        self,
        srcBuffer: WebCLBuffer,
        dstImage: WebCLImage,
        srcOffset: int,
        dstOrigin: Sequence[int],
        dstRegion: Sequence[int],
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        buffer, image = (
            self._handle_of(srcBuffer, WebCLBuffer),
            self._handle_of(dstImage, WebCLImage),
        )
        origin, extent = _box(dstImage, dstOrigin, dstRegion)
        whole, offset = self._pixels_in(srcBuffer, buffer, srcOffset, dstImage, extent)
        self._submit(
            lib.clEnqueueCopyBufferToImage,
            (whole, image, offset, origin, extent),
            eventWaitList,
            event,
        )

    def _pixels_in(
        self, buffer: WebCLBuffer, handle: Handle, offset: int, image: WebCLImage, extent: Triple
    ) -> tuple[Handle, int]:
        """Checks the buffer's side of a copy, and says where the driver finds it."""
        offset, _ = buffer._range(offset, math.prod(extent) * image._pixel_bytes)
        whole, start = self._whole(buffer, handle)
        return whole, start + offset


def _box(image: WebCLImage, origin: Sequence[int], region: Sequence[int]) -> tuple[Triple, Triple]:
    start, extent = triple(origin, "an origin", 0, 2), triple(region, "the region", 1, 2)
    if any(a + b > limit for a, b, limit in zip(start, extent, image._extent, strict=True)):
        raise WebCLException(
            cl.INVALID_VALUE, f"the region {extent} at {start} is not inside {image}"
        )
    return start, extent


def _host_box(
    image: WebCLImage,
    origin: Sequence[int],
    region: Sequence[int],
    row_pitch: int,
    data: HostData,
    writable: bool,
) -> list[Any]:
    """Checks a transfer between an image and the host, and returns OpenCL's arguments for it."""
    start, extent = _box(image, origin, region)
    host = element_pointer(data, writable, row_pitch)
    layout = layout_of((extent[0] * image._pixel_bytes, *extent[1:]), row_pitch, 0)
    layout.require_inside(len(host))
    slice_pitch = layout.slice_pitch if image._type == cl.MEM_OBJECT_IMAGE3D else 0
    return [start, extent, layout.row_pitch, slice_pitch, host]

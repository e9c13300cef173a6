"""Commands that move images' pixels. Origins and regions have 2 or 3 entries."""

from collections.abc import Sequence
from typing import Any

from .. import constants as cl
from .._handles import Handle
from .._host import HostData, element_pointer
from .._native import lib
from .._regions import box, layout_of, require_apart, triple
from ..buffer import WebCLBuffer
from ..errors import WebCLException
from ..event import WaitList, WebCLEvent
from ..image import WebCLImage
from .buffers import BufferCommands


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
        """The origin and region are in pixels. The pitch is in bytes, or 0 for tightly packed."""
        handle = self._handle_of(image, WebCLImage)
        arguments = handle, *_host_box(image, origin, region, hostRowPitch, hostPtr, True)
        self._submit(
            lib.clEnqueueReadImage, arguments, eventWaitList, event, blockingRead, arguments[-1]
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
        """The reverse of `enqueueReadImage`."""
        handle = self._handle_of(image, WebCLImage)
        arguments = handle, *_host_box(image, origin, region, hostRowPitch, hostPtr, False)
        self._submit(
            lib.clEnqueueWriteImage, arguments, eventWaitList, event, blockingWrite, arguments[-1]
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
        """Origins and the region are in pixels. The images must have one format."""
        handles = self._handle_of(srcImage, WebCLImage), self._handle_of(dstImage, WebCLImage)
        if srcImage._format != dstImage._format:
            raise WebCLException(cl.IMAGE_FORMAT_MISMATCH, "the two images differ in format")
        if srcImage is dstImage:
            corners = [triple(origin, "an origin", 0, 2) for origin in (srcOrigin, dstOrigin)]
            require_apart(corners[0], corners[1], triple(region, "the region", 1, 2))
        source, extent, _ = box(srcImage._extent, tuple(srcOrigin), tuple(region))
        target, _, _ = box(dstImage._extent, tuple(dstOrigin), tuple(region))
        arguments = *handles, source, target, extent
        self._submit(lib.clEnqueueCopyImage, arguments, eventWaitList, event)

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
        """The pixels arrive tightly packed, from `dstOffset` bytes on."""
        image, buffer = self._handle_of(srcImage, WebCLImage), self._target_handle(dstBuffer)
        origin, extent, count = box(srcImage._extent, tuple(srcOrigin), tuple(srcRegion))
        whole, offset = self._pixels_in(dstBuffer, buffer, dstOffset, count * srcImage._pixel_bytes)
        arguments = image, whole, origin, extent, offset
        self._submit(lib.clEnqueueCopyImageToBuffer, arguments, eventWaitList, event)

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
        """The reverse of `enqueueCopyImageToBuffer`."""
        buffer = self._handle_of(srcBuffer, WebCLBuffer)
        image = self._handle_of(dstImage, WebCLImage)
        origin, extent, count = box(dstImage._extent, tuple(dstOrigin), tuple(dstRegion))
        whole, offset = self._pixels_in(srcBuffer, buffer, srcOffset, count * dstImage._pixel_bytes)
        arguments = whole, image, offset, origin, extent
        self._submit(lib.clEnqueueCopyBufferToImage, arguments, eventWaitList, event)

    def _pixels_in(
        self, buffer: WebCLBuffer, handle: Handle, offset: int, size: int
    ) -> tuple[Handle, int]:
        """Checks the buffer's side of a copy, and says where the driver finds it."""
        whole, start = self._whole(buffer, handle)
        return whole, start + buffer._range(offset, size)[0]


def _host_box(
    image: WebCLImage,
    origin: Sequence[int],
    region: Sequence[int],
    row_pitch: int,
    data: HostData,
    writable: bool,
) -> tuple[Any, ...]:
    """Checks a transfer between an image and the host, and returns OpenCL's arguments for it."""
    start, extent, _ = box(image._extent, tuple(origin), tuple(region))
    host = element_pointer(data, writable, row_pitch)
    layout = layout_of((extent[0] * image._pixel_bytes, extent[1], extent[2]), row_pitch, 0)
    layout.require_inside(len(host))
    slice_pitch = layout.slice_pitch if image._type == cl.MEM_OBJECT_IMAGE3D else 0
    return start, extent, layout.row_pitch, slice_pitch, host

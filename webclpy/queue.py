"""WebCLCommandQueue."""

import math
from collections.abc import Sequence
from operator import attrgetter, index
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex, TypeVar, overload

import numpy as np

from . import _arguments
from . import constants as cl
from ._arguments import arrays, dialects, regions
from ._arguments.dtypes import require_same_elements
from ._arguments.parameters import Argument
from ._arguments.regions import Point, box, byte_range, host_elements, rectangle, transfer, triple
from ._arguments.signature import Sizes
from ._arguments.staging import collect_results, stage_arguments, uploaded
from ._runtime._native import Command, lib
from ._runtime.callbacks import Callback, bind
from ._runtime.handles import Buffer, DeviceQueue, Image, Memory
from ._runtime.host import Array, ArrayLike, HostData, Shape, is_raw
from ._runtime.resource import InfoTable, Resource, adopt, gl_sharing, unwrap
from .buffer import WebCLBuffer
from .device import WebCLDevice
from .errors import WebCLException
from .event import WaitList, WebCLEvent, commands_of, fill, require_fillable
from .image import WebCLImage
from .kernel import WebCLKernel

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .context import WebCLContext

Out = TypeVar("Out", bound=HostData)
Stored = TypeVar("Stored", WebCLBuffer, WebCLImage)
Shared = WebCLBuffer | WebCLImage | Sequence[WebCLBuffer | WebCLImage]

_MOST_TIMED_RUNS = 101
_TIMING_SECONDS = 0.1
_INTEGERS = int, np.integer
_COMMAND_TYPES = {
    lib.clEnqueueReadBuffer: cl.COMMAND_READ_BUFFER,
    lib.clEnqueueWriteBuffer: cl.COMMAND_WRITE_BUFFER,
    lib.clEnqueueCopyBuffer: cl.COMMAND_COPY_BUFFER,
    lib.clEnqueueFillBuffer: cl.COMMAND_FILL_BUFFER,
    lib.clEnqueueReadBufferRect: cl.COMMAND_READ_BUFFER_RECT,
    lib.clEnqueueWriteBufferRect: cl.COMMAND_WRITE_BUFFER_RECT,
    lib.clEnqueueCopyBufferRect: cl.COMMAND_COPY_BUFFER_RECT,
    lib.clEnqueueReadImage: cl.COMMAND_READ_IMAGE,
    lib.clEnqueueWriteImage: cl.COMMAND_WRITE_IMAGE,
    lib.clEnqueueCopyImage: cl.COMMAND_COPY_IMAGE,
    lib.clEnqueueCopyImageToBuffer: cl.COMMAND_COPY_IMAGE_TO_BUFFER,
    lib.clEnqueueCopyBufferToImage: cl.COMMAND_COPY_BUFFER_TO_IMAGE,
    lib.clEnqueueFillImage: cl.COMMAND_FILL_IMAGE,
    lib.clEnqueueMigrateMemObjects: cl.COMMAND_MIGRATE_MEM_OBJECTS,
    lib.clEnqueueMarkerWithWaitList: cl.COMMAND_MARKER,
    lib.clEnqueueBarrierWithWaitList: cl.COMMAND_BARRIER,
}


class WebCLCommandQueue(Resource[DeviceQueue]):
    """Runs commands on one device, in order unless it was created otherwise.

    Get one from `webcl.defaultQueue()` or `context.createCommandQueue()`. Scripts need only `run`,
    `launch`, `upload` and `download`; the `enqueue` methods are WebCL's.

    Each of those takes `eventWaitList`, the events that must end first, and `event`, a WebCLEvent
    to follow the command with. Its offsets, sizes and pitches are in bytes, and one that is out of
    bounds raises INVALID_VALUE. A `hostPtr` is a C-contiguous array or other bytes-like object.
    Unless the call is blocking, leave that alone until the command is over.

    An enqueue waits only when the queue is far ahead of its device. If a command fails later, the
    next wait on its queue raises EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.
    """

    _INVALID = cl.INVALID_COMMAND_QUEUE
    _GET_INFO = lib.clGetCommandQueueInfo
    _INFO: ClassVar[InfoTable] = {
        cl.QUEUE_CONTEXT: attrgetter("_context"),
        cl.QUEUE_DEVICE: attrgetter("_device"),
        cl.QUEUE_PROPERTIES: attrgetter("_properties"),
    }

    _context: "WebCLContext"

    def __init__(
        self, context: "WebCLContext", handle: DeviceQueue, device: WebCLDevice, properties: int
    ) -> None:
        self._device, self._properties, self._parent = device, properties, handle.context
        super().__init__(context, handle)

    @staticmethod
    def fromHandle(handle: int) -> "WebCLCommandQueue":
        """Wraps and retains another library's queue. Its commands and ours keep their order.

        A queue that is wrapped already gives the same object.
        """
        queue: WebCLCommandQueue = adopt("queue", handle)
        return queue

    @property
    def context(self) -> "WebCLContext":
        """The context that made this queue, which also builds programs and creates buffers."""
        return self._context

    @property
    def device(self) -> WebCLDevice:
        """The device that runs its commands."""
        return self._device

    # Kernels

    def launch(
        self,
        kernel: WebCLKernel,
        globalSize: Sizes,
        *args: Argument,
        localSize: Sizes | None = None,
        globalOffset: Sizes | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Enqueues a kernel with these arguments, and does not wait. `setArg` plays no part.

        `globalSize` is the count of work-items: an int, or up to three. `localSize` must divide it,
        and `globalOffset` is the first work-item's id. Numbers are converted to their parameters'
        types, pointers take buffers of the right dtype or `webcl.NULL`, and `local` pointers take
        `webcl.local(nbytes)`. A misfit raises INVALID_ARG_VALUE or INVALID_ARG_SIZE, and names the
        parameter.
        """
        queue = self._handle or self._live()
        waits = None if eventWaitList is None is event else self._waits(eventWaitList, event)
        command = queue.launch(kernel, globalSize, localSize, globalOffset, args, waits)
        if event is not None:
            fill(event, command, cl.COMMAND_NDRANGE_KERNEL, self, self._context)

    def run(
        self,
        kernel: WebCLKernel,
        globalSize: Sizes,
        *args: Argument,
        localSize: Sizes | None = None,
        globalOffset: Sizes | None = None,
    ) -> None:
        """Like `launch`, but waits, and a pointer may be given a host array to update in place.

        Any view will do, and so will a PyTorch CPU tensor. A read-only one needs a `const`
        parameter, and an input that overlaps an output is read from a copy.
        """
        queue = self._handle or self._live()
        args, stages = stage_arguments(queue, unwrap(kernel, WebCLKernel, self._parent), args)
        if not queue.is_in_order:
            self.enqueueBarrier()
        command = queue.launch(kernel, globalSize, localSize, globalOffset, args, None)
        if stages:
            collect_results(queue, command, stages)
        else:
            command.wait()

    def time(
        self,
        kernel: WebCLKernel,
        globalSize: Sizes,
        *args: Argument,
        localSize: Sizes | None = None,
        globalOffset: Sizes | None = None,
    ) -> float:
        """A kernel's median time on the device, in seconds. It takes what `run` takes.

        After a warm-up it runs the kernel 3 to 101 times, for about 0.1 s. Buffers get the writes
        of every run. Host arrays are uploaded once beforehand, and stay as they are.
        """
        self.finish()
        values = uploaded(unwrap(kernel, WebCLKernel, self._parent), args, self.upload)
        sizes: dict[str, Any] = {"localSize": localSize, "globalOffset": globalOffset}
        event, times, deadline = WebCLEvent(), list[int](), math.inf
        with self._context.createCommandQueue(self._device, cl.QUEUE_PROFILING_ENABLE) as timed:
            while len(times) <= 3 or (len(times) <= _MOST_TIMED_RUNS and perf_counter() < deadline):
                timed.launch(kernel, globalSize, *values, **sizes, event=event)
                event.wait()
                start = event.getProfilingInfo(cl.PROFILING_COMMAND_START)
                times.append(event.getProfilingInfo(cl.PROFILING_COMMAND_END) - start)
                deadline = min(deadline, perf_counter() + _TIMING_SECONDS)
        return sorted(times[1:])[len(times[1:]) // 2] / 1e9

    @overload
    def enqueueNDRangeKernel(
        self,
        kernel: WebCLKernel,
        workDim: SupportsIndex,
        globalWorkOffset: Point | None,
        globalWorkSize: Point,
        localWorkSize: Point | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None: ...

    @overload
    def enqueueNDRangeKernel(
        self,
        kernel: WebCLKernel,
        globalWorkOffset: Point | None,
        globalWorkSize: Point,
        localWorkSize: Point | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
        /,
    ) -> None: ...

    def enqueueNDRangeKernel(self, kernel: WebCLKernel, *args: Any, **keywords: Any) -> None:
        """Enqueues a kernel with the arguments that `setArg` gave it.

        It takes (kernel, workDim, globalWorkOffset, globalWorkSize, localWorkSize=None,
        eventWaitList=None, event=None), and `workDim` may be left out. The sizes are lists of
        `workDim` positive ints, and the offset may be None. An argument that is not set raises
        INVALID_KERNEL_ARGS.
        """
        if (isinstance(args[0], _INTEGERS) or len(args) > 5) if args else "workDim" in keywords:
            self._enqueue_range(cl.COMMAND_NDRANGE_KERNEL, kernel, *args, **keywords)
        else:
            self._enqueue_range(cl.COMMAND_NDRANGE_KERNEL, kernel, None, *args, **keywords)

    def enqueueTask(
        self, kernel: WebCLKernel, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Enqueues a kernel as one work-item, with the arguments that `setArg` gave it."""
        self._enqueue_range(cl.COMMAND_TASK, kernel, 1, None, [1], [1], eventWaitList, event)

    # Buffers

    def zeros(self, shape: Shape, dtype: "DTypeLike") -> WebCLBuffer:
        """A new typed buffer of zeros. For a struct, `dtype` comes from `program.dtype`."""
        self._live()
        return WebCLBuffer(self._context, arrays.typed_buffer(self._parent, shape, dtype, True))

    def empty(self, shape: Shape, dtype: "DTypeLike") -> WebCLBuffer:
        """Like `zeros`, but it holds whatever the memory held. It is for a kernel to fill."""
        self._live()
        return WebCLBuffer(self._context, arrays.typed_buffer(self._parent, shape, dtype, False))

    def pinnedArray(self, shape: Shape, dtype: "DTypeLike") -> Array:
        """Like `numpy.empty`, but page-locked, so that a GPU copies it at the speed of its bus.

        It and its views stay valid after any release. On a device that shares the host's memory,
        or past the device's largest buffer, it is an ordinary array.
        """
        self._live()
        return _arguments.pinning.pinned_array(self._parent, shape, dtype)

    @overload
    def upload(self, array: ArrayLike, out: None = None) -> WebCLBuffer: ...

    @overload
    def upload(self, array: ArrayLike, out: Stored, offset: SupportsIndex = 0) -> Stored: ...

    def upload(self, array: ArrayLike, out: Any = None, offset: SupportsIndex = 0) -> Any:
        """Copies any view, or anything with `__array__`, to a new buffer of its dtype and shape.

        That waits only for earlier commands that write to `array`. Given `out`, a buffer or an
        image, it waits for all of them and copies to that, from the element at `offset` on.
        """
        queue = self._handle or self._live()
        source = arrays.settled(queue, array)
        if out is not None:
            target = self._image(out) if isinstance(out, WebCLImage) else self._target(out)
            arrays.write(queue, target, source, offset)
            return out
        if index(offset):
            raise WebCLException(cl.INVALID_VALUE, "an offset needs `out`, the buffer to copy to")
        buffer = arrays.new_buffer_of(self._parent, source.nbytes, source)
        if source is array or not is_raw(array):
            buffer.dtype, buffer.shape = source.dtype, source.shape
        return WebCLBuffer(self._context, buffer)

    @overload
    def download(self, buffer: Stored, out: None = None, offset: SupportsIndex = 0) -> Array: ...

    @overload
    def download(self, buffer: Stored, out: Out, offset: SupportsIndex = 0) -> Out: ...

    def download(
        self, buffer: Stored, out: HostData | None = None, offset: SupportsIndex = 0
    ) -> HostData:
        """Waits for earlier commands, and returns a buffer's or an image's contents.

        A new array has the memory's dtype and shape, or else is of bytes; from an `offset`, which
        counts elements, it is flat. Or `out`, any writable view of that dtype, is filled.
        """
        return arrays.read(self._handle or self._live(), self._memory(buffer), out, offset)

    def enqueueReadBuffer(
        self,
        buffer: WebCLBuffer,
        blockingRead: bool,
        bufferOffset: SupportsIndex,
        numBytes: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies bytes to the start of `hostPtr`. `numBytes` must be whole elements of that."""
        source = unwrap(buffer, WebCLBuffer, self._parent)
        _, start, size, host = read = transfer(source, bufferOffset, numBytes, hostPtr, True)
        is_plain = source.is_direct and blockingRead and eventWaitList is None is event
        if not (
            is_plain and self._live().copy_in_turn(host.id, source.address + start, size, True)
        ):
            self._submit(lib.clEnqueueReadBuffer, read, eventWaitList, event, blockingRead)

    def enqueueWriteBuffer(
        self,
        buffer: WebCLBuffer,
        blockingWrite: bool,
        bufferOffset: SupportsIndex,
        numBytes: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies bytes from the start of `hostPtr`. `numBytes` must be whole elements of that."""
        target = self._target(buffer)
        _, start, size, host = write = transfer(target, bufferOffset, numBytes, hostPtr, False)
        is_plain = target.is_direct and blockingWrite and eventWaitList is None is event
        if not (
            is_plain and self._live().copy_in_turn(host.id, target.address + start, size, False)
        ):
            self._submit(lib.clEnqueueWriteBuffer, write, eventWaitList, event, blockingWrite)

    def enqueueCopyBuffer(
        self,
        srcBuffer: WebCLBuffer,
        dstBuffer: WebCLBuffer,
        srcOffset: SupportsIndex,
        dstOffset: SupportsIndex,
        numBytes: SupportsIndex,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies bytes on the device. Ranges that overlap raise MEM_COPY_OVERLAP."""
        source, target = unwrap(srcBuffer, WebCLBuffer, self._parent), self._target(dstBuffer)
        require_same_elements(source, target)
        start, size = byte_range(source, srcOffset, numBytes)
        destination, _ = byte_range(target, dstOffset, numBytes)
        if source.whole is target.whole:
            regions.require_apart([source.offset + start], [target.offset + destination], [size])
        copy = source, target, start, destination, size
        self._submit(lib.clEnqueueCopyBuffer, copy, eventWaitList, event)

    def enqueueFillBuffer(
        self,
        buffer: WebCLBuffer,
        pattern: HostData,
        bufferOffset: SupportsIndex,
        numBytes: SupportsIndex,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Repeats `pattern`, a typed value of 1, 2, 4 ... or 128 bytes, over a range."""
        filling = regions.filling(self._target(buffer), pattern, bufferOffset, numBytes)
        self._submit(lib.clEnqueueFillBuffer, filling, eventWaitList, event)

    def enqueueReadBufferRect(
        self,
        buffer: WebCLBuffer,
        blockingRead: bool,
        bufferOrigin: Point,
        hostOrigin: Point,
        region: Point,
        bufferRowPitch: SupportsIndex,
        bufferSlicePitch: SupportsIndex,
        hostRowPitch: SupportsIndex,
        hostSlicePitch: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies a box of bytes to `hostPtr`.

        Origins and the region are (bytes, rows, slices). A pitch of 0 means tightly packed.
        """
        source, extent = unwrap(buffer, WebCLBuffer, self._parent), triple(region, 1)
        host = host_elements(source, hostPtr, True, hostRowPitch, hostSlicePitch)
        near, near_pitches = rectangle(
            source, bufferOrigin, extent, bufferRowPitch, bufferSlicePitch
        )
        far, far_pitches = rectangle(host, hostOrigin, extent, hostRowPitch, hostSlicePitch)
        read = source, near, far, extent, *near_pitches, *far_pitches, host
        self._submit(lib.clEnqueueReadBufferRect, read, eventWaitList, event, blockingRead)

    def enqueueWriteBufferRect(
        self,
        buffer: WebCLBuffer,
        blockingWrite: bool,
        bufferOrigin: Point,
        hostOrigin: Point,
        region: Point,
        bufferRowPitch: SupportsIndex,
        bufferSlicePitch: SupportsIndex,
        hostRowPitch: SupportsIndex,
        hostSlicePitch: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies a box of bytes from `hostPtr`. The arguments are `enqueueReadBufferRect`'s."""
        target, extent = self._target(buffer), triple(region, 1)
        host = host_elements(target, hostPtr, False, hostRowPitch, hostSlicePitch)
        near, near_pitches = rectangle(
            target, bufferOrigin, extent, bufferRowPitch, bufferSlicePitch
        )
        far, far_pitches = rectangle(host, hostOrigin, extent, hostRowPitch, hostSlicePitch)
        write = target, near, far, extent, *near_pitches, *far_pitches, host
        self._submit(lib.clEnqueueWriteBufferRect, write, eventWaitList, event, blockingWrite)

    def enqueueCopyBufferRect(
        self,
        srcBuffer: WebCLBuffer,
        dstBuffer: WebCLBuffer,
        srcOrigin: Point,
        dstOrigin: Point,
        region: Point,
        srcRowPitch: SupportsIndex,
        srcSlicePitch: SupportsIndex,
        dstRowPitch: SupportsIndex,
        dstSlicePitch: SupportsIndex,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Like `enqueueReadBufferRect`, from one buffer to another."""
        source, target = unwrap(srcBuffer, WebCLBuffer, self._parent), self._target(dstBuffer)
        require_same_elements(source, target)
        extent = triple(region, 1)
        copies = _arguments.copies
        near = copies.Side(
            source, *rectangle(source, srcOrigin, extent, srcRowPitch, srcSlicePitch)
        )
        far = copies.Side(target, *rectangle(target, dstOrigin, extent, dstRowPitch, dstSlicePitch))
        self._submit_steps(copies.of_rectangle(near, far, extent), eventWaitList, event)

    def enqueueMapBuffer(
        self,
        buffer: WebCLBuffer,
        blocking: bool,
        mapFlags: int,
        offset: SupportsIndex,
        size: SupportsIndex,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> Array:
        """A range of the buffer as a uint8 array, valid until `enqueueUnmapMemObject`.

        `mapFlags` are MAP_READ, MAP_WRITE or both. Open mappings may overlap only if neither is
        for writing; otherwise it raises INVALID_OPERATION.
        """
        source = unwrap(buffer, WebCLBuffer, self._parent)
        mapping, move = _arguments.mapping.plan_map(
            source, mapFlags, *byte_range(source, offset, size)
        )
        if mapping.writes:
            self._target(buffer)
        self._synchronize(move, cl.COMMAND_MAP_BUFFER, eventWaitList, event, blocking)
        source.whole.mappings.append(mapping)
        return mapping.array

    def enqueueUnmapMemObject(
        self,
        memObject: WebCLBuffer | WebCLImage,
        mapped: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Ends a mapping, given its array or a view of that with the same start."""
        memory = self._memory(memObject)
        mapping, move = _arguments.mapping.plan_unmap(memory, mapped)
        self._synchronize(move, cl.COMMAND_UNMAP_MEM_OBJECT, eventWaitList, event, False)
        memory.whole.mappings.remove(mapping)

    def enqueueMigrateMemObjects(
        self,
        memObjects: Sequence[WebCLBuffer | WebCLImage],
        flags: int = 0,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Moves memory to this queue's device ahead of its use. MIGRATE_MEM_OBJECT_HOST moves it
        to the host, and with ..._CONTENT_UNDEFINED its contents may be left behind.
        """
        objects = tuple(map(self._memory, memObjects))
        if not objects or index(flags) not in range(4):
            raise WebCLException(cl.INVALID_VALUE, "expected memory objects, and MIGRATE_ flags")
        self._submit(
            lib.clEnqueueMigrateMemObjects, (len(objects), objects, flags), eventWaitList, event
        )

    # Images

    def uploadImage(self, pixels: ArrayLike, channelType: int | None = None) -> WebCLImage:
        """A new image of (height, width) or (height, width, channels). Four axes make it 3-D.

        Integers of 8 and 16 bits are normalized, for `read_imagef`, unless `channelType` is one
        such as UNSIGNED_INT8. Channels that the device lacks, as three, are kept as RGBA.
        """
        source = arrays.settled(self._live(), pixels)
        return WebCLImage(
            self._context, _arguments.images.image_of(self._parent, source, channelType)
        )

    @dialects.also_takes(dialects.slice_pitch)
    def enqueueReadImage(
        self,
        image: WebCLImage,
        blockingRead: bool,
        origin: Point,
        region: Point,
        hostRowPitch: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
        *,
        hostSlicePitch: SupportsIndex = 0,
    ) -> None:
        """Copies pixels to `hostPtr`. A pitch of 0 means tightly packed.

        The origin and region are in pixels. An image array's layers are their last entry.
        """
        pitches = hostRowPitch, hostSlicePitch
        read = regions.pixels(self._image(image), origin, region, pitches, hostPtr, True)
        self._submit(lib.clEnqueueReadImage, read, eventWaitList, event, blockingRead)

    @dialects.also_takes(dialects.slice_pitch)
    def enqueueWriteImage(
        self,
        image: WebCLImage,
        blockingWrite: bool,
        origin: Point,
        region: Point,
        hostRowPitch: SupportsIndex,
        hostPtr: HostData,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
        *,
        hostSlicePitch: SupportsIndex = 0,
    ) -> None:
        """Copies pixels from `hostPtr`. The arguments are `enqueueReadImage`'s."""
        pitches = hostRowPitch, hostSlicePitch
        write = regions.pixels(self._image(image), origin, region, pitches, hostPtr, False)
        self._submit(lib.clEnqueueWriteImage, write, eventWaitList, event, blockingWrite)

    def enqueueFillImage(
        self,
        image: WebCLImage,
        color: Sequence[float] | Array,
        origin: Point,
        region: Point,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Fills a region with red, green, blue and alpha, as `write_imagef` or its like would."""
        target = self._image(image)
        filling = (
            target,
            _arguments.formats.fill_color(color, target.format[1]),
            *box(target, origin, region)[:2],
        )
        self._submit(lib.clEnqueueFillImage, filling, eventWaitList, event)

    def enqueueMapImage(
        self,
        image: WebCLImage,
        blocking: bool,
        mapFlags: int,
        origin: Point,
        region: Point,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> Array:
        """Like `enqueueMapBuffer`. It gives a copy, in the image's dtype and the region's shape."""
        source = self._image(image)
        mapping, move = _arguments.mapping.plan_image_map(source, mapFlags, origin, region)
        self._synchronize(move, cl.COMMAND_MAP_IMAGE, eventWaitList, event, blocking)
        source.mappings.append(mapping)
        return mapping.array

    def enqueueCopyImage(
        self,
        srcImage: WebCLImage,
        dstImage: WebCLImage,
        srcOrigin: Point,
        dstOrigin: Point,
        region: Point,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies pixels between images of one format. Origins and the region are in pixels."""
        source, target = self._image(srcImage), self._image(dstImage)
        if source.format != target.format:
            raise WebCLException(cl.IMAGE_FORMAT_MISMATCH, "the two images differ in format")
        fewest = min(source.rank, target.rank, 2)
        near = triple(srcOrigin, 0, fewest)
        far = triple(dstOrigin, 0, fewest)
        extent = triple(region, 1, fewest)
        if source is target:
            regions.require_apart(near, far, extent)
        regions.require_inside(source, near, extent)
        regions.require_inside(target, far, extent)
        self._submit(
            lib.clEnqueueCopyImage, (source, target, near, far, extent), eventWaitList, event
        )

    def enqueueCopyImageToBuffer(
        self,
        srcImage: WebCLImage,
        dstBuffer: WebCLBuffer,
        srcOrigin: Point,
        srcRegion: Point,
        dstOffset: SupportsIndex,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies pixels to a buffer, where they lie tightly packed from `dstOffset` on."""
        image, buffer = self._image(srcImage), self._target(dstBuffer)
        require_same_elements(image, buffer)
        origin, extent, size = box(image, srcOrigin, srcRegion)
        place = byte_range(buffer, dstOffset, size)
        steps = _arguments.copies.to_buffer(image, origin, extent, buffer, *place)
        self._submit_steps(steps, eventWaitList, event)

    def enqueueCopyBufferToImage(
        self,
        srcBuffer: WebCLBuffer,
        dstImage: WebCLImage,
        srcOffset: SupportsIndex,
        dstOrigin: Point,
        dstRegion: Point,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        """Copies pixels that lie tightly packed in a buffer, from `srcOffset` on, to an image."""
        buffer, image = unwrap(srcBuffer, WebCLBuffer, self._parent), self._image(dstImage)
        require_same_elements(image, buffer)
        origin, extent, size = box(image, dstOrigin, dstRegion)
        offset, _ = byte_range(buffer, srcOffset, size)
        steps = _arguments.copies.to_image(image, origin, extent, buffer, offset)
        self._submit_steps(steps, eventWaitList, event)

    # GL sharing

    def enqueueAcquireGLObjects(
        self, memObjects: Shared, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Waits, and copies shared objects from GL, whose context must be current on this thread.

        Commands may use them only from now until `enqueueReleaseGLObjects`.
        """
        self._hand_over(cl.COMMAND_ACQUIRE_GL_OBJECTS, memObjects, eventWaitList, event)

    def enqueueReleaseGLObjects(
        self, memObjects: Shared, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Waits, and copies shared objects back to GL, which can use them at once."""
        self._hand_over(cl.COMMAND_RELEASE_GL_OBJECTS, memObjects, eventWaitList, event)

    # Order

    @dialects.also_takes(dialects.wait_list_first)
    def enqueueMarker(self, event: WebCLEvent, *, eventWaitList: WaitList = None) -> None:
        """Fills `event`, which ends when the listed events, or else all earlier commands, have."""
        self._live()
        require_fillable(event)
        events = list(eventWaitList or ())
        order = 0 if events else lib.AFTER_EARLIER
        self._submit(lib.clEnqueueMarkerWithWaitList, (), events, event, order=order)

    def enqueueBarrier(
        self, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Holds later commands back until the listed events, or else all earlier commands, end."""
        events = None if eventWaitList is None else list(eventWaitList)
        order = lib.BEFORE_LATER | (0 if events else lib.AFTER_EARLIER)
        self._submit(lib.clEnqueueBarrierWithWaitList, (), events, event, order=order)

    def enqueueWaitForEvents(self, eventWaitList: Sequence[WebCLEvent]) -> None:
        """Holds later commands back until these events end."""
        if not (events := list(eventWaitList)):
            raise WebCLException(cl.INVALID_VALUE, "the list of events is empty")
        self.enqueueBarrier(events)

    def flush(self) -> None:
        """Makes sure that the device starts on what is enqueued."""
        self._live().flush()

    def finish(self, whenFinished: Callback | None = None) -> None:
        """Waits for all commands or, given `whenFinished`, calls that when they are over."""
        queue = self._handle or self._live()
        if whenFinished is None:
            queue.drain()
            if queue.needs_marker:
                _mark(queue).wait()
        else:
            task = bind(whenFinished)
            _mark(queue).add_callback(lambda: self._handle and task())

    def _describe(self, handle: DeviceQueue) -> str:
        return f"on {self._device.getInfo(cl.DEVICE_NAME)!r}"

    def _image(self, image: WebCLImage) -> Image:
        return unwrap(image, WebCLImage, self._parent)

    def _memory(self, memory: WebCLBuffer | WebCLImage) -> Memory:
        if type(memory) is WebCLImage:
            return self._image(memory)
        return unwrap(memory, WebCLBuffer, self._parent)

    def _target(self, buffer: WebCLBuffer) -> Buffer:
        """The handle of a buffer that a command is to write to."""
        target = unwrap(buffer, WebCLBuffer, self._parent)
        if target.is_frozen:
            raise WebCLException(cl.INVALID_OPERATION, f"{buffer} uses a read-only host array")
        return target

    def _waits(
        self, events: WaitList, event: WebCLEvent | None, is_blocking: bool = False
    ) -> tuple[Command, ...] | None:
        """Checks a call's `eventWaitList` and `event`, and returns the commands to wait for."""
        waits = None if events is None else commands_of(events, self._parent, is_blocking)
        if event is not None:
            require_fillable(event)
        return waits

    def _submit(
        self,
        enqueue: object,
        arguments: tuple[object, ...],
        events: WaitList,
        event: WebCLEvent | None,
        is_blocking: bool = False,
        order: int = 0,
        kind: int = 0,
    ) -> None:
        """Enqueues a command that is not a launch. The queue holds `arguments` until it is over."""
        queue, is_blocking = self._handle or self._live(), bool(is_blocking)
        waits = None if events is None is event else self._waits(events, event, is_blocking)
        command = queue.enqueue(enqueue, arguments, waits, order)
        if event is not None:
            fill(event, command, kind or _COMMAND_TYPES[enqueue], self, self._context)
        if is_blocking:
            command.wait()

    def _submit_steps(
        self, steps: "list[_arguments.copies.Step]", events: WaitList, event: WebCLEvent | None
    ) -> None:
        """Enqueues commands that stand for the first of them. `event` follows the last."""
        queue, waits = self._live(), self._waits(events, event)
        for enqueue, arguments in steps:
            waits = (command := queue.enqueue(enqueue, arguments, waits),)
        if event is not None:
            fill(event, command, _COMMAND_TYPES[steps[0][0]], self, self._context)

    def _synchronize(
        self,
        move: "_arguments.mapping.Transfer",
        kind: int,
        events: WaitList,
        event: WebCLEvent | None,
        is_blocking: bool,
    ) -> None:
        """Begins or ends a mapping. Where no bytes have to move, only the order is kept."""
        queue = self._live()
        if move or events is not None or event is not None or not queue.is_in_order:
            enqueue, arguments = move or (lib.clEnqueueMarkerWithWaitList, ())
            self._submit(enqueue, arguments, events, event, is_blocking, kind=kind)
        elif is_blocking:
            self.finish()

    def _hand_over(
        self, kind: int, objects: Shared, events: WaitList, event: WebCLEvent | None
    ) -> None:
        for command in self._waits(events, event, is_blocking=True) or ():
            command.wait()
        self.finish()
        gl_sharing().hand_over(self, objects, kind == cl.COMMAND_ACQUIRE_GL_OBJECTS)
        if event is not None:
            self._submit(lib.clEnqueueMarkerWithWaitList, (), None, event, True, kind=kind)

    def _enqueue_range(
        self,
        kind: int,
        kernel: WebCLKernel,
        workDim: int | None,
        globalWorkOffset: Point | None,
        globalWorkSize: Point,
        localWorkSize: Point | None = None,
        eventWaitList: WaitList = None,
        event: WebCLEvent | None = None,
    ) -> None:
        queue = self._handle or self._live()
        waits = None if eventWaitList is None is event else self._waits(eventWaitList, event)
        command = queue.launch(
            kernel, globalWorkSize, localWorkSize, globalWorkOffset, (), waits, workDim
        )
        if event is not None:
            fill(event, command, kind, self, self._context)


def _mark(queue: DeviceQueue) -> Command:
    return queue.enqueue(lib.clEnqueueMarkerWithWaitList, (), None, lib.AFTER_EARLIER)

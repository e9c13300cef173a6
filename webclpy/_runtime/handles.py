"""The driver's objects, each with the facts that the rules need. csrc/handles.c releases them."""

import operator
import os
import weakref
from importlib import import_module
from typing import Any, SupportsIndex, cast

import numpy as np

from .. import constants as cl
from ..errors import WebCLException
from . import loader
from ._native import Handle, Queue, ffi, lend, lib
from .calls import device_number
from .host import SMALL, allocate
from .quirks import Quirks, quirks_of
from .waiting import interruptibly, raise_queue_failure

Triple = tuple[int, int, int]

# A thread that blocks is slow to wake, so a wait polls first: for a tiny command, or for longer.
_BRIEF_POLL_SECONDS = 40e-6
_LONG_POLL_SECONDS = 2e-3

_ZEROS = lend(np.zeros(SMALL, np.uint8), False)


class Context(Handle):
    devices: list[int]
    quirks: Quirks
    max_allocation: int
    sub_buffer_alignment: int
    members: set[weakref.ref[Any]]  # the WebCL objects that were made from it
    image_formats: dict[
        tuple[int, int], list[tuple[int, int]]
    ]  # by access and kind, once asked for
    gl: object = None  # the user's GL context, if it shares with one
    monitor: "Monitor | None" = None
    service_queue: Queue | None = None


class DeviceQueue(Queue):
    device: int

    def raise_failure(self) -> None:
        """Each wait calls this while `failures` has an entry."""
        raise_queue_failure(self)


class Memory(Handle):
    """A buffer or an image. `size` is in bytes."""

    kind: int = cl.MEM_OBJECT_BUFFER
    flags = 0
    offset = 0  # of a sub-buffer, in its parent
    dtype: np.dtype[Any] | None = None  # None for plain bytes
    shape: tuple[int, ...] | None = None
    mappings: list[Any]  # those that are open, on it and on its sub-buffers
    gl_object: Any = None  # what it is a copy of, if it is shared with GL

    @property
    def whole(self) -> "Memory":
        return self


class Buffer(Memory):
    address = 0  # of the host memory that it lives in, if it does
    is_frozen = False  # whether that memory is read-only
    is_direct = False  # whether kernels work straight in that memory, so that it is always current

    guards: Any = None  # the checker's
    inset = 0  # where it begins in its parent, if that is no Buffer but only surrounds it

    @property
    def root(self) -> tuple[Handle, int]:
        """The buffer that the driver takes for the whole, and where this one begins in that."""
        whole = self.whole
        return cast(Handle, whole.parent) if whole.inset else whole, whole.inset + self.offset

    @property
    def whole(self) -> "Buffer":
        """A sub-buffer's parent, or else the buffer itself."""
        return self.parent if isinstance(self.parent, Buffer) else self

    def share_memory_of(self, whole: "Buffer") -> None:
        """Tells a new sub-buffer, which has its offset, of its parent's host memory."""
        if whole.address:
            self.address = whole.address + self.offset
            self.is_frozen, self.is_direct = whole.is_frozen, whole.is_direct


class Image(Memory):
    descriptor: dict[str, int]
    type_name: str  # in OpenCL C
    rank: int  # the count of its axes, of which an array's layers are the last
    format: tuple[int, int]
    extent: Triple
    pixel_bytes: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_padded = False  # whether it has more channels than its shape, for want of that format


class Sampler(Handle):
    pass


class Monitor:
    """The hook for the checker and the profiler. A context has one at most, from its start.

    It makes the context's buffers, and its class of queue sees every command.
    """

    of_new_contexts: "Monitor | None" = None

    queue_class: type[DeviceQueue] = DeviceQueue
    queue_properties = 0  # those that it adds, where the device has them

    def create_buffer(
        self, context: Context, flags: int, size: int, source: Handle | None, is_set: bool
    ) -> Buffer:
        return plain_buffer(context, flags, size, source, is_set)

    def note_build(self, seconds: float) -> None:
        pass


def create_context(devices: list[int]) -> Context:
    # The devices imply the platform. Naming it would make Debian's loader refuse one that it does
    # not list, such as the `cpu` extra's.
    arguments = ffi.NULL, len(devices), devices, ffi.NULL, ffi.NULL
    creation = Context, lib.clCreateContext, lib.clReleaseContext, None, *arguments
    context: Context = interruptibly(loader.shielded, *creation)
    return describe_context(context, devices)


def describe_context(context: Context, devices: list[int]) -> Context:
    context.devices, context.members, context.image_formats = devices, set(), {}
    context.monitor = Monitor.of_new_contexts
    if not context.monitor and os.environ.get("WEBCLPY_CHECK", "") not in ("", "0"):
        context.monitor = import_module("webclpy._checker").Checker()
    context.max_allocation = min(device_number(d, cl.DEVICE_MAX_MEM_ALLOC_SIZE) for d in devices)
    bits = max(device_number(device, cl.DEVICE_MEM_BASE_ADDR_ALIGN) for device in devices)
    context.sub_buffer_alignment = bits // 8
    context.quirks, *others = map(quirks_of, devices)
    if any(other != context.quirks for other in others):  # the driver moves buffers between them
        context.quirks = context.quirks._replace(shares_host_memory=False, direct_alignment=0)
    return context


def create_queue(
    context: Context, device: int, properties: int, parent: Context | None
) -> DeviceQueue:
    if monitor := parent and parent.monitor:
        properties |= monitor.queue_properties & device_number(device, cl.DEVICE_QUEUE_PROPERTIES)
    arguments, kind = (context, device, properties), queue_class_of(parent)
    queue = kind(lib.clCreateCommandQueue, lib.clReleaseCommandQueue, parent, *arguments)
    return describe_queue(queue, device, properties)


def queue_class_of(context: Context | None) -> type[DeviceQueue]:
    return context.monitor.queue_class if context and context.monitor else DeviceQueue


def describe_queue(queue: DeviceQueue, device: int, properties: int) -> DeviceQueue:
    quirks = quirks_of(device)
    queue.device, queue.runs_in_flush = device, quirks.runs_in_flush
    queue.is_in_order = not properties & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    queue.poll_seconds = _LONG_POLL_SECONDS if quirks.suits_polling else _BRIEF_POLL_SECONDS
    return queue


def create_buffer(
    context: Context, flags: int, size: int, source: Handle | None, is_set: bool = True
) -> Buffer:
    """A buffer with a copy of `source`, or else of zeros unless its contents need not be set."""
    make = context.monitor.create_buffer if context.monitor else plain_buffer
    return make(context, flags, size, source, is_set)


def plain_buffer(
    context: Context, flags: int, size: int, source: Handle | None, is_set: bool
) -> Buffer:
    if context.quirks.direct_alignment:
        # Our memory has huge pages or is warm, and the system hands out zeroed pages for free.
        memory = allocate(size, is_set and source is None)
        if source is not None:
            lib.copy_memory(memory, source, size)
        return create_buffer_in(context, flags & ~cl.MEM_ALLOC_HOST_PTR, size, memory)
    if not is_set:
        return new_buffer(context, flags, size, 0)
    if size <= SMALL:
        return new_buffer(context, flags | cl.MEM_COPY_HOST_PTR, size, source or _ZEROS)

    return initialized(new_buffer(context, flags, size, 0), source)


def service_queue_of(context: Context) -> Queue:
    """A queue of our own, so as not to wait behind the user's commands."""
    # It has no parent, as it and the context would keep each other alive.
    context.service_queue = context.service_queue or create_queue(
        context, context.devices[0], 0, None
    )
    return context.service_queue


def initialized(buffer: Buffer, source: Handle | None) -> Buffer:
    queue, size = service_queue_of(buffer.context), buffer.size
    if source is None:
        pattern = bytes(min(size & -size, 16))
        queue.enqueue(lib.clEnqueueFillBuffer, (buffer, pattern, len(pattern), 0, size)).wait()
    else:  # on NVIDIA's driver, five times as fast as MEM_COPY_HOST_PTR
        queue.enqueue(lib.clEnqueueWriteBuffer, (buffer, 0, size, source)).wait()
    return buffer


def create_buffer_in(context: Context, access: int, size: int, host: Handle) -> Buffer:
    """A buffer that lives in host memory, and keeps that until the driver is done with it."""
    buffer = new_buffer(context, access | cl.MEM_USE_HOST_PTR, size, host)
    buffer.live_in(host, access != cl.MEM_READ_ONLY)
    buffer.address = address = host.id
    alignment = context.quirks.direct_alignment
    buffer.is_direct = alignment > 0 and not address % alignment
    buffer.is_shared = not alignment  # such a driver may have a cached copy
    return buffer


def buffer_size(context: Context, size: SupportsIndex) -> int:
    try:
        size = operator.index(size)
    except TypeError:
        message = f"sizeInBytes must be an int, not {type(size).__name__}; `upload` takes an array"
        raise TypeError(message) from None
    if not 0 < size <= context.max_allocation:
        message = f"a buffer here takes 1 to {context.max_allocation} bytes, not {size}"
        raise WebCLException(cl.INVALID_BUFFER_SIZE, message)
    return size


def new_buffer(context: Context, flags: int, size: int, host: Handle | int) -> Buffer:
    if flags & cl.MEM_USE_HOST_PTR and not context.quirks.direct_alignment and _is_read_only(host):
        # A driver that pins memory must know that nothing writes to it, or Intel's GPUs refuse it.
        flags = cl.MEM_USE_HOST_PTR | cl.MEM_READ_ONLY | cl.MEM_HOST_READ_ONLY
    buffer = Buffer(lib.clCreateBuffer, lib.clReleaseMemObject, context, context, flags, size, host)
    buffer.size, buffer.mappings = size, []
    return buffer


def _is_read_only(host: Handle | int) -> bool:
    return isinstance(host, Handle) and host.host is not None and not host.host.flags.writeable

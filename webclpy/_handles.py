"""Ownership of the driver's objects.

A handle is released when Python's last reference to it goes. Whoever passes one to the
driver holds a reference meanwhile, so no other thread can release it in mid-call.
"""

import weakref
from collections.abc import Callable
from sys import is_finalizing
from typing import Any, ClassVar, TypeVar

from . import _backlog, _orders
from ._host import Array
from ._native import ffi, lib
from .errors import call, failure

H = TypeVar("H", bound="Handle")


class Handle(int):
    _release: ClassVar[Callable[[int], int]]
    parent: "Handle"  # outlives this one

    @classmethod
    def create(cls: type[H], function: Callable[..., int], parent: "Handle", *rest: object) -> H:
        handle = cls(call(function, parent, *rest))
        handle.parent = parent
        return handle

    def __del__(self) -> None:
        type(self)._release(self)


class ContextHandle(Handle):
    _release = lib.clReleaseContext
    queues: "set[weakref.ref[_Queue]]"
    # rusticl says that a buffer is destroyed while queued kernels still use it.
    destroys_early: bool


class ProgramHandle(Handle):
    _release = lib.clReleaseProgram


class KernelHandle(Handle):
    _release = lib.clReleaseKernel


class SamplerHandle(Handle):
    _release = lib.clReleaseSampler


class EventHandle(Handle):
    _release = lib.clReleaseEvent


class MemoryHandle(Handle):
    _release = lib.clReleaseMemObject
    storage: Array | None = None  # the host bytes that a buffer lives in, if it does


class HostMemoryHandle(MemoryHandle):
    """A buffer in host memory, which queued commands may still use after its release."""

    parent: ContextHandle
    in_use: Any = None  # an `int *` that the driver clears when it destroys the buffer

    def borrow(self, host: object) -> None:
        """Keeps `host` alive until the driver has destroyed the buffer."""
        in_use = ffi.new("int *", 1)
        self._host, self.in_use = host, in_use
        if status := lib.clear_when_freed(self, in_use):
            self.in_use = None
            raise failure(status, "clSetMemObjectDestructorCallback")

    def __del__(self) -> None:
        super().__del__()
        if self.in_use and not is_finalizing():
            _backlog.hold_while_set(self.in_use, self._host)
            for reference in list(self.parent.queues) if self.parent.destroys_early else ():
                if queue := reference():
                    queue.hold_until_idle(self._host)


class _Queue:
    """The owner of a driver's queue. Some drivers block in the release of a busy one."""

    def __init__(self, handle: int, context: ContextHandle) -> None:
        self.handle, self.context = handle, context
        context.queues.add(weakref.ref(self, context.queues.discard))

    def hold_until_idle(self, held: object) -> None:
        marker = lib.clEnqueueMarkerWithWaitList(self.handle, _orders.AWAITED)
        if marker > 0:
            _backlog.Line().hold(EventHandle(marker), held)
            lib.clFlush(self.handle)  # in case the first flush failed
        elif marker < 0:
            lib.clFinish(self.handle)

    def __del__(self) -> None:
        if not is_finalizing():
            lib.clReleaseCommandQueue(self.handle)


class QueueHandle(Handle):
    """When it goes, the backlog keeps the queue until that is idle."""

    _owner: _Queue

    @classmethod
    def open(cls, context: ContextHandle, device: int, properties: int) -> "QueueHandle":
        handle = cls.create(lib.clCreateCommandQueue, context, device, properties)
        handle._owner = _Queue(int(handle), context)
        return handle

    def hold_until_idle(self, held: object) -> None:
        """Keeps `held` alive until everything enqueued so far is over."""
        self._owner.hold_until_idle(held)

    def __del__(self) -> None:
        if not is_finalizing():
            self.hold_until_idle(self._owner)

"""Ownership of the driver's objects.

A handle is released when Python's last reference to it goes. Whoever passes one to the
driver holds a reference meanwhile, so no other thread can release it in mid-call.
"""

from collections.abc import Callable
from functools import partial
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
    defers_releases = False  # of a context: its buffers are released only once its queues are idle

    @classmethod
    def create(cls: type[H], function: Callable[..., int], parent: "Handle", *rest: object) -> H:
        handle = cls(call(function, parent, *rest))
        handle.parent = parent
        return handle

    def __del__(self) -> None:
        type(self)._release(self)


class ContextHandle(Handle):
    _release = lib.clReleaseContext


class ProgramHandle(Handle):
    _release = lib.clReleaseProgram


class KernelHandle(Handle):
    _release = lib.clReleaseKernel


class SamplerHandle(Handle):
    _release = lib.clReleaseSampler


class EventHandle(Handle):
    _release = lib.clReleaseEvent


class MemoryHandle(Handle):
    """A buffer or an image. Queued commands may still use its host array after its release."""

    _release = lib.clReleaseMemObject
    _is_heir = False
    patience = 0.0  # how long a deferred release may wait, so that the memory is free for the next
    storage: Array | None = None  # the host bytes that a buffer lives in, if it does
    in_use: Any = None  # an `int *` that the driver clears when it lets go of them

    def borrow(self, host: object) -> None:
        """Keeps `host` alive until the driver has destroyed the buffer."""
        in_use = ffi.new("int *", 1)
        self._host, self.in_use = host, in_use
        if status := lib.clear_when_freed(self, in_use):
            self.in_use = None
            raise failure(status, "clSetMemObjectDestructorCallback")

    def __del__(self) -> None:
        context = getattr(self, "parent", None)  # Ctrl-C may have come before it was set
        if isinstance(context, MemoryHandle):  # this is a sub-buffer
            context = context.parent
        if context and context.defers_releases and not (self._is_heir or is_finalizing()):
            heir = MemoryHandle(self)
            vars(heir).update(vars(self), _is_heir=True)
            for queue in list(_open_queues):
                if queue.parent is context:
                    queue.hold_until_idle(heir, self.patience)
            return
        MemoryHandle._release(self)
        if self.in_use and not is_finalizing():
            _backlog.hold_while_set(self.in_use, self._host)


class _Queue(Handle):
    """The owner of a driver's queue. Some drivers block in the release of a busy one."""

    def __del__(self) -> None:
        if not is_finalizing():
            lib.clReleaseCommandQueue(self)

    def hold_until_idle(self, held: object, patience: float = 0) -> None:
        marker = lib.clEnqueueMarkerWithWaitList(self, _orders.AWAITED)
        if marker > 0:
            event = EventHandle(marker)
            lib.clFlush(self)  # in case the first flush failed
            if not patience or lib.poll_event(event, patience):
                _backlog.Line().hold(event, held)
        elif marker < 0:
            lib.clFinish(self)


# Finalizers use these, so none may be collected along with them: that would be in any order.
_open_queues: set[_Queue] = set()


class _Closer:
    """Closes a queue when the backlog lets go of it."""

    def __init__(self, queue: _Queue) -> None:
        self._close = partial(_open_queues.discard, queue)

    def __del__(self) -> None:
        self._close()


class QueueHandle(Handle):
    """When it goes, its queue stays open until that is idle."""

    _queue: _Queue

    @classmethod
    def open(cls, context: Handle, device: int, properties: int) -> "QueueHandle":
        queue = _Queue.create(lib.clCreateCommandQueue, context, device, properties)
        _open_queues.add(queue)
        handle = cls(queue)
        handle.parent, handle._queue = context, queue
        return handle

    def hold_until_idle(self, held: object) -> None:
        """Keeps `held` alive until everything enqueued so far is over."""
        self._queue.hold_until_idle(held)

    def __del__(self) -> None:
        if not is_finalizing():
            self.hold_until_idle(_Closer(self._queue))

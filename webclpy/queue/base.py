"""What every command goes through, and the commands that only order others."""

import sys
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from .. import _backlog, _dispatcher, _native, _orders, _waiting
from .. import constants as cl
from .._dispatcher import Callback
from .._handles import EventHandle, Handle, QueueHandle
from .._native import lib
from .._resource import InfoTable, Resource
from ..device import WebCLDevice
from ..errors import WebCLException, call, failure
from ..event import WaitList, WebCLEvent, wait_handles

if TYPE_CHECKING:
    from ..context import WebCLContext

H = TypeVar("H", bound=Handle)

lib.export_hot_calls(id(_native), id(np.ndarray))


class QueueBase(Resource[QueueHandle]):
    _INVALID = cl.INVALID_COMMAND_QUEUE
    _INFO: ClassVar[InfoTable] = {
        cl.QUEUE_CONTEXT: attrgetter("_context"),
        cl.QUEUE_DEVICE: attrgetter("_device"),
        cl.QUEUE_PROPERTIES: attrgetter("_properties"),
    }

    def __init__(self, context: "WebCLContext", device: WebCLDevice, properties: int) -> None:
        self._device, self._properties = device, properties
        self._in_order = not properties & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        self._line = _backlog.Line()
        # Keys of `_fits`: a launcher for this device, and a buffer checked for a write or a read.
        self._transfer_keys = [sys.intern(f"{context._serial} {way}") for way in ("write", "read")]
        self._key = sys.intern(f"{context._serial} {device.handle}")
        handle = QueueHandle.open(context._live(), device.handle, properties)
        super().__init__(context, handle)

    @property
    def context(self) -> "WebCLContext":
        return self._context

    @property
    def device(self) -> WebCLDevice:
        return self._device

    def enqueueMarker(self, event: WebCLEvent) -> None:
        """Fills `event`, which completes when all earlier commands have."""
        self._submit(lib.clEnqueueMarkerWithWaitList, (), None, _require_fresh(event))

    def enqueueBarrier(
        self, eventWaitList: WaitList = None, event: WebCLEvent | None = None
    ) -> None:
        """Holds later commands back until the listed events, or else all earlier commands, end."""
        self._submit(lib.clEnqueueBarrierWithWaitList, (), eventWaitList, event)

    def enqueueWaitForEvents(self, eventWaitList: Sequence[WebCLEvent]) -> None:
        """Holds later commands back until these events end."""
        if not len(eventWaitList):
            raise WebCLException(cl.INVALID_VALUE, "the list of events is empty")
        self.enqueueBarrier(eventWaitList)

    def flush(self) -> None:
        """Makes sure that the device starts on what is enqueued."""
        call(lib.clFlush, self._live())

    def finish(self, whenFinished: Callback | None = None) -> None:
        """Waits for all commands or, given `whenFinished`, calls that when they are over."""
        if whenFinished is not None:
            task, marker = _dispatcher.bind(whenFinished), WebCLEvent()
            self.enqueueMarker(marker)
            marker._when_done(lambda status: self._handle and task())
            return
        try:
            self._submit(lib.clEnqueueMarkerWithWaitList, (), None, None, True)
        except WebCLException as error:
            if error.code != cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
                raise
            # The marker has failed with an earlier command, maybe before the others were over.
            if status := _waiting.interruptibly(lib.clFinish, self._live()):
                raise failure(status, "clFinish") from None

    def _describe(self) -> str:
        return f"on {self._device.getInfo(cl.DEVICE_NAME)!r}"

    def _handle_of(self, operand: Resource[H], kind: type[Resource[H]]) -> H:
        """Checks that a command's operand is a live `kind` of this queue's context."""
        if type(operand) is not kind:
            raise WebCLException(
                kind._INVALID, f"expected a {kind.__name__}, not {type(operand).__name__}"
            )
        handle = operand._handle or operand._live()
        if operand._context is not self._context:
            raise WebCLException(cl.INVALID_CONTEXT, f"{operand} is of another context")
        return handle

    def _fence(self) -> None:
        """Makes the next command wait for all earlier ones, as scripts expect on any queue."""
        if not self._in_order:
            self.enqueueBarrier()

    def _submit(
        self,
        enqueue: Callable[..., int],
        arguments: tuple[Any, ...],
        waits: WaitList,
        event: WebCLEvent | None,
        blocking: object = False,
        held: object = None,
    ) -> None:
        """Calls `enqueue(queue, *arguments, order)`, and keeps `held` until the command ends."""
        queue = self._handle or self._live()
        if event is not None:
            order = _orders.TRACKED
        elif blocking:
            order = _orders.AWAITED
        else:
            order = _orders.DETACHED if held is None else _orders.TRACKED
        if waits is not None:
            handles = wait_handles(list(waits), self, bool(blocking))
            order = _orders.after(handles, order)
        if event is not None:
            _require_fresh(event)
        try:
            if result := enqueue(queue, *arguments, order):
                self._follow(enqueue, result, event, blocking, held)
        except BaseException:  # such as Ctrl-C, which may come just after the enqueue
            if held is not None:
                queue.hold_until_idle(held)
            raise
        if _backlog.lines and blocking:
            _backlog.sweep()

    def _follow(
        self,
        enqueue: Callable[..., int],
        result: int,
        event: WebCLEvent | None,
        blocking: object,
        held: object,
    ) -> None:
        """Deals with what an enqueue returned: an error, or its event."""
        if result < 0:
            raise failure(result, enqueue.__name__)
        handle = EventHandle(result)
        if event is not None:
            event._fill(self, handle)
            if blocking:
                self.flush()
        if blocking:
            _waiting.block_on(handle, self._context._patience)
        elif held is not None:
            (self._line if self._in_order else _backlog.Line()).hold(handle, held)


def _require_fresh(event: WebCLEvent) -> WebCLEvent:
    if not (isinstance(event, WebCLEvent) and event._is_fresh):
        raise WebCLException(cl.INVALID_EVENT, f"`event` must be a new WebCLEvent(), not {event!r}")
    return event

"""WebCLEvent, WebCLUserEvent and waiting for them."""

import operator
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from . import _backlog, _dispatcher, _info, _waiting
from . import constants as cl
from ._dispatcher import Callback
from ._handles import EventHandle
from ._native import ffi, lib
from ._resource import InfoTable, Resource
from .errors import WebCLException, call

if TYPE_CHECKING:
    from .context import WebCLContext
    from .queue.base import QueueBase

WaitList = Sequence["WebCLEvent"] | None

_PROFILING_KEYS = dict.fromkeys(range(cl.PROFILING_COMMAND_QUEUED, cl.PROFILING_COMMAND_END + 1))
_STATUS_WORDS = ["complete", "running", "submitted", "queued"]


class WebCLEvent(Resource[EventHandle]):
    """Starts empty. Pass it as an enqueue call's `event`, and it follows that command."""

    _INVALID = cl.INVALID_EVENT
    _INFO: ClassVar[InfoTable] = {
        cl.EVENT_COMMAND_QUEUE: attrgetter("_queue"),
        cl.EVENT_CONTEXT: attrgetter("_context"),
        cl.EVENT_COMMAND_TYPE: lambda event: event._command or event._ask(cl.EVENT_COMMAND_TYPE),
        cl.EVENT_COMMAND_EXECUTION_STATUS: attrgetter("status"),
    }

    _handle = None
    _is_fresh = True
    _queue: "QueueBase | None" = None
    _command = 0  # set where the driver's command is not the one that the user asked for

    def __init__(self) -> None:
        pass

    @property
    def status(self) -> int:
        """QUEUED, SUBMITTED, RUNNING, COMPLETE or a negative error code."""
        status: int = lib.event_status(self._live())
        if status > cl.COMPLETE:
            self._flush()  # or a loop that polls might never end
        elif _backlog.lines:
            _backlog.sweep()
        return status

    def getProfilingInfo(self, name: int) -> int:
        """A PROFILING_COMMAND_ time of a finished command, in nanoseconds."""
        handle = self._live()
        _info.look_up(_PROFILING_KEYS, name, self)
        time = ffi.new("uint64_t *")
        call(lib.clGetEventProfilingInfo, handle, name, 8, time, ffi.NULL)
        return int(time[0])

    def setCallback(
        self, commandExecCallbackType: int, notify: Callback, *userData: object
    ) -> None:
        """Calls `notify(event, *userData)` on the dispatcher thread when the command is over."""
        self._live()
        task = _dispatcher.bind(notify, self, *userData)
        if commandExecCallbackType != cl.COMPLETE:
            raise WebCLException(cl.INVALID_VALUE, "a callback can only wait for COMPLETE")
        self._when_done(lambda status: self._handle and task())

    def _free(self) -> None:
        self._is_fresh = False
        super()._free()

    def __await__(self) -> Generator[Any, None, None]:
        import asyncio

        loop = asyncio.get_running_loop()
        over: asyncio.Future[int] = loop.create_future()

        def resolve(status: int) -> None:
            if not over.cancelled():
                over.set_result(status)

        def wake(status: int) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(resolve, status)

        self._when_done(wake)
        _waiting.raise_if_failed((yield from over))

    def __iter__(self) -> NoReturn:
        raise TypeError("events to wait for come in a list: write [event]")

    def __repr__(self) -> str:
        return "<WebCLEvent empty>" if self._is_fresh else super().__repr__()

    def _describe(self) -> str:
        status = self.status
        return _STATUS_WORDS[status] if status >= 0 else f"failed ({status})"

    def _live(self) -> EventHandle:
        if self._is_fresh:
            message = "this WebCLEvent is empty: first pass it as an enqueue call's `event`"
            raise WebCLException(cl.INVALID_EVENT, message)
        return super()._live()

    def _fill(self, queue: "QueueBase", handle: EventHandle) -> None:
        Resource.__init__(self, queue._context, handle)
        self._queue, self._is_fresh = queue, False

    def _ask(self, name: int) -> int:
        return _info.number(_info.query(lib.clGetEventInfo, self._live(), name))

    def _flush(self) -> None:
        call(lib.driver_status)
        if self._queue and (queue := self._queue._handle):  # release flushes too
            call(lib.clFlush, queue)

    def _when_done(self, task: Callable[[int], object]) -> None:
        """Runs `task(status)` on the dispatcher thread, even if the event is released by then."""
        handle = self._live()
        self._flush()
        _dispatcher.when_done(handle, lambda: task(min(lib.event_status(handle), cl.COMPLETE)))


class WebCLUserEvent(WebCLEvent):
    """An event that the program itself completes, to hold commands back."""

    _is_fresh = False

    def __init__(self, context: "WebCLContext") -> None:
        Resource.__init__(self, context, EventHandle.create(lib.clCreateUserEvent, context._live()))

    def setStatus(self, executionStatus: int) -> None:
        """Ends the event, once: with COMPLETE, or with a negative number to fail what waits."""
        handle, status = self._live(), operator.index(executionStatus)
        if not -(2**31) <= status <= cl.COMPLETE:
            raise WebCLException(cl.INVALID_VALUE, "the status must be COMPLETE or negative")
        if self.status <= cl.COMPLETE:
            raise WebCLException(cl.INVALID_OPERATION, "this event's status is already set")
        call(lib.clSetUserEventStatus, handle, status)
        if status < 0:
            _dispatcher.watch_for_failures()


def wait_handles(
    events: Sequence[WebCLEvent], queue: "QueueBase | None", blocking: bool
) -> list[EventHandle]:
    """Checks the wait list of a queue or of the host, and starts what other queues owe to it."""
    context = queue and queue._context
    handles: list[EventHandle] = []
    for event in events:
        handle = event._handle if isinstance(event, WebCLEvent) else None
        if handle is None:
            raise WebCLException(cl.INVALID_EVENT_WAIT_LIST, f"cannot wait for {event!r}")
        context = context or event._context
        if event._context is not context:
            raise WebCLException(cl.INVALID_CONTEXT, "an event to wait for is of another context")
        if event._queue is not queue:
            event._flush()
        handles.append(handle)
    # Drivers differ on a command behind an event that has failed: some never end it.
    for handle in handles:
        _waiting.raise_if_failed(lib.event_status(handle))
    if blocking and any(isinstance(event, WebCLUserEvent) for event in events):
        message = "a blocking call cannot wait for a user event; use a callback or `await`"
        raise WebCLException(cl.INVALID_EVENT_WAIT_LIST, message)
    return handles


def waitForEvents(
    eventWaitList: Sequence[WebCLEvent], whenFinished: Callback | None = None
) -> None:
    """Waits for all of the events or, given `whenFinished`, calls that when they are over."""
    task = None if whenFinished is None else _dispatcher.bind(whenFinished)
    events = list(eventWaitList)
    if not events:
        raise WebCLException(cl.INVALID_VALUE, "the list of events is empty")
    handles = wait_handles(events, None, blocking=task is None)
    if task:
        _after_all(events, task)
        return
    for handle in handles:
        _waiting.block_on(handle, events[0]._context._patience)


def _after_all(events: list[WebCLEvent], task: Callable[[], object]) -> None:
    remaining = len(events)

    def count_down(status: int) -> None:
        nonlocal remaining
        remaining -= 1
        if not remaining and all(event._handle for event in events):
            task()

    for event in events:
        event._when_done(count_down)

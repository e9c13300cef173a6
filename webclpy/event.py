"""WebCLEvent, WebCLUserEvent and waiting for them."""

import operator
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any, ClassVar, NoReturn, SupportsIndex
from weakref import ref

from . import constants as cl
from ._runtime._native import Command, ffi, lib
from ._runtime.callbacks import Callback, bind
from ._runtime.calls import failure, look_up
from ._runtime.handles import Context
from ._runtime.resource import InfoTable, Resource, adopt, handle_of
from .errors import WebCLException

WaitList = Sequence["WebCLEvent"] | None

_PROFILING_KEYS = dict.fromkeys(
    range(cl.PROFILING_COMMAND_QUEUED, cl.PROFILING_COMMAND_COMPLETE + 1)
)
_STATUS_WORDS = ["complete", "running", "submitted", "queued"]
_TIME = ffi.typeof("uint64_t *")


class WebCLEvent(Resource[Command]):
    """Follows a command. It starts empty: pass it as the `event` of `launch` or an enqueue call.

    Then wait with `event.wait()` or `await event`, or put it in another command's
    `eventWaitList`. Passed as `event` again, it stands for the latest command.
    """

    _INVALID = cl.INVALID_EVENT
    _GET_INFO = lib.clGetEventInfo
    _INFO: ClassVar[InfoTable] = {
        cl.EVENT_COMMAND_QUEUE: attrgetter("_queue"),
        cl.EVENT_CONTEXT: attrgetter("_context"),
        cl.EVENT_COMMAND_TYPE: attrgetter("_type"),
        cl.EVENT_COMMAND_EXECUTION_STATUS: attrgetter("status"),
    }

    _is_empty = True
    _queue: Any = None
    _type: int = cl.COMMAND_USER
    _stand_in: Command | None = None

    def __init__(self) -> None:
        self._handle = None

    @staticmethod
    def fromHandle(handle: int) -> "WebCLEvent":
        """Wraps and retains another library's event. One that is wrapped gives the same object."""
        event: WebCLEvent = adopt("event", handle)
        return event

    @property
    def status(self) -> int:
        """QUEUED, SUBMITTED, RUNNING, COMPLETE or a negative error code."""
        return self._live().status

    @property
    def handle(self) -> int:
        """The OpenCL handle, for other libraries. They must retain it to outlive this object."""
        command = self._live()
        if not (command.id or self._stand_in):  # it is held back, so a user event takes its part
            self._stand_in = stand_in = Command(command.context)
            command.add_callback(lambda: stand_in.set_status(command.status))
        return self._publish((self._stand_in or command).id)

    def wait(self) -> None:
        """Waits until the command is over, or another thread has set the user event.

        Raises EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if it has failed, or another command of
        its queue has.
        """
        self._live().wait()

    def getProfilingInfo(self, name: int) -> int:
        """A PROFILING_COMMAND_ time in nanoseconds, from a start that the device chooses.

        Raises PROFILING_INFO_NOT_AVAILABLE unless the command is complete, and its queue was made
        with QUEUE_PROFILING_ENABLE.
        """
        command = self._live()
        look_up(_PROFILING_KEYS, name, self)
        status: int = cl.PROFILING_INFO_NOT_AVAILABLE
        if command.id and not command.has_failed:
            time = ffi.new(_TIME)
            if not (status := lib.clGetEventProfilingInfo(command.id, name, 8, time, ffi.NULL)):
                return int(time[0])
        raise failure(status, "getProfilingInfo")

    def setCallback(
        self, commandExecCallbackType: int, notify: Callback, *userData: object
    ) -> None:
        """Calls `notify(event, *userData)` on the dispatcher thread when the command is over.

        The type must be COMPLETE. A command that fails is over too, so look at `event.status`.
        Releasing the event cancels the call.
        """
        command, task = self._live(), bind(notify, self, *userData)
        if not isinstance(commandExecCallbackType, int) or commandExecCallbackType != cl.COMPLETE:
            raise WebCLException(cl.INVALID_VALUE, "a callback can only wait for COMPLETE")
        command.add_callback(lambda: self._handle and task())

    def __await__(self) -> Generator[Any, None, None]:
        import asyncio

        command, loop = self._live(), asyncio.get_running_loop()
        over: asyncio.Future[None] = loop.create_future()

        def resolve() -> None:
            if not over.cancelled():
                over.set_result(None)

        def wake() -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(resolve)

        command.add_callback(wake)
        yield from over
        command.wait()  # it is over, so this only raises a failure

    def __iter__(self) -> NoReturn:
        raise TypeError("events to wait for come in a list: write [event]")

    def __repr__(self) -> str:
        return "<WebCLEvent empty>" if self._is_empty else super().__repr__()

    def _free(self) -> None:
        self._is_empty = False
        super()._free()

    def _relatives(self) -> list[Resource[Any] | None]:
        return [self._context, self._queue]

    def _describe(self, handle: Command) -> str:
        status = handle.status
        return _STATUS_WORDS[status] if status >= 0 else f"failed ({status})"

    def _live(self) -> Command:
        if self._is_empty:
            message = "this WebCLEvent is empty: first pass it as an enqueue call's `event`"
            raise WebCLException(cl.INVALID_EVENT, message)
        return self._handle or super()._live()


class WebCLUserEvent(WebCLEvent):
    """An event that the program itself ends, from `context.createUserEvent()`.

    Commands that have it in their `eventWaitList` are held back until then. If it is released or
    dropped before that, they fail.
    """

    _is_empty = False

    def __init__(self, context: object, parent: Context) -> None:
        event = Command(parent)
        self._failer = ffi.gc(ffi.NULL, event.abandon)  # cffi calls that as this is collected
        Resource.__init__(self, context, event)

    def setStatus(self, executionStatus: SupportsIndex) -> None:
        """Ends the event, once: with COMPLETE, or with a negative number to fail what waits."""
        event, status = self._live(), operator.index(executionStatus)
        if not -(2**31) <= status <= cl.COMPLETE:
            raise WebCLException(cl.INVALID_VALUE, "the status must be COMPLETE or negative")
        if not event.set_status(status):
            raise WebCLException(cl.INVALID_OPERATION, "this event's status is already set")

    setUserEventStatus = setStatus  # node-webcl's name up to 0.8

    def _free(self) -> None:
        self._failer = None
        super()._free()


def waitForEvents(
    eventWaitList: Sequence[WebCLEvent], whenFinished: Callback | None = None
) -> None:
    """Waits for all of the events or, given `whenFinished`, calls that when they are over.

    Raises EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if one has failed, or another command of
    their queues. Only the form with a callback takes user events.
    """
    task = None if whenFinished is None else bind(whenFinished)
    events = list(eventWaitList)
    if not events:
        raise WebCLException(cl.INVALID_VALUE, "the list of events is empty")
    commands = commands_of(events, None, is_blocking=task is None)
    if task is None:
        for command in commands:
            command.wait()
        return
    remaining = len(commands)

    def count_down() -> None:
        nonlocal remaining
        remaining -= 1
        if not remaining and all(map(handle_of, events)):
            task()

    for command in commands:
        command.add_callback(count_down)


def commands_of(
    events: Iterable[WebCLEvent], context: Context | None, is_blocking: bool
) -> tuple[Command, ...]:
    """Checks a wait list."""
    commands, has_user_event = [], False
    for event in events:
        has_user_event |= isinstance(event, WebCLUserEvent)
        command = handle_of(event) if isinstance(event, WebCLEvent) else None
        if command is None:
            raise WebCLException(cl.INVALID_EVENT_WAIT_LIST, f"cannot wait for {event!r}")
        context = context or command.context
        if command.context is not context:
            raise WebCLException(cl.INVALID_CONTEXT, "an event to wait for is of another context")
        commands.append(command)
    for command in commands:
        if command.has_failed:
            command.wait()  # this raises
    if is_blocking and has_user_event:
        message = (
            "a blocking call cannot wait for a user event; use its `wait`, a callback or `await`"
        )
        raise WebCLException(cl.INVALID_EVENT_WAIT_LIST, message)
    return tuple(commands)


def require_fillable(event: object) -> None:
    is_live = isinstance(event, WebCLEvent) and (event._is_empty or event._handle)
    if not is_live or isinstance(event, WebCLUserEvent):
        raise WebCLException(cl.INVALID_EVENT, f"`event` must be a WebCLEvent(), not {event!r}")


def fill(event: WebCLEvent, command: Command, kind: int, queue: object, context: object) -> None:
    """Makes `event` stand for this command, in place of any earlier one."""
    if earlier := event._handle:
        earlier.context.members.discard(ref(event))
        event._stand_in = None
    Resource.__init__(event, context, command)
    event._queue, event._type, event._is_empty = queue, kind, False

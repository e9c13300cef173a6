"""The one thread that runs users' callbacks."""

import inspect
import itertools
import sys
import threading
from collections.abc import Callable

from . import _backlog
from ._native import lib
from .errors import call

Callback = Callable[..., object]

tasks: dict[int, Callable[[], object]] = {}  # by ticket, until they have run
_awaited: dict[int, int] = {}  # the events that tickets wait for
_tickets = itertools.count(1)
_starting = threading.Lock()
_thread: threading.Thread | None = None


def bind(callback: Callback, *arguments: object) -> Callable[[], object]:
    """Prepares a call as JavaScript makes it: arguments are dropped or padded to fit."""
    if not callable(callback):
        raise TypeError(f"a callback must be callable, which {type(callback).__name__} is not")
    try:
        parameters = inspect.signature(callback).parameters.values()
    except ValueError:  # some built-in functions have no signature
        return lambda: callback(*arguments)
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        # A parameter with a default keeps it, as in `lambda event, index=index: ...`.
        arguments = arguments[: len(positional)]
    padding = [None for p in positional[len(arguments) :] if p.default is p.empty]
    return lambda: callback(*arguments, *padding)


def when_done(event: int, task: Callable[[], object]) -> None:
    """Runs `task` once the event has completed or failed."""
    ticket = _register(task)
    _awaited[ticket] = event
    try:
        call(lib.post_when_done, event, ticket)
    except Exception:
        del tasks[ticket]
        _awaited.pop(ticket, None)
        raise
    if lib.event_status(event) <= 0:  # Oclgrind does not call back for one that is over already
        lib.post_notice(ticket)


def watch_for_failures() -> None:
    """PoCL 3.1 and rusticl do not call back for a failed event. A second notice is ignored."""
    for ticket, event in _awaited.copy().items():
        _backlog.Line().hold(event, _Reminder(ticket))
        _awaited.pop(ticket, None)


class _Reminder(int):
    """A ticket that is posted when the backlog lets go of it."""

    def __del__(self) -> None:
        lib.post_notice(self)


def soon(task: Callable[[], object]) -> None:
    lib.post_notice(_register(task))


def _register(task: Callable[[], object]) -> int:
    global _thread
    with _starting:
        if _thread is None:
            _thread = threading.Thread(target=_dispatch, name="webclpy dispatcher", daemon=True)
            _thread.start()
    ticket = next(_tickets)
    tasks[ticket] = task
    return ticket


def _dispatch() -> None:
    while True:
        ticket = lib.take_notice()
        if _backlog.lines:
            _backlog.sweep()
        try:
            if ticket in tasks:
                tasks[ticket]()
        except BaseException:
            threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), _thread)))
        _awaited.pop(ticket, None)
        tasks.pop(ticket, None)

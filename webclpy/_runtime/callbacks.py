"""The dispatcher: one thread that runs callbacks, and retires commands that nobody waits for."""

import _thread
import inspect
import sys
import threading
from collections.abc import Callable

from ._native import lib, tasks, tend

Callback = Callable[..., object]
Task = Callable[[], object]

DISPATCHER_NAME = "webclpy dispatcher"

_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 0.25
_SPARE_MEMORY_SECONDS = 1.0

background_work: set[object] = set()  # that which will end in a callback


def bind(callback: Callback, *arguments: object) -> Task:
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


def in_background(work: Callable[[], list[Task]]) -> None:
    """Calls `work` on a new thread, and then the tasks that it returns on the dispatcher."""

    def run() -> None:
        try:
            tasks.extend(work())
            lib.ring_alarm()
        finally:
            background_work.discard(run)

    background_work.add(run)
    _thread.start_new_thread(run, ())


def _dispatch() -> None:
    thread = threading.current_thread()
    while True:
        is_busy = tend()
        # Tasks stay in the list while they run, so that the exit can wait for them.
        for task in (due := tasks[:]):
            try:
                task()
            except BaseException:
                threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), thread)))
            del task
        del tasks[: len(due)], due
        lib.free_spare_memory(_SPARE_MEMORY_SECONDS)
        lib.await_alarm(_BUSY_SECONDS if is_busy else _IDLE_SECONDS)


def start_dispatcher() -> None:
    """It is made only now, since Python 3.13.0 cannot start a Thread that is older than a fork."""
    threading.Thread(target=_dispatch, name=DISPATCHER_NAME, daemon=True).start()

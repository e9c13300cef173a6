"""Waits that Ctrl-C can end."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from . import _backlog
from . import constants as cl
from ._native import lib
from .errors import WebCLException, call, failure

# Not every signal wakes a sleeping thread, and on Windows none does.
_SIGNAL_CHECK_SECONDS = 0.1

# Where polling suits, it goes on for this long, since a thread that blocks is slow to wake.
PATIENCE_SECONDS = 2e-3

_Job = tuple[Callable[..., int], tuple[object, ...]]


class _Helper:
    """A thread that blocks in the driver in the main thread's stead."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self.results: SimpleQueue[int] = SimpleQueue()
        threading.Thread(target=self._serve, name="webclpy waiter", daemon=True).start()

    def _serve(self) -> None:
        while job := self.jobs.get():
            result = job[0](*job[1])
            del job  # its handles must not outlive the wait
            self.results.put(result)

    def run(self, job: _Job) -> int:
        self.jobs.put(job)
        while True:
            try:
                return self.results.get(timeout=_SIGNAL_CHECK_SECONDS)
            except Empty:
                pass


_idle_helpers: list[_Helper] = []


def interruptibly(function: Callable[..., int], *arguments: object) -> int:
    """Makes a blocking call, which must not raise. After an interrupt it goes on unattended."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)  # only the main thread receives signals
    call(lib.driver_status)  # a forked child has lost its helpers
    helper = _idle_helpers.pop() if _idle_helpers else _Helper()
    try:
        result = helper.run((function, arguments))
    except BaseException:
        helper.jobs.put(None)
        raise
    _idle_helpers.append(helper)
    return result


def block_on(event: int, patience: float) -> None:
    """Waits for an event whose queue has been flushed."""
    status = lib.poll_event(event, patience)
    if status > cl.COMPLETE:
        result = interruptibly(lib.clWaitForEvents, 1, [event])
        status = lib.event_status(event)
        if result and status >= cl.COMPLETE:
            raise failure(result, "clWaitForEvents")
    if _backlog.lines:
        _backlog.sweep()
    raise_if_failed(status)


def raise_if_failed(status: int) -> None:
    if status < 0:
        raise WebCLException(
            cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            f"an event that was waited for has failed, with status {status}",
        )

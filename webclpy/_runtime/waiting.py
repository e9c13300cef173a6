"""Blocking calls that Ctrl-C can end, and what a wait raises. csrc/waiting.c calls on these."""

import _thread
import gc
import os
import threading
import time
from _queue import Empty, SimpleQueue  # `queue` is slow to import
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from .. import constants as cl
from ..errors import WebCLException
from . import _native
from ._native import Command, Queue, lib
from .calls import failure

T = TypeVar("T")
_Job = tuple[Callable[[], Any], SimpleQueue[tuple[Any, BaseException | None]]]

# Not every signal wakes a sleeping thread, and on Windows none does.
_SIGNAL_CHECK_SECONDS = 0.1
_HELD_CHECK_SECONDS = 1e-3
_IDLE_SECONDS = 0.25
_CHECKS_BEFORE_COLLECTING = 500

running: set[Callable[[], Any]] = set()  # the calls that helper threads have not finished
_inboxes: list[SimpleQueue[_Job | None]] = []  # that of the current helper thread, if there is one
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)


def interruptibly(function: Callable[..., T], *arguments: object) -> T:
    """Calls `function` where Ctrl-C cannot cut it short. Ctrl-C ends only the wait for it."""
    if _thread.get_ident() != threading.main_thread().ident:
        return function(*arguments)  # only the main thread is interrupted
    work = partial(function, *arguments)
    replies: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
    inbox = _inboxes[0] if _inboxes else SimpleQueue()
    try:
        if not _inboxes:
            _thread.start_new_thread(_serve, (inbox,))
        del _inboxes[:]  # a signal handler that waits meanwhile gets a helper of its own
        inbox.put((work, replies))
        while True:
            with suppress(Empty):
                result, error = replies.get(timeout=_SIGNAL_CHECK_SECONDS)
                break
        _inboxes.append(inbox)
    except BaseException:
        del _inboxes[:]
        inbox.put(None)
        raise
    if error is None:
        return result
    try:
        raise error
    finally:
        del error  # or it and its traceback would keep each other alive


def _serve(inbox: SimpleQueue[_Job | None]) -> None:
    while True:
        try:
            # Without a GIL, what a thread has made is freed only when that thread next runs.
            job = inbox.get(timeout=_IDLE_SECONDS)
        except Empty:
            continue
        if job is None:
            return
        work, replies = job
        running.add(work)
        try:
            reply: tuple[Any, BaseException | None] = work(), None
        except BaseException as error:
            reply = None, error
        running.discard(work)
        del job, work  # what the call used must not outlive the wait
        replies.put(reply)
        del reply, replies


def _block(command: Command) -> None:
    """Waits for a command that a short poll has not seen to its end."""
    checks = 0
    while not command.id and command.status > cl.COMPLETE:  # it is behind a user event
        time.sleep(_HELD_CHECK_SECONDS)
        checks += 1
        if checks == _CHECKS_BEFORE_COLLECTING:
            gc.collect()  # the user event may be garbage in a cycle, and so never be set
    if command.id:
        status = interruptibly(_await_event, command)
        if status and command.status > cl.COMPLETE:
            raise failure(status, lib.clWaitForEvents)


def _await_event(command: Command) -> int:
    status: int = lib.clWaitForEvents(1, [command.id])
    return status


def describe_failure(status: int) -> str:
    if status == cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return "a command did not run: an event before it failed, or was dropped without being set"
    return f"a command or an event failed with status {status}, so later results may be wrong"


def _raise_command_failure(command: Command) -> None:
    raise _wait_error(command.status)


def raise_queue_failure(queue: Queue) -> None:
    """A failure is raised by the next wait, and by that of the thread whose command it was.

    Otherwise one thread could take another's failure, and leave it with a stale result.
    A failure that some other thread has raised is kept with its sign turned.
    """
    status = -abs(queue.failures.pop(_thread.get_ident(), 0))
    threads = {thread.ident for thread in threading.enumerate()}
    for thread, other in list(queue.failures.items()):
        status = status or min(other, 0)
        queue.failures[thread] = abs(other)
        if thread and thread not in threads:  # 0 is no thread's, and only has waits come here
            queue.failures.pop(thread, None)
    if status:
        raise _wait_error(status)


def _wait_error(status: int) -> WebCLException:
    _native.unreported.clear()
    return WebCLException(cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, describe_failure(status))


_native.block = _block
_native.raise_command_failure = _raise_command_failure

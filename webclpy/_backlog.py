"""Keeps host memory alive while the driver may still touch it, and no longer.

Waits sweep the backlog, and so does a background thread for programs that never wait.
Adding takes no lock, because finalizers do it at any point of any thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cache
from operator import itemgetter
from queue import SimpleQueue
from typing import Any

from ._native import lib

_SWEEP_SECONDS = 0.05
_CLEARING_SECONDS = 0.01

lines: set["Line"] = set()  # those that hold something
_sweeping = threading.RLock()
_wake_ups: SimpleQueue[None] = SimpleQueue()


class Line:
    """Things held for commands that finish in order, so that only the oldest needs a look."""

    def __init__(self, status_of: Callable[[Any], int] = lib.event_status) -> None:
        self.status_of = status_of
        self.entries: deque[tuple[object, object]] = deque()

    def hold(self, token: object, held: object) -> None:
        """Keeps `held` while the token's status is positive."""
        self.entries.append((token, held))
        if self not in lines:
            lines.add(self)
            _wake_ups.put(None)

    def sweep(self) -> None:
        entries = self.entries
        while entries and self.status_of(entries[0][0]) <= 0:
            entries.popleft()
        if not entries:
            lines.discard(self)
            if entries:  # another thread was just then adding one
                lines.add(self)


def hold_while_set(flag: Any, held: object) -> None:
    if flag[0]:
        Line(itemgetter(0)).hold(flag, held)


def await_clearing(flag: Any) -> None:
    """Gives a driver the moment that it needs to let go of a buffer after its last command."""
    deadline = time.monotonic() + _CLEARING_SECONDS
    while flag[0] and time.monotonic() < deadline:
        time.sleep(1e-5)
        sweep()  # a deferred release happens here
    sweep()


def hold_forever(held: object) -> None:
    hold_while_set([1], held)


def commands_pending() -> bool:
    return any(line.status_of is lib.event_status for line in list(lines))


def sweep() -> None:
    with _sweeping:
        for line in list(lines):
            line.sweep()


@cache
def start_sweeper() -> None:
    # As a daemon thread's argument, `lines` also survives the interpreter's shutdown.
    threading.Thread(
        target=_sweep_forever, args=(lines,), name="webclpy sweeper", daemon=True
    ).start()


def _sweep_forever(busy_lines: set[Line]) -> None:
    while True:
        _wake_ups.get()
        time.sleep(_SWEEP_SECONDS)
        while not _wake_ups.empty():
            _wake_ups.get()
        sweep()
        if busy_lines:
            _wake_ups.put(None)

"""At exit, waits for queued work and its callbacks, as Python does for threads."""

import sys
import threading
import time
from collections.abc import Callable, Iterable

from . import _native, callbacks, waiting
from ._native import lib
from .callbacks import DISPATCHER_NAME

# That of a process which Ctrl-C has ended. Windows calls it STATUS_CONTROL_C_EXIT.
INTERRUPTED_STATUS = 0xC000013A - 2**32 if sys.platform == "win32" else 130

last_checks: list[
    Callable[[], Iterable[object]]
] = []  # each gives failures that no wait has raised
last_acts: list[Callable[[], None]] = []  # for after the wait, however that ends


def wind_down() -> None:
    has_crashed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    is_child = bool(lib.driver_status())  # a fork, in which the driver's threads are gone
    status = 0
    try:
        if not (has_crashed or is_child):
            _finish_work()
            failures = [*map(waiting.describe_failure, _native.unreported)]
            for failure in *failures, *(found for check in last_checks for found in check()):
                status = 1
                print("webclpy:", failure, file=sys.stderr)
    except KeyboardInterrupt:
        status = INTERRUPTED_STATUS
    finally:
        while last_acts:
            last_acts.pop()()
        lib.stop_releasing()
        is_busy = _native.pending_commands() or waiting.running or callbacks.background_work
        if status or is_child or is_busy or _native.tasks:
            lib.skip_exit_handlers(status)


def _finish_work() -> None:
    """Commands that are held back are not pending, so those whose turn never comes are left."""
    daemons = {t.ident for t in threading.enumerate() if t.daemon and t.name != DISPATCHER_NAME}
    _native.sweep()
    earlier = set(_native.pending_commands())
    while True:
        was_calm = not (callbacks.background_work or _native.tasks)
        _native.sweep()
        # A daemon thread may go on enqueuing for ever.
        pending = [c for c in _native.pending_commands() if c in earlier or c.thread not in daemons]
        for command in reversed(pending):
            command.join()
        if not pending:
            if was_calm and not _native.tasks:
                return
            time.sleep(1e-3)

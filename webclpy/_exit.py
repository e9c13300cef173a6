"""Lets the process end cleanly, whatever is in flight."""

import time

from . import _backlog, _dispatcher
from ._handles import QueueHandle
from ._native import lib
from .context import contexts

# Work that is nearly done, and its callbacks, get this long to finish.
_GRACE_SECONDS = 1.0


def wind_down() -> None:
    owners = [r for context in contexts.members() for r in (context, *context._children.members())]
    handles = [owner._handle for owner in owners]
    _backlog.hold_forever(handles)  # a release could block, or free what a kernel is using
    if lib.driver_status():  # a forked child, in which the driver's threads are gone
        lib.skip_exit_handlers()
        return
    for handle in handles:
        if isinstance(handle, QueueHandle):
            handle.hold_until_idle(None)

    deadline = time.monotonic() + _GRACE_SECONDS
    while _backlog.commands_pending() or _dispatcher.tasks:
        if time.monotonic() > deadline:
            _dispatcher.tasks.clear()
            lib.skip_exit_handlers()
            return
        time.sleep(0.001)
        _backlog.sweep()

"""The extension that csrc/ builds: cffi's `ffi` and `lib`, and the types of csrc/module.c.

Only this package calls these, and they do not check the types of their arguments.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

ffi: Any
lib: Any

tasks: list[Callable[[], object]]  # callbacks that are due
unreported: list[int]  # the status of a driver's failure, until some wait has raised

# Python sets these, and C calls them.
failure: Callable[[int, object], Exception]
block: Callable[[Command], None]
raise_command_failure: Callable[[Command], None]

class Handle:
    """Owns what `create(*arguments)` makes, and calls `release(id)` when it is collected."""

    id: int
    parent: Handle | None
    context: Any  # the last of its parents
    host: Any  # the host memory that it lives in, if any
    size: int
    is_shared: bool  # whether something other than our commands may be using it
    is_withheld: bool  # whether it, or its parent, stands for a GL object that is not acquired
    def __new__(
        cls, create: object, release: object, parent: Handle | None, *arguments: object
    ) -> Self: ...
    def live_in(self, host: Handle, is_written: bool, /) -> None: ...
    def overlaps(self, other: Handle, /) -> bool: ...

class Holder:
    """The base of WebCL's objects. C reads its `_handle`."""

class Held:
    """`with Held(lock):` is `with lock:`, but Ctrl-C cannot leave the lock taken."""

    def __new__(cls, lock: object, /) -> Self: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

class Kernel(Handle):
    signature_address: int
    parameters: tuple[Any, ...]
    settings: list[object]
    def in_place(self, arguments: tuple[object, ...], /) -> tuple[Any, ...] | None: ...

class Queue(Handle):
    failures: dict[int, int]  # statuses that no wait has raised yet, by the enqueuing thread
    poll_seconds: float
    is_in_order: bool
    runs_in_flush: bool
    notes_waits: bool  # whether each wait ends in a call of its `note_wait(seconds)`
    needs_marker: bool  # whether the driver may have work that no wait has seen to its end
    def enqueue(
        self,
        wrapper: object,
        arguments: tuple[object, ...],
        waits: tuple[Command, ...] | None = None,
        order: int = 0,
        /,
    ) -> Command: ...
    def launch(
        self,
        kernel: object,
        global_size: object,
        local_size: object,
        offset: object,
        arguments: tuple[object, ...],
        waits: tuple[Command, ...] | None,
        work_dim: object = ...,
        /,
    ) -> Command: ...
    def drain(self, host: Handle = ..., /) -> None: ...
    def copy_in_turn(self, host: int, buffer: int, size: int, reads: bool, /) -> bool: ...
    def flush(self) -> None: ...

class Command:
    """What a queue returns for each enqueue. Calling the class makes or adopts an event."""

    id: int  # the driver's event, or 0 while the command is held back
    queue: Queue | None
    context: Any
    thread: int
    status: int
    has_ended: bool  # as far as is known; it does not ask the driver
    has_failed: bool
    times: tuple[int, int, int] | None  # when it was queued, began and ended, if the driver tells
    def __new__(cls, context: Handle, event: int = 0, queue: Queue | None = None, /) -> Self: ...
    def wait(self) -> None: ...
    def join(self) -> None: ...  # like `wait`, but a failure is not raised
    def add_callback(self, task: Callable[[], object], /) -> None: ...
    def set_status(self, status: int, /) -> bool: ...
    def abandon(self, ignored: object, /) -> None: ...

def lend(array: np.ndarray[Any, Any], is_written: bool, /) -> Handle: ...
def sweep() -> None: ...
def tend() -> bool: ...
def pending_commands() -> list[Command]: ...

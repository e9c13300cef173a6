"""WEBCLPY_CHECK=1: a kernel's write just outside a buffer raises OUT_OF_BOUNDS.

A buffer of our own has guards for life. Any other, such as a sub-buffer or `run`'s array, is copied
to a guarded twin for each launch, and back.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import constants as cl
from ._arguments.parameters import Parameter
from ._arguments.regions import overlap
from ._arguments.signature import Kernel
from ._guards import GUARD_BYTES, guarded_buffer, has_room_for_guards
from ._runtime import shutdown
from ._runtime._native import Command, Handle, Held, Queue, lend, lib
from ._runtime.handles import Buffer, Context, DeviceQueue, Image, Monitor, Sampler
from ._runtime.host import Array
from ._runtime.resource import Resource, handle_of
from .errors import OUT_OF_BOUNDS, WebCLException

# Another library's commands may be waiting for the program, and ours behind them.
_SHARED_WAIT_SECONDS = 2.0
_CORE = os.path.dirname(__file__)


class Pointer(NamedTuple):
    parameter: Parameter
    given: Any  # the buffer that the launch was given
    used: Any  # that, or its twin

    @property
    def layout(self) -> bytes:
        """That of its elements. Where their type is not known, floats are the likeliest."""
        element = getattr(self.parameter, "element", None)
        return element.layout if element else b"f---" if self.used.size % 4 == 0 else b"B"

    @property
    def must_not_change(self) -> bool:
        is_read_only = getattr(self.given, "flags", 0) & cl.MEM_READ_ONLY
        return bool(is_read_only and self.given.size and not self.parameter.is_const)

    def blame(self, problem: str) -> str:
        return self.parameter.error(problem).message


class Inspection:
    """What one launch has left in its buffers' guards, once its `commands` are over."""

    def __init__(self, kernel: Command) -> None:
        self.kernel, self.commands, self.caller = kernel, [kernel], _caller()
        self.zones: list[tuple[Pointer, int, list[Array]]] = []  # with the guards' count of repairs
        self.contents: list[tuple[Pointer, Array, Array]] = []  # before and after

    def findings(self) -> list[str]:
        for command in self.commands:
            command.join()
        if any(command.has_failed for command in self.commands):
            return []
        found = []
        for pointer, repairs, zones in self.zones:
            guards = pointer.used.whole.guards
            if repairs == guards.repairs and (ends := guards.damage(zones)):
                guards.repair()
                found.append(self._describe(pointer, ends))
        for pointer, before, after in self.contents:
            if (changed := np.flatnonzero(before != after)).size:
                where = _elements(*changed[[0, -1]] // len(pointer.layout))
                found.append(pointer.blame(f"is MEM_READ_ONLY, but the kernel wrote {where}"))
        return found

    def _describe(self, pointer: Pointer, ends: list[int]) -> str:
        step, size = len(pointer.layout), pointer.used.size
        strays = [(end - pointer.used.offset) // step for end in ends]
        where = " and ".join(map(_elements, strays[::2], strays[1::2]))
        reach = max(-min(ends), max(ends) + 1 - pointer.used.whole.size)
        further = ", and perhaps further" * (reach > GUARD_BYTES - step)
        count = f"{size // step} elements" + f" and {size % step} bytes" * bool(size % step)
        return pointer.blame(f"has {count}, but the kernel wrote {where}{further}")


class CheckedQueue(DeviceQueue):
    """A launch waits for its kernel, unless that is behind what the program has yet to do."""

    def __init__(self, *arguments: object) -> None:
        self._lock = threading.RLock()  # nothing may come between a twin's copies and its kernel
        self._inspections: list[Inspection] = []
        self.findings: list[str] = []  # those that have not been raised

    def enqueue(self, *arguments: Any) -> Command:
        with Held(self._lock):
            return super().enqueue(*arguments)

    def copy_in_turn(self, host: int, buffer: int, size: int, reads: bool, /) -> bool:
        return False

    def launch(self, kernel: Any, *rest: Any) -> Command:
        size, local, offset, values, waits = rest[:5]
        handle, is_webcls = _kernel_of(kernel), len(rest) > 5  # that call adds its workDim
        values = list(handle.settings if handle and is_webcls else values)
        if not (pointers := _pointers(handle, values, self.context)):
            with Held(self._lock):
                return super().launch(kernel, *rest)
        with Held(self._lock):
            for pointer in pointers:
                values[pointer.parameter.position] = pointer.used
            # One for each buffer: a parameter that can write to it, if there is one.
            pointers = list({id(p.used): p for p in sorted(pointers, key=_is_writable)}.values())
            before, waits = self._prepare(pointers, waits)
            command = super().launch(kernel, size, local, offset, tuple(values), waits, *rest[5:])
            copies = [
                self._copy(p.used, p.given, (command,)) for p in pointers if _is_copied_back(p)
            ]
            inspection = self._inspect(command, pointers, before)
            inspection.commands += copies
        try:
            if not self._is_over(inspection.commands):
                if len(copies) > 1:  # one command must stand for them all
                    copies = [self.enqueue(lib.clEnqueueMarkerWithWaitList, (), tuple(copies))]
                return copies[0] if copies else command
            self._raise_findings()
            return command
        finally:
            if inspection in self._inspections:  # there may be no wait to let go of it
                command.add_callback(self.settle)

    def raise_failure(self) -> None:
        self._raise_findings()
        super().raise_failure()

    def settle(self) -> None:
        """Looks into each launch that is over."""
        with Held(self._lock):
            for inspection in [i for i in self._inspections if i.kernel.status <= cl.COMPLETE]:
                if found := inspection.findings():
                    self.findings.append(
                        f"{'; '.join(found)}. It was launched at {inspection.caller}."
                    )
                self._inspections.remove(inspection)
            if not (self._inspections or self.findings):
                self.failures.pop(0, None)
                _queues_to_ask.discard(self)

    def take_findings(self) -> list[str]:
        with Held(self._lock):
            self.settle()
            taken, self.findings = self.findings, []
            if taken:
                self.settle()
        return taken

    def _prepare(self, pointers: list[Pointer], waits: Any) -> tuple[dict[int, Array], Any]:
        """Arms the guards and fills the twins. Gives what must not change, and what to wait for."""
        before, commands = {}, []
        for pointer in pointers:
            if guards := _guards_of(pointer.used):
                guards.arm(pointer.used.whole.size, pointer.layout)
            if pointer.used is not pointer.given and pointer.given.size:
                commands.append(self._copy(pointer.given, pointer.used, waits))
            if pointer.must_not_change:
                before[id(pointer)], read = self._read(pointer.given, waits)
                commands.append(read)
        return before, tuple(commands) or waits

    def _inspect(
        self, kernel: Command, pointers: list[Pointer], before: dict[int, Array]
    ) -> Inspection:
        inspection = Inspection(kernel)
        is_awaited = bool(kernel.id) and not self.context.is_shared
        for pointer in pointers:
            if guards := _guards_of(pointer.used):
                zones, reads = guards.read(self, kernel, is_awaited)
                inspection.zones.append((pointer, guards.repairs, zones))
                inspection.commands += reads
            if pointer.must_not_change:
                after, read = self._read(pointer.used, (kernel,))
                inspection.contents.append((pointer, before[id(pointer)], after))
                inspection.commands.append(read)
        self._inspections.append(inspection)
        self.failures[0] = 0  # with that, each wait calls `raise_failure`
        _queues_to_ask.add(self)
        return inspection

    def _is_over(self, commands: list[Command]) -> bool:
        if not all(command.id for command in commands):
            return False
        if self.context.is_shared:
            started = time.monotonic()
            while any(command.status > cl.COMPLETE for command in commands):
                if (waited := time.monotonic() - started) > _SHARED_WAIT_SECONDS:
                    return False
                time.sleep(waited / 20)
        for command in commands:
            command.join()
        return True

    def _raise_findings(self) -> None:
        if findings := self.take_findings():
            raise WebCLException(OUT_OF_BOUNDS, "\n".join(findings))

    def _copy(self, source: Handle, target: Handle, waits: Any) -> Command:
        return Queue.enqueue(
            self, lib.clEnqueueCopyBuffer, (source, target, 0, 0, source.size), waits
        )

    def _read(self, buffer: Handle, waits: Any) -> tuple[Array, Command]:
        read = buffer, 0, buffer.size, lend(copy := np.empty(buffer.size, np.uint8), True)
        return copy, Queue.enqueue(self, lib.clEnqueueReadBuffer, read, waits)


class Checker(Monitor):
    queue_class = CheckedQueue

    def create_buffer(
        self, context: Context, flags: int, size: int, source: Handle | None, is_set: bool
    ) -> Buffer:
        return guarded_buffer(context, size, source, is_set)


_queues_to_ask: set[CheckedQueue] = set()


def unraised_findings() -> Iterator[str]:
    """What launches have done that no wait on their queues has followed."""
    for queue in list(_queues_to_ask):
        yield from queue.take_findings()


shutdown.last_checks.append(unraised_findings)


def _kernel_of(kernel: object) -> Kernel | None:
    handle = handle_of(kernel) if isinstance(kernel, Resource) else None
    return handle if isinstance(handle, Kernel) else None


def _pointers(kernel: Kernel | None, values: list[Any], context: Context) -> list[Pointer]:
    """The buffers among a launch's arguments; or none, if the launch is going to refuse one."""
    if not kernel or kernel.context is not context or len(values) != len(kernel.parameters):
        return []
    given: dict[Parameter, Any] = {}
    for parameter in kernel.pointers:
        value = values[parameter.position]
        try:
            handle = parameter.convert(value) if isinstance(value, Resource) else value
        except WebCLException:
            return []
        if isinstance(handle, Handle) and not isinstance(handle, (Image, Sampler)):
            if handle.is_withheld:
                return []
            given[parameter] = handle
    buffers = set(given.values())
    twins = {
        b: _twin(b) for b in buffers if not getattr(b, "guards", None) and _can_move(b, buffers)
    }
    return [Pointer(parameter, b, twins.get(b, b)) for parameter, b in given.items()]


def _can_move(buffer: Handle, buffers: set[Handle]) -> bool:
    """A twin would not see what the kernel writes to the same bytes through another parameter."""
    home, start = _place(buffer)
    for other in buffers - {buffer}:
        other_home, other_start = _place(other)
        if home is other_home and overlap([start], [buffer.size], [other_start], [other.size]):
            return False
    return has_room_for_guards(buffer.context, buffer.size)


def _place(buffer: Any) -> tuple[object, int]:
    """The memory that a buffer is in, which is None for the host's, and where in that."""
    whole, offset = getattr(buffer, "whole", buffer), getattr(buffer, "offset", 0)
    return (None, whole.host.id + offset) if whole.host else (whole, offset)


def _twin(buffer: Handle) -> Buffer:
    twin = guarded_buffer(buffer.context, buffer.size or 1, None, is_set=False)
    twin.size = buffer.size
    return twin


def _guards_of(buffer: Any) -> Any:
    return buffer.whole.guards if isinstance(buffer, Buffer) else None


def _is_writable(pointer: Pointer) -> bool:
    return not pointer.parameter.is_const


def _is_copied_back(pointer: Pointer) -> bool:
    is_twin = pointer.used is not pointer.given and pointer.given.size > 0
    return is_twin and _is_writable(pointer) and not pointer.must_not_change


def _elements(first: int, last: int) -> str:
    return f"element {first}" if first == last else f"elements {first} to {last}"


def _caller() -> str:
    """The line that called into the binding. Its samples are callers like any other."""
    frame = sys._getframe(1)  # noqa: SLF001
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == _CORE:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"

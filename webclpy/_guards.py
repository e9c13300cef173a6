"""The zones before and after a buffer in which the checker looks for stray writes."""

import itertools
import threading
from functools import lru_cache

import numpy as np

from . import constants as cl
from ._runtime._native import Command, Handle, Held, Queue, lend, lib
from ._runtime.handles import (
    Buffer,
    Context,
    create_buffer_in,
    initialized,
    plain_buffer,
    service_queue_of,
)
from ._runtime.host import Array, allocate

GUARD_BYTES = 32 << 10

# Signalling NaNs, since arithmetic leaves a quiet one as it is, and its write would not show.
_NANS = {"e": 0x7D00, "f": 0x7FA5A500, "d": 0x7FF4A5A5A5A5A500}
_LOUD_BYTE = 0x81
# Patterns differ between buffers, so that a copy from one guard to another shows.
_salts = itertools.cycle(range(1, 62))


class Guards:
    """They get their pattern at the buffer's first launch, when its element type is known."""

    def __init__(self, outer: Handle, memory: Array | None) -> None:
        """`outer` spans the guards and the buffer. On a CPU, `memory` is its bytes."""
        self.outer, self.memory = outer, memory
        self.zones: dict[int, bytes] = {}  # the right contents, by where they begin in `outer`
        self.repairs = 0
        self._lock = threading.Lock()

    def arm(self, size: int, layout: bytes) -> None:
        with Held(self._lock):
            if not self.zones:
                pattern = _pattern(layout, next(_salts))
                starts = -GUARD_BYTES, size
                zones = {GUARD_BYTES + n: pattern[n % len(layout) :][:GUARD_BYTES] for n in starts}
                self._write(zones)
                self.zones = zones

    def repair(self) -> None:
        self.repairs += 1
        self._write(self.zones)

    def read(
        self, queue: Queue, after: Command, is_over: bool
    ) -> tuple[list[Array], list[Command]]:
        """The zones as a command leaves them, and the commands that must end before they are."""
        if self.memory is not None and is_over:
            return [self.memory[start : start + GUARD_BYTES] for start in self.zones], []
        copies = [np.empty(GUARD_BYTES, np.uint8) for _ in self.zones]
        reads = [
            (self.outer, n, GUARD_BYTES, lend(c, True))
            for n, c in zip(self.zones, copies, strict=True)
        ]
        return copies, [
            Queue.enqueue(queue, lib.clEnqueueReadBuffer, read, (after,)) for read in reads
        ]

    def damage(self, found: list[Array]) -> list[int]:
        """The first and last changed byte of each damaged zone, from the buffer's start."""
        ends = []
        for (start, right), zone in zip(self.zones.items(), found, strict=True):
            if zone.tobytes() != right:
                changed = np.flatnonzero(zone != np.frombuffer(right, np.uint8))
                ends += (changed[[0, -1]] + start - GUARD_BYTES).tolist()
        return ends

    def _write(self, zones: dict[int, bytes]) -> None:
        for start, pattern in zones.items():
            data = np.frombuffer(pattern, np.uint8)
            if self.memory is None:
                write = self.outer, start, GUARD_BYTES, lend(data, False)
                service_queue_of(self.outer.context).enqueue(lib.clEnqueueWriteBuffer, write).wait()
            else:
                self.memory[start : start + GUARD_BYTES] = data


def has_room_for_guards(context: Context, size: int) -> bool:
    return size + 2 * GUARD_BYTES <= context.max_allocation


def guarded_buffer(context: Context, size: int, source: Handle | None, is_set: bool) -> Buffer:
    """It takes what `create_buffer` does."""
    if not has_room_for_guards(context, size):
        return plain_buffer(context, cl.MEM_READ_WRITE, size, source, is_set)
    span = size + 2 * GUARD_BYTES
    if context.quirks.direct_alignment:
        # Room that is never touched costs nothing, and keeps a long overrun off the heap.
        memory = np.asarray(allocate(span + size, is_set and source is None))
        outer: Handle = create_buffer_in(context, cl.MEM_READ_WRITE, span, lend(memory, True))
        inside = lend(memory[GUARD_BYTES : GUARD_BYTES + size], True)
        if source is not None:
            lib.copy_memory(inside, source, size)
        buffer = create_buffer_in(context, cl.MEM_READ_WRITE, size, inside)
        buffer.guards = Guards(outer, memory)
        return buffer
    arguments = context, cl.MEM_READ_WRITE, span, 0
    outer = Handle(lib.clCreateBuffer, lib.clReleaseMemObject, context, *arguments)
    region = outer, 0, cl.BUFFER_CREATE_TYPE_REGION, (GUARD_BYTES, size)
    buffer = Buffer(lib.clCreateSubBuffer, lib.clReleaseMemObject, outer, *region)
    outer.size, buffer.size, buffer.inset, buffer.mappings = span, size, GUARD_BYTES, []
    buffer.guards = Guards(outer, None)
    return initialized(buffer, source) if is_set else buffer


@lru_cache(256)
def _pattern(layout: bytes, salt: int) -> bytes:
    """Elements of that layout, enough for a zone that begins anywhere in one."""
    element = bytearray([_LOUD_BYTE + 2 * salt]) * len(layout)
    for code, bits in _NANS.items():
        nan = np.array(bits + salt, f"u{np.dtype(code).itemsize}").tobytes()
        for start in np.flatnonzero(np.frombuffer(layout, np.uint8) == ord(code)):
            element[start : start + len(nan)] = nan
    return bytes(element) * (GUARD_BYTES // len(layout) + 2)

"""Cuts a stream into chunks, by count or by time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._device import ALIGNMENT, Array, Device, Memory
from ._events import Events, allocate, unpack_triggers
from ._survey import Survey
from ._windows import Windows

# Chunks are views of columns of about this many events, so that few are ever copied.
_TAPE_EVENTS = 1 << 20
_SLACK_EVENTS = 1 << 15  # decoding stops at a block's end, somewhat past a chunk's


class Tape:
    """Decoded events that wait to be cut off: rows `start` to `end`, and their triggers."""

    def __init__(self, device: Device, capacity: int, on_device: bool) -> None:
        self._device, self._on_device = device, on_device
        self._capacity = min(capacity, device.largest_buffer // 8) if on_device else capacity
        self.events = allocate(device, 0, on_device)
        self.start = self.end = 0
        self._marks: list[Array] = []

    def extend(self, survey: Survey) -> Iterator[tuple[int, Memory, int]]:
        """Decodes a survey in steps. After each, yields the first of its new rows, a column that
        has their times where kernels can read them, and the row at which that begins.
        """
        first = 0
        while first < survey.blocks:
            last = survey.run_end(first, len(self.events) - self.end)
            if last == first:
                self._renew(int(survey.events[first + 1] - survey.events[first]))
                last = max(survey.run_end(first, len(self.events) - self.end), first + 1)
            fresh = self.end
            self.end += int(survey.events[last] - survey.events[first])
            yield fresh, *self._decode(survey, first, last, fresh)
            first = last

    def cut(self, row: int, time: float) -> Events:
        """The events before `row`. Triggers right at the cut go with them if before `time`."""
        start, columns = self.start, self.events.columns().items()
        if self._on_device:
            parts: Any = {n: self._device.part(c, start, row - start) for n, c in columns}
        else:
            parts = {name: column[start:row] for name, column in columns}
        chunk = Events(**parts)
        self.start = row
        if self._marks and self._marks[0][0, 1] >> 8 <= row:
            marks = self._marks[0] if len(self._marks) == 1 else np.concatenate(self._marks)
            count, end = _rows_before(marks, row), _rows_before(marks, row + 1)
            count += int(np.append(marks[count:end, 0] >= time, True).argmax())
            chunk.triggers = unpack_triggers(marks[:count])
            self._marks = [marks[count:]] if count < len(marks) else []
        return chunk

    def rest(self) -> Iterator[Events]:
        if self.start < self.end or self._marks:
            yield self.cut(self.end, np.inf)

    def _decode(self, survey: Survey, first: int, last: int, at: int) -> tuple[Memory, int]:
        is_staged = not (self._on_device or self._device.shares_memory)
        events, base = (
            (allocate(self._device, self.end - at, True), at) if is_staged else (self.events, 0)
        )
        if len(marks := survey.decode_into(events, at - base, first, last)):
            marks[:, 1] += base << 8
            self._marks.append(marks)
        for name, column in events.columns().items() if is_staged else ():
            self._device.queue.download(column, self.events[name][at : self.end])
        if is_staged or self._on_device:
            return events.t, base
        return events.t[at - at % ALIGNMENT : self.end], at - at % ALIGNMENT

    def _renew(self, room: int) -> None:
        old, waiting = self.events, self.end - self.start
        self.events = allocate(
            self._device, max(self._capacity, 2 * waiting + room), self._on_device
        )
        for name, column in old.columns().items():
            self._device.copy(column, self.start, self.events[name], 0, waiting)
        for marks in self._marks:
            marks[:, 1] -= self.start << 8
        self.start, self.end = 0, waiting


def _rows_before(marks: Array, row: int) -> int:
    """How many triggers have an earlier row than this as their next event's."""
    return bisect_left(marks[:, 1], row << 8)


def by_count(
    surveys: Iterable[Survey], device: Device, count: int, on_device: bool
) -> Iterator[Events]:
    whole_chunks = max(_TAPE_EVENTS // count, 1) * count
    tape = Tape(device, min(whole_chunks, 16 * _TAPE_EVENTS) + _SLACK_EVENTS, on_device)
    for survey in surveys:
        for _ in tape.extend(survey):
            while tape.end - tape.start >= count:
                yield tape.cut(tape.start + count, -np.inf)
    yield from tape.rest()


def by_time(
    surveys: Iterable[Survey], device: Device, windows: Windows, on_device: bool
) -> Iterator[Events]:
    tape = Tape(device, 2 * _TAPE_EVENTS, on_device)
    for survey in surveys:
        for fresh, t, base in tape.extend(survey):
            for cuts, times in windows.close(t, fresh - base, tape.end - base):
                for row, time in zip(cuts.tolist(), times.tolist(), strict=True):
                    yield tape.cut(base + row, time)
    for time in windows.remaining_ends():
        yield tape.cut(tape.end, time)
    yield from tape.rest()

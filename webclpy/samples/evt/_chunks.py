"""Cuts a stream into chunks, by count or by time."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

import numpy as np

from .._device import ALIGNMENT, Array, Device
from ._events import Events, select_rows, unpack_triggers
from ._survey import Survey
from ._windows import Windows

# Chunks are views of columns of about this many events, so that few are ever copied.
_TAPE_EVENTS = 1 << 20
_SLACK_EVENTS = 1 << 15  # decoding stops at a block's end, somewhat past a chunk's


class Tape:
    """Decoded events that wait to be cut off: rows `start` to `end`, and their triggers."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.events = Events.allocate(0)
        self.start = self.end = 0
        self._marks: list[Array] = []

    def extend(self, survey: Survey) -> Iterator[int]:
        """Decodes a survey in steps. After each, yields the first of its new rows."""
        first = 0
        while first < survey.blocks:
            last = survey.run_end(first, len(self.events) - self.end)
            if last == first:
                self._renew(int(survey.events[first + 1] - survey.events[first]))
                last = max(survey.run_end(first, len(self.events) - self.end), first + 1)
            if len(marks := survey.decode_into(self.events, self.end, first, last)):
                self._marks.append(marks)
            count = int(survey.events[last] - survey.events[first])
            self.end += count
            yield self.end - count
            first = last

    def cut(self, row: int, time: float) -> Events:
        """The events before `row`. Triggers right at the cut go with them if before `time`."""
        chunk = select_rows(self.events, slice(self.start, row))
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

    def _renew(self, room: int) -> None:
        waiting = select_rows(self.events, slice(self.start, self.end))
        self.events = Events.allocate(max(self._capacity, 2 * len(waiting) + room))
        for name, column in waiting.columns().items():
            self.events[name][: len(waiting)] = column
        for marks in self._marks:
            marks[:, 1] -= self.start << 8
        self.start, self.end = 0, len(waiting)


def _rows_before(marks: Array, row: int) -> int:
    """How many triggers have an earlier row than this as their next event's."""
    return bisect_left(marks[:, 1], row << 8)


def by_count(surveys: Iterable[Survey], count: int) -> Iterator[Events]:
    whole_chunks = max(_TAPE_EVENTS // count, 1) * count
    tape = Tape(min(whole_chunks, 16 * _TAPE_EVENTS) + _SLACK_EVENTS)
    for survey in surveys:
        for _ in tape.extend(survey):
            while tape.end - tape.start >= count:
                yield tape.cut(tape.start + count, -np.inf)
    yield from tape.rest()


def by_time(surveys: Iterable[Survey], device: Device, microseconds: int) -> Iterator[Events]:
    tape, windows = Tape(2 * _TAPE_EVENTS), Windows(device, microseconds)
    for survey in surveys:
        for fresh in tape.extend(survey):
            base = fresh - fresh % ALIGNMENT
            t = tape.events.t[base : tape.end]
            for cuts, times in windows.close(t, fresh - base, len(t)):
                for row, time in zip(cuts.tolist(), times.tolist(), strict=True):
                    yield tape.cut(base + row, time)
    yield from tape.rest()

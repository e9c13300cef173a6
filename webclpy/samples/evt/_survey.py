"""Drives kernels/evt.cl: surveys a piece of a stream, then decodes any of its blocks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

import webclpy as webcl

from .._device import ALIGNMENT, MOST_GROUP_SIZE, Array, Device, Kernels, define, pieces
from ._events import Events, unpack_triggers
from ._formats import Format

# `Summary` of kernels/evt_state.cl.
SUMMARY_FIELDS = """events triggers early_events early_triggers first_high high rollovers
    least_high most_high low row base advance types unused0 unused1""".split()  # noqa: SIM905
_AT = {name: index for index, name in enumerate(SUMMARY_FIELDS)}
NONE = 2**32 - 1

_UNSET = ("first_high", "high", "least_high", "low", "row", "base")
INITIAL_STATE = np.array([NONE if name in _UNSET else 0 for name in SUMMARY_FIELDS], np.uint32)

_TRIGGER_BYTES = 16
_SMALL_WORDS = 1 << 17


def block_words_for(device: Device, words: int) -> int:
    """On a CPU, a few blocks for each core, but none too large for its cache."""
    if not device.on_cpu:
        return 256
    # Even a block of nothing but vectors must decode within the device's largest buffer.
    return min(max(words // (4 * device.cores), 1024), 16384, device.largest_buffer // 512)


def _kernels(device: Device, layout: Format) -> Kernels:
    sources = "lanes.cl", "evt_words.cl", "evt_state.cl", layout.source, "evt_emit.cl", "evt.cl"
    return device.kernels(*sources, macros=_macros(layout))


@cache
def _macros(layout: Format) -> str:
    return define(
        Word=layout.typed_part,
        WORD_BYTES=layout.word_bytes,
        TYPED_AT=layout.typed_at,
        MOST_EVENTS_PER_WORD=layout.most_events_per_word,
        HIGH_SHIFT=layout.high_shift,
        CLOCK_BITS=layout.clock_bits,
        ROLLOVER_FALL=layout.rollover_fall,
        MOST_GROUP_SIZE=MOST_GROUP_SIZE,
    )


class Survey:
    """Whole words that fit the device, with the decoder's state at the start of each block."""

    def __init__(
        self, device: Device, layout: Format, payload: Array, state: Array, shift: bool
    ) -> None:
        self._device, self._layout, self._payload = device, layout, payload
        self._kernels = _kernels(device, layout)
        words = len(payload) // layout.word_bytes
        block_words = block_words_for(device, words)
        self._shape = words, block_words
        self.blocks = -(-words // block_words)

        self._input: tuple[object, int] | None = device.input(payload)
        self._states = webcl.alignedArray((self.blocks + 1, len(SUMMARY_FIELDS)), np.uint32)
        arguments = *self._input, *self._shape
        if device.on_cpu and words <= _SMALL_WORDS:
            self._states[0] = state
            device.run(self._kernels["survey"], 1, *arguments, self._states)
        else:
            device.run(self._kernels["summarize"], self.blocks, *arguments, outputs=[self._states])
            self._states[0] = state
            device.run(self._kernels["scan"], 1, self._states, len(self._states))

        # How many come before each block, and last, in all.
        self.events, self.triggers = self._column("events"), self._column("triggers")
        first_high = int(self._states[-1, _AT["first_high"]])
        self._origin = max(first_high - layout.origin_lead, 0) << layout.high_shift if shift else 0

    def final_state(self) -> Array:
        """What the next piece starts from."""
        state: Array = self._states[-1].copy()
        state[: _AT["first_high"]] = 0
        return state

    def time_bounds(self) -> tuple[Array, Array]:
        """For each block, a time that nothing in it precedes, and one that nothing reaches."""
        high, rollovers = self._column("high")[:-1], self._column("rollovers")
        least = np.minimum(self._column("least_high")[1:], high)
        most = np.maximum(self._column("most_high")[1:], np.where(high == NONE, 0, high))
        epochs = (rollovers << self._layout.clock_bits) - self._origin
        rolls = epochs[:-1] != epochs[1:]
        shift = self._layout.high_shift
        return (
            epochs[:-1] + np.where(rolls, 0, least << shift),
            epochs[1:] + np.where(rolls, 1 << self._layout.clock_bits, most + 1 << shift),
        )

    def leave_device(self) -> None:
        """Frees the device's copy of the words until they are needed again."""
        self._input = None

    def run_end(self, first: int, most_events: int, most_triggers: int = 1 << 20) -> int:
        """Where a run of blocks must end to have no more than so many, and to fit the device."""
        end, fits = self.blocks, self._device.largest_buffer // _TRIGGER_BYTES
        for counts, most in (self.events, most_events), (self.triggers, most_triggers):
            if (limit := counts[first] + min(most, fits)) < counts[-1]:
                end = min(end, int(counts.searchsorted(limit, "right")) - 1)
        return end

    def runs(
        self, most_events: int, first: int = 0, stop: int | None = None
    ) -> Iterator[tuple[int, int]]:
        stop = self.blocks if stop is None else stop
        while first < stop:
            last = min(max(self.run_end(first, most_events), first + 1), stop)
            yield first, last
            first = last

    def emit(self, first: int, last: int, columns: Sequence[Any], offset: int = 0) -> Array:
        """Decodes a run into columns from row `offset` on, and returns its triggers' marks."""
        count = self.triggers[last] - self.triggers[first]
        marks = webcl.alignedArray((count or 1, 2), np.int64)  # `run` is slower with an empty array
        if count or self.events[last] > self.events[first]:
            self._input = self._input or self._device.input(self._payload)
            arguments = *self._input, *self._shape, self._states, first, last, offset, self._origin
            self._device.run(
                self._kernels["emit"], last - first, *arguments, outputs=[*columns, marks]
            )
        return marks[:count]

    def decode_into(self, events: Events, at: int, first: int, last: int) -> Array:
        """Like `emit`, for host columns from row `at` on."""
        # Columns that start at an aligned row can be used in place.
        offset = at % ALIGNMENT if self._device.shares_memory else 0
        rows = slice(at - offset, at + self.events[last] - self.events[first])
        marks = self.emit(
            first, last, [column[rows] for column in events.columns().values()], offset
        )
        if len(marks):
            marks[:, 1] += rows.start << 8
        return marks

    def decode(self, first: int, last: int) -> Events:
        events = Events.allocate(self.events[last] - self.events[first])
        events.triggers = unpack_triggers(self.decode_into(events, 0, first, last))
        return events

    def _column(self, name: str) -> Array:
        return self._states[:, _AT[name]].astype(np.int64)


class Surveyor:
    """Follows a stream through data that may be cut anywhere, even inside a word."""

    def __init__(self, device: Device, layout: Format, shift: bool = False) -> None:
        self.device, self._layout, self._shift = device, layout, shift
        self._state = INITIAL_STATE
        self._partial_word = np.empty(0, np.uint8)

    def surveys(self, stream: Iterable[Array]) -> Iterator[Survey]:
        word_bytes = self._layout.word_bytes
        for data in stream:
            if len(self._partial_word):
                data = np.concatenate([self._partial_word, data])
            whole = len(data) - len(data) % word_bytes
            for piece in pieces(whole, self.device.piece_bytes // word_bytes * word_bytes):
                survey = Survey(self.device, self._layout, data[piece], self._state, self._shift)
                self._state = survey.final_state()
                yield survey
            self._partial_word = data[whole:].copy()

"""Drives kernels/evt.cl: surveys a piece of a stream, then decodes any of its blocks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

import webclpy as webcl

from .._device import ALIGNMENT, Array, Device, Kernels, pieces
from ._events import Events, Triggers
from ._formats import Format

# `Summary` of kernels/evt_state.cl.
SUMMARY_FIELDS = """events triggers early_events early_triggers first_high high rollovers
    least_high most_high low row base advance types unused0 unused1""".split()  # noqa: SIM905
_AT = {name: index for index, name in enumerate(SUMMARY_FIELDS)}
NONE = 2**32 - 1

_UNSET = ("first_high", "high", "least_high", "low", "row", "base")
INITIAL_STATE = np.array([NONE if name in _UNSET else 0 for name in SUMMARY_FIELDS], np.uint32)

_TRIGGER_BYTES = 16


def block_words_for(device: Device, words: int) -> int:
    """On a CPU, a few blocks for each core, but none too large for its cache."""
    if not device.on_cpu:
        return 256
    return min(max(words // (4 * device.cores), 1024), 16384)


def _kernels(device: Device, layout: Format) -> Kernels:
    return device.kernels(
        *("evt_words.cl", "evt_state.cl", layout.source, "evt.cl"),
        Word=layout.typed_part,
        WORD_BYTES=layout.word_bytes,
        TYPED_AT=layout.typed_at,
        MOST_EVENTS_PER_WORD=layout.most_events_per_word,
        HIGH_SHIFT=layout.high_shift,
        CLOCK_BITS=layout.clock_bits,
        ROLLOVER_FALL=layout.rollover_fall,
        SCAN_ITEMS=1 if device.on_cpu else device.group_size,
    )


class Survey:
    """Whole words that fit the device, with the decoder's state at the start of each block."""

    def __init__(self, device: Device, layout: Format, payload: Array, state: Array) -> None:
        self._device, self._payload, self.layout = device, payload, layout
        self._kernels = _kernels(device, layout)
        words = len(payload) // layout.word_bytes
        block_words = block_words_for(device, words)
        self._shape = words, block_words
        self.blocks = -(-words // block_words)

        self._input: tuple[object, int] | None = device.input(payload)
        self._states = webcl.alignedArray((self.blocks + 1, len(SUMMARY_FIELDS)), np.uint32)
        device.run(self._kernels["summarize"], self.blocks, *self._input, *self._shape, outputs=[self._states])
        self._states[0] = state
        scan_items = 1 if device.on_cpu else device.group_size
        device.run(self._kernels["scan"], scan_items, self._states, len(self._states))

        # How many come before each block, and last, in all.
        self.events = self.column("events").astype(np.int64)
        self.triggers = self.column("triggers").astype(np.int64)

    def column(self, name: str) -> Array:
        """One field of the state before each block, and after the last."""
        return self._states[:, _AT[name]]

    def final_state(self) -> Array:
        """What the next piece starts from."""
        state: Array = self._states[-1].copy()
        state[: _AT["first_high"]] = 0
        return state

    def leave_device(self) -> None:
        """Frees the device's copy of the words until they are needed again."""
        self._input = None

    def runs(self, most_events: int, first: int = 0, last: int | None = None) -> Iterator[tuple[int, int]]:
        """Cuts blocks into runs of about `most_events` that fit the device."""
        last = self.blocks if last is None else last
        most = min(most_events, self._device.largest_buffer // _TRIGGER_BYTES // 2)
        if self.events[last] - self.events[first] + self.triggers[last] - self.triggers[first] <= most:
            return iter([(first, last)])
        load = (self.events + self.triggers)[first:last]
        cuts = np.flatnonzero(np.diff((load - load[0]) // most)) + first + 1
        return pairwise([first, *cuts.tolist(), last])

    def decode(self, first: int, last: int, into: Events | None = None, at: int = 0) -> Events:
        """One of `runs`, in new columns or in those of `into` from row `at` on."""
        count = self.events[last] - self.events[first]
        # Columns that start at an aligned row can be used in place.
        offset = at % ALIGNMENT if self._device.shares_memory else 0
        events = Events.allocate(count) if into is None else into._take(slice(at - offset, at + count))
        triggers = webcl.alignedArray((self.triggers[last] - self.triggers[first], 2), np.int64)
        if count or len(triggers):
            self._input = self._input or self._device.input(self._payload)
            self._device.run(
                self._kernels["emit"],
                last - first,
                *(*self._input, *self._shape, self._states, first, last, offset),
                outputs=[*events.columns().values(), triggers],
            )
        if len(triggers):
            events.triggers = Triggers.allocate(len(triggers))
            events.triggers.t[:] = triggers[:, 0]
            events.triggers.id[:], events.triggers.value[:] = np.divmod(triggers[:, 1], 2)
        return events


def surveys(device: Device, layout: Format, payload: Array, state: Array = INITIAL_STATE) -> Iterator[Survey]:
    """A payload of any size, up to its last whole word."""
    size = device.piece_bytes // layout.word_bytes * layout.word_bytes
    for piece in pieces(len(payload) - len(payload) % layout.word_bytes, size):
        survey = Survey(device, layout, payload[piece], state)
        state = survey.final_state()
        yield survey


def decode_all(device: Device, layout: Format, payload: Array) -> Events:
    """Counts first, so that the columns are allocated once and at their exact size."""
    surveyed: list[Survey] = []
    for survey in surveys(device, layout, payload):
        if surveyed:
            surveyed[-1].leave_device()
        surveyed.append(survey)

    events = Events.allocate(sum(int(survey.events[-1]) for survey in surveyed))
    triggers, done = [events.triggers], 0
    for survey in surveyed:
        for first, last in survey.runs(len(events) + len(payload)):
            triggers.append(survey.decode(first, last, events, done + survey.events[first]).triggers)
        done += survey.events[-1]
        survey.leave_device()
    events.triggers = events.triggers._joined(triggers)
    return events

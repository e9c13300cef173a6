"""Drives kernels/evt.cl: surveys a piece of a stream, then decodes any of its blocks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import webclpy as webcl

from .._device import ALIGNMENT, Array, Device, pieces
from .._files import verify
from ._events import Events, allocate
from ._formats import Format
from ._programs import kernels_for

# `Summary` of kernels/evt_state.cl.
SUMMARY_FIELDS = """events triggers early_events early_triggers first_high high rollovers
    least_high most_high low row base advance types is_cut unused""".split()  # noqa: SIM905
_AT = {name: index for index, name in enumerate(SUMMARY_FIELDS)}
NONE = 2**32 - 1

_UNSET = ("first_high", "high", "least_high", "low", "row", "base")
INITIAL_STATE = np.array([NONE if name in _UNSET else 0 for name in SUMMARY_FIELDS], np.uint32)

END_OF_TIME = 2**62

_TRIGGER_BYTES = 16
_SMALL_WORDS = 1 << 17
_GPU_BLOCK_EVENTS = 9216  # llvmpipe ends a work-item's loops after 65,535 turns in all


class Selection(NamedTuple):
    """The events with `start <= t < stop`. With `shift`, time counts from the SDK's origin."""

    start: int = -END_OF_TIME
    stop: int = END_OF_TIME
    shift: bool = False

    @property
    def begin(self) -> int | None:
        """Of the first window, unless the first event is to decide that."""
        return None if self.start == -END_OF_TIME else self.start

    @property
    def last(self) -> int | None:
        """A time in the last window, unless the last event is to decide that."""
        return None if self.stop == END_OF_TIME else self.stop - 1

    @property
    def is_everything(self) -> bool:
        return (self.start, self.stop) == (-END_OF_TIME, END_OF_TIME)


class Measures(NamedTuple):
    """`Sink` of kernels/evt_measure.cl, with an entry for each block."""

    events: Array
    triggers: Array
    first_time: Array
    peak_time: Array
    earliest: Array
    latest: Array


def block_words_for(device: Device, layout: Format, words: int) -> int:
    """On a CPU, a few blocks for each core, but none too large for its cache."""
    size = min(max(words // (4 * device.cores), 1024), 16384)
    if not device.on_cpu:
        size = min(_GPU_BLOCK_EVENTS // layout.most_events_per_word, 1024)
    # Even a block of nothing but vectors must decode within the device's largest buffer.
    return min(size, device.largest_buffer // 512)


def origin_of(layout: Format, state: Array, shift: bool) -> int:
    first_high = int(state[_AT["first_high"]])
    return max(first_high - layout.origin_lead, 0) << layout.high_shift if shift else 0


class Survey:
    """Whole words that fit the device, with the decoder's state at the start of each block."""

    def __init__(
        self, device: Device, layout: Format, payload: Array, state: Array, selection: Selection
    ) -> None:
        self.device, self.layout, self._payload = device, layout, payload
        self._kernels = kernels_for(device, layout, "evt_emit.cl", "evt.cl")
        self.words = len(payload) // layout.word_bytes
        self.block_words = block_words_for(device, layout, self.words)
        self.blocks = -(-self.words // self.block_words)

        self._input: tuple[object, int] | None = device.input(payload)
        self._resident_states: Any = None  # as kernels take them
        self._summarize(state, *self._input, self.words, self.block_words)
        verify(payload)
        self._times = origin_of(layout, self._states[-1], selection.shift), *selection[:2]

        # How many come before each block, and last, in all.
        self.events, self.triggers = self._column("events"), self._column("triggers")
        if not selection.is_everything:
            self._select(selection.start, selection.stop)

    def states_at(self, blocks: int | Array) -> Array:
        """What a survey that begins at each of these blocks starts from."""
        states: Array = self._states[blocks].copy()
        states[..., : _AT["first_high"]] = 0
        return states

    def rolls_over(self) -> Array:
        """For each block, whether the clock rolls over in it."""
        return np.diff(self._column("rollovers")).astype(bool)

    def time_bounds(self) -> tuple[Array, Array]:
        """For each block, a time that nothing in it precedes, and one that nothing reaches."""
        high, rollovers = self._column("high")[:-1], self._column("rollovers")
        least = np.minimum(self._column("least_high")[1:], high)
        most = np.maximum(self._column("most_high")[1:], np.where(high == NONE, 0, high))
        epochs = (rollovers << self.layout.clock_bits) - self._times[0]
        rolls, shift = self.rolls_over(), self.layout.high_shift
        return (
            epochs[:-1] + np.where(rolls, 0, least << shift),
            epochs[1:] + np.where(rolls, 1 << self.layout.clock_bits, most + 1 << shift),
        )

    def leave_device(self) -> None:
        """Frees the device's copy of the words until they are needed again."""
        self._input = None

    def run_end(self, first: int, most_events: int, most_triggers: int = 1 << 20) -> int:
        """Where a run of blocks must end to have no more than so many, and to fit the device."""
        end, fits = self.blocks, self.device.largest_buffer // _TRIGGER_BYTES
        for counts, most in (self.events, most_events), (self.triggers, most_triggers):
            if (limit := counts[first] + min(most, fits)) < counts[-1]:
                end = min(end, int(counts.searchsorted(limit, "right")) - 1)
        return end

    def runs(self, most_events: int) -> Iterator[tuple[int, int]]:
        first = 0
        while first < self.blocks:
            last = max(self.run_end(first, most_events), first + 1)
            yield first, last
            first = last

    def walk(
        self, kernel: webcl.WebCLKernel, items: int, *arguments: Any, outputs: Sequence[Any] = ()
    ) -> None:
        """Runs a kernel whose first parameters are STREAM_PARAMETERS."""
        self._input = self._input or self.device.input(self._payload)
        if self._resident_states is None:
            self._resident_states = self.device.queue.upload(self._states)
        stream = *self._input, self.words, self.block_words, self._resident_states, *self._times
        self.device.run(kernel, items, *stream, *arguments, outputs=outputs)
        verify(self._payload)

    def measure(self, blocks: Array) -> Measures:
        measures = webcl.alignedArray((len(blocks), len(Measures._fields)), np.int64)
        if len(blocks):
            kernel = kernels_for(self.device, self.layout, "evt_measure.cl")["measure"]
            self.walk(
                kernel, len(blocks), blocks.astype(np.uint32), len(blocks), outputs=[measures]
            )
        return Measures(*measures.T)

    def decode_into(self, events: Events, at: int, first: int, last: int) -> Array:
        """Decodes a run into columns from row `at` on, and returns its triggers' marks."""
        count, trigger_count = (n[last] - n[first] for n in (self.events, self.triggers))
        columns, base = list(events.columns().values()), 0
        on_host, shares_memory = isinstance(events.t, np.ndarray), self.device.shares_memory
        if on_host:
            base = at - at % ALIGNMENT * shares_memory  # from an aligned row they serve in place
            columns = [column[base : at + count] for column in columns]
        # `run` is slower with an empty array.
        marks = self.device.empty((trigger_count or 1, 2), np.int64, not (on_host or trigger_count))
        if count or trigger_count:
            arguments = first, last, at - base, on_host and shares_memory
            self.walk(self._kernels["emit"], last - first, *arguments, outputs=[*columns, marks])
        if not trigger_count:
            return np.empty((0, 2), np.int64)
        marks[:, 1] += base << 8
        return np.asarray(marks)

    def time_of_event(self, index: int) -> int:
        block = int(self.events.searchsorted(index, "right")) - 1
        events = allocate(self.device, self.events[block + 1] - self.events[block], False)
        self.decode_into(events, 0, block, block + 1)
        return int(events.t[index - self.events[block]])

    def _summarize(self, state: Array, *words: Any) -> None:
        device, shape = self.device, (self.blocks + 1, len(SUMMARY_FIELDS))
        states = self._resident_states = device.empty(shape, np.uint32, not device.shares_memory)
        if device.shares_memory:
            states[0] = state
        else:
            device.queue.upload(state, states)
        if device.on_cpu and self.words <= _SMALL_WORDS:
            device.run(self._kernels["survey"], 1, *words, outputs=[states])
        else:
            device.run(self._kernels["summarize"], self.blocks, *words, outputs=[states])
            device.run(self._kernels["scan"], 1, states, shape[0])
        self._states: Array = states if device.shares_memory else device.queue.download(states)

    def _select(self, start: int, stop: int) -> None:
        """Counts anew, with only what is in the range. Such blocks may be anywhere."""
        earliest, latest = self.time_bounds()
        is_whole = (start <= earliest) & (latest <= stop)
        is_cut = ~is_whole & (start < latest) & (earliest < stop)
        self._set_column("is_cut", np.append(False, is_cut))
        measures = self.measure(np.flatnonzero(is_cut))
        for name, totals in ("events", self.events), ("triggers", self.triggers):
            counts = (totals[1:] - totals[:-1]) * is_whole
            counts[is_cut] = getattr(measures, name)
            counts.cumsum(out=totals[1:])
            self._set_column(name, totals)

    def _column(self, name: str) -> Array:
        return self._states[:, _AT[name]].astype(np.int64)

    def _set_column(self, name: str, values: Array) -> None:
        self._states[:, _AT[name]] = values
        if not self.device.shares_memory:
            self._resident_states = None


class Surveyor:
    """Follows a stream through data that may be cut anywhere, even inside a word."""

    def __init__(
        self, device: Device, layout: Format, selection: Selection, state: Array = INITIAL_STATE
    ) -> None:
        self._device, self._layout, self._selection, self._state = device, layout, selection, state
        self._partial_word = np.empty(0, np.uint8)

    def surveys(self, stream: Iterable[Array]) -> Iterator[Survey]:
        device, word_bytes = self._device, self._layout.word_bytes
        for data in stream:
            if len(self._partial_word):
                data = np.concatenate([self._partial_word, data])
            whole = len(data) - len(data) % word_bytes
            for piece in pieces(whole, device.piece_bytes // word_bytes * word_bytes):
                survey = Survey(device, self._layout, data[piece], self._state, self._selection)
                self._state = survey.states_at(survey.blocks)
                yield survey
            self._partial_word = data[whole:].copy()

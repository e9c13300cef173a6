"""Drives kernels/evt_frames.cl, which counts a stream's events into images as it decodes them."""

import math
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device, Memory
from ._formats import Format
from ._programs import kernels_for
from ._survey import END_OF_TIME, Selection, Survey

COUNT_TYPES = {
    np.dtype(np.int32): "int",
    np.dtype(np.uint16): "ushort",
    np.dtype(np.uint8): "uchar",
}

_BATCH_BYTES = 10 << 20  # enough to spread a launch's cost, and still to stay in a CPU's cache
_MOST_BATCH_BYTES = 64 << 20


class Counter:
    """Makes a frame for each window of time."""

    def __init__(
        self,
        device: Device,
        layout: Format,
        microseconds: int,
        selection: Selection,
        shape: tuple[int, int, int],
        dtype: np.dtype[Any],
        on_device: bool,
    ) -> None:
        self._device, self._length, self._begin = device, microseconds, selection.begin
        self._last = selection.last
        self._shape, self._dtype, self._on_device = shape, dtype, on_device
        self._kernels = kernels_for(
            device, layout, "evt_frames.cl", macros=f"-DCount={COUNT_TYPES[dtype]}"
        )
        self._pixels = math.prod(shape)
        self._counter_type = dtype if device.on_cpu else np.dtype(np.int32)
        frame_bytes = self._pixels * self._counter_type.itemsize
        wanted = -(-_BATCH_BYTES // (device.cores * frame_bytes)) * device.cores  # even shares
        self._batch = max(min(wanted, min(_MOST_BATCH_BYTES, device.piece_bytes) // frame_bytes), 1)
        self._counts_on_host = device.on_cpu and device.shares_memory and not on_device

        self._latest = -END_OF_TIME
        self._open: Any = None  # the frame from `_begin` on, while more events may come for it
        self._lent: list[tuple[Array, weakref.ref[Array]]] = []

    def frames(self, surveys: Iterable[Survey]) -> Iterator[Memory]:
        for survey in surveys:
            if survey.events[-1]:
                yield from self._closed_by(survey)
        if self._open is not None:
            yield from self._delivered(self._open, 1)
        if self._begin is not None and self._last is not None:
            zeros: Any = self._device.queue.zeros if self._on_device else np.zeros
            first = self._begin + self._length * (self._open is not None)
            for _ in range(first, self._last + 1, self._length):
                yield zeros(self._shape, self._dtype)

    def _closed_by(self, survey: Survey) -> Iterator[Memory]:
        reach = self._reach_of(survey)
        if self._begin is None:
            self._begin = int(survey.measure(survey.events.searchsorted([1]) - 1).first_time[0])
        self._latest = int(reach[-1])
        while True:
            closed = (self._latest - self._begin) // self._length
            count = min(closed + 1, self._batch) if self._open is None else 1
            frames = self._new(count) if self._open is None else self._open
            self._count(survey, reach, self._begin, frames, count)
            self._begin += min(count, closed) * self._length
            self._open = self._last_of(frames, count) if count > closed else None
            yield from self._delivered(frames, min(count, closed))
            if count > closed:
                return

    def _reach_of(self, survey: Survey) -> Array:
        """For each block, a time that no event before it exceeds. The first and last are exact."""
        blocks = np.flatnonzero(np.diff(survey.events))
        earliest, beyond = (bounds[blocks] for bounds in survey.time_bounds())
        peaks, is_measured = beyond - 1, np.ones(len(blocks), bool)
        if self._device.on_cpu and self._length >= 1 << survey.layout.high_shift:
            # A bound that is only a little high costs only a little decoding.
            is_measured = peaks > np.minimum.accumulate(peaks[::-1])[::-1]  # above a later one
            is_measured |= survey.rolls_over()[blocks]
            is_measured |= peaks > earliest.max()  # it may hold the latest event
        peaks[is_measured] = survey.measure(blocks[is_measured]).peak_time
        reach = np.full(survey.blocks + 1, self._latest)
        reach[blocks + 1] = peaks
        return np.maximum.accumulate(reach, out=webcl.alignedArray(len(reach), np.int64))

    def _count(self, survey: Survey, reach: Array, begin: int, frames: Any, count: int) -> None:
        device = self._device
        first, last, bands = 0, survey.blocks, -(-device.cores // count)
        if device.on_cpu:
            items = min(device.cores, count) * bands
        else:
            first, last = reach.searchsorted([begin, begin + count * self._length])
            first, last = max(first - 1, 0), min(last, survey.blocks)
            items = max(last - first, 1)
        windows = first, last, reach[first : last + 1], begin, self._length, count
        layout = *self._shape[1:], bands, self._open is None
        survey.walk(self._kernels["count_frames"], items, *windows, *layout, outputs=[frames])

    def _new(self, count: int) -> Any:
        """Memory for frames, which on the host is flat. On a CPU the kernel zeroes it."""
        if self._counts_on_host:
            return self._host_memory(count * self._pixels)
        make = self._device.queue.empty if self._device.on_cpu else self._device.queue.zeros
        return make(self._planes(count), self._counter_type)

    def _planes(self, count: int) -> tuple[int, ...]:
        """A buffer of this shape has sub-buffers of a frame's."""
        return 2 * count, *self._shape[1:]

    def _last_of(self, frames: Any, count: int) -> Any:
        if count == 1:
            return frames
        if self._counts_on_host:
            return frames[-self._pixels :]
        return self._device.part(frames, (count - 1) * self._pixels, *self._shape)

    def _delivered(self, frames: Any, count: int) -> Iterable[Memory]:
        device, size = self._device, count * self._pixels
        if not count:
            return ()
        if self._counter_type != self._dtype:
            counters, frames = frames, device.queue.empty(self._planes(count), self._dtype)
            device.run(self._kernels["narrow"], size, counters, size, outputs=[frames])
        if self._on_device:
            step = self._pixels * self._dtype.itemsize
            if step % device.sub_buffer_alignment:
                return [device.part(frames, n * self._pixels, *self._shape) for n in range(count)]
            return [frames.createSubBuffer(0, n * step, step) for n in range(count)]
        if not self._counts_on_host:
            frames = device.queue.download(frames, self._host_memory(size))
        stack: Array = frames[:size].reshape(count, *self._shape)
        return stack

    def _host_memory(self, size: int) -> Array:
        """That of recent frames which nothing refers to any more, or else new pages."""
        for index, (memory, user) in enumerate(self._lent):
            if len(memory) >= size and user() is None:
                del self._lent[index]
                break
        else:
            memory = webcl.alignedArray(size, self._dtype)
        # With the memoryview between them, views keep this array alive and not just its memory.
        frames = np.asarray(memory.data[:size])
        self._lent = [(memory, weakref.ref(frames)), *self._lent[:3]]
        return frames

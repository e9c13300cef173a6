"""Counts a stream's events into images, without bringing the events to the host."""

import weakref
from collections.abc import Iterable, Iterator

import numpy as np

import webclpy as webcl

from .._device import Array, Device
from ._events import Events
from ._survey import Survey
from ._windows import Windows

_RUN_EVENTS = 1 << 20
_BATCH_BYTES = 10 << 20  # enough to spread a launch's cost, and still to stay in a CPU's cache
_GPU_PARTS = 1 << 14


def count_frames(
    surveys: Iterable[Survey], device: Device, microseconds: int, width: int, height: int
) -> Iterator[Array]:
    windows = Windows(device, microseconds)
    counter = _Counter(device, windows.kernels["accumulate"], width, height)
    for survey in surveys:
        for first, last in survey.runs(counter.capacity):
            survey.emit(first, last, list(counter.columns.values()))
            row, end = 0, int(survey.events[last] - survey.events[first])
            for cuts, _ in windows.close(counter.columns["t"], 0, end):
                yield from counter.close(np.concatenate([[row], cuts]).astype(np.uint32))
                row = int(cuts[-1])
            if row < end:
                counter.add(np.array([row, end], np.uint32))
    if counter.open_frame is not None:
        yield counter.open_frame


class _Counter:
    """Counts the rows of its columns from one edge to the next."""

    def __init__(self, device: Device, kernel: webcl.WebCLKernel, width: int, height: int) -> None:
        self.capacity = min(_RUN_EVENTS, device.largest_buffer // 8)
        self.columns = {
            name: device.scratch(self.capacity, dtype) for name, dtype in Events.DTYPES.items()
        }
        self.open_frame: Array | None = None  # of the window that is not over yet

        self._device, self._kernel, self._shape = device, kernel, (2, height, width)
        self._batch = max(min(_BATCH_BYTES, device.piece_bytes) // (8 * width * height), 1)
        self._lent: list[tuple[Array, weakref.ref[Array]]] = []

    def add(self, edges: Array) -> None:
        """Counts more of the open window."""
        if self.open_frame is None:
            [self.open_frame] = self._new_frames(edges)
        else:
            self._accumulate(edges, self.open_frame, is_new=False)

    def close(self, edges: Array) -> Iterator[Array]:
        """The frames of the windows between these edges, the first of which may be open."""
        if self.open_frame is not None:
            self.add(edges[:2])
            yield self.open_frame
            self.open_frame, edges = None, edges[1:]
        for start in range(0, len(edges) - 1, self._batch):
            yield from self._new_frames(edges[start : start + self._batch + 1])

    def _new_frames(self, edges: Array) -> Array:
        frames = self._memory_for(len(edges) - 1)
        if not self._device.on_cpu and self._device.shares_memory:
            frames[...] = 0
        self._accumulate(edges, frames, is_new=True)
        return frames

    def _memory_for(self, count: int) -> Array:
        """That of recent frames which nothing refers to any more, or else new pages."""
        for index, (memory, user) in enumerate(self._lent):
            if len(memory) == count and user() is None:
                del self._lent[index]
                break
        else:
            memory = webcl.alignedArray((count, *self._shape), np.int32)
        # With the memoryview between them, views keep this array alive and not just its memory.
        frames = np.asarray(memory.data)
        self._lent = [(memory, weakref.ref(frames)), *self._lent[:3]]
        return frames

    def _accumulate(self, edges: Array, frames: Array, is_new: bool) -> None:
        device, count = self._device, len(edges) - 1
        parts = -(-device.cores // count) if device.on_cpu else _GPU_PARTS
        x, y, p = map(self.columns.get, "xyp")
        arguments = x, y, p, edges, count, parts, *self._shape[1:], is_new
        if is_new:
            device.run(self._kernel, count * parts, *arguments, outputs=[frames])
        else:  # its counts so far go to the device too
            device.run(self._kernel, count * parts, *arguments, frames)

"""Counts a stream's events into images, without bringing the events to the host."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device
from ._events import Events
from ._survey import Survey
from ._windows import Windows

_RUN_EVENTS = 1 << 21
_BATCH_BYTES = 24 << 20
_BAND_BYTES = 1 << 21
_GPU_PARTS = 1 << 14


def count_frames(
    surveys: Iterable[Survey], device: Device, microseconds: int, width: int, height: int
) -> Iterator[Array]:
    windows = Windows(device, microseconds)
    shape = 2, height, width
    batch = max(min(_BATCH_BYTES, device.piece_bytes) // (8 * width * height), 1)
    capacity = min(_RUN_EVENTS, device.largest_buffer // 8)
    columns = [device.scratch(capacity, dtype) for dtype in Events.DTYPES.values()]
    x, y, p, _, t = columns
    open_frame: Any = None  # the counts so far of the window that is not over yet

    def accumulate(cuts: Array) -> Array:
        count = len(cuts) - 1
        frames = webcl.alignedArray((count, *shape), np.int32, zeroed=not device.on_cpu)
        parts = (
            max(-(-device.cores // count), frames[0].nbytes // _BAND_BYTES)
            if device.on_cpu
            else _GPU_PARTS
        )
        carried = np.empty(0, np.int32) if open_frame is None else open_frame
        arguments = (
            x,
            y,
            p,
            cuts.astype(np.uint32),
            count,
            parts,
            width,
            height,
            carried.size > 0,
            carried,
        )
        device.run(windows.kernels["accumulate"], count * parts, *arguments, outputs=[frames])
        return frames

    for survey in surveys:
        for first, last in survey.runs(capacity):
            survey.emit(first, last, columns)
            row, end = 0, int(survey.events[last] - survey.events[first])
            for cuts, _ in windows.close(t, 0, end, batch):
                frames = accumulate(np.insert(cuts, 0, row))
                row, open_frame = int(cuts[-1]), None
                yield from frames
            if row < end:
                open_frame = accumulate(np.array([row, end]))[0]
    if open_frame is not None:
        yield open_frame

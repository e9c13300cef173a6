"""Finds where windows of time end: at the first event whose running maximum of t is past them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._device import Array, Device
from ._survey import Selection

_STRETCH = 1024  # events
_WINDOWS_AT_ONCE = 4096


class Windows:
    """Consecutive windows, the first of which begins at `start` or at the first event."""

    def __init__(self, device: Device, microseconds: int, selection: Selection) -> None:
        self._device, self._length = device, microseconds
        self._kernels = device.kernels("evt_windows.cl")
        begin, self._last = selection.begin, selection.last
        self._end = None if begin is None else begin + microseconds  # of the open window

    def close(self, t: Any, start: int, stop: int) -> Iterator[tuple[Array, Array]]:
        """The windows that these further rows close, some at a time: their end rows and times."""
        if start == stop:
            return
        if self._end is None:
            self._end = int(self._peaks(t, start, start + 1)[0]) + self._length
        peaks = np.maximum.accumulate(self._peaks(t, start, stop))
        while self._end <= (latest := int(peaks[-1])):
            count = min((latest - self._end) // self._length + 1, _WINDOWS_AT_ONCE)
            times = self._end + self._length * np.arange(count, dtype=np.int64)
            searches = np.stack([start + _STRETCH * peaks.searchsorted(times), times], axis=1)
            cuts = np.empty(count, np.uint32)
            self._device.run(
                self._kernels["find_cuts"], count, t, stop, searches, count, outputs=[cuts]
            )
            self._end += count * self._length
            yield cuts, times

    def remaining_ends(self) -> range:
        """Those of the windows that no event has closed, if they are to run on to a stop."""
        if self._end is None or self._last is None:
            return range(0)
        return range(self._end, self._last + self._length + 1, self._length)

    def _peaks(self, t: Any, start: int, stop: int) -> Array:
        peaks = np.empty(-(-(stop - start) // _STRETCH), np.int64)
        self._device.run(
            self._kernels["find_peaks"], len(peaks), t, start, stop, _STRETCH, outputs=[peaks]
        )
        return peaks

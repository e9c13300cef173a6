"""`webclpy profile`: the device's time for each kernel and each kind of transfer."""

import json
import math
import re
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from time import perf_counter
from typing import Any, TextIO

import numpy as np

from . import constants as cl
from ._runtime._native import Command, Handle, Held, Queue, lib
from ._runtime.calls import query, text
from ._runtime.handles import Buffer, Context, DeviceQueue, Image, Monitor, plain_buffer

_BATCH = 256
_SLICE = ',\n{"ph":"X","pid":1,"tid":%d,"name":%s,"ts":%d.%03d,"dur":%d.%03d%s}'
_STEPS_PER_DOUBLING = 128  # so a median is right to 0.3%
# Where a transfer's size, or else its region, is among its arguments.
_SIZES = {
    **dict.fromkeys([lib.clEnqueueReadBuffer, lib.clEnqueueWriteBuffer], 2),
    **dict.fromkeys([lib.clEnqueueCopyBuffer, lib.clEnqueueFillBuffer, lib.clEnqueueCopyImage], 4),
    **dict.fromkeys([lib.clEnqueueReadBufferRect, lib.clEnqueueWriteBufferRect], 3),
    **dict.fromkeys([lib.clEnqueueReadImage, lib.clEnqueueWriteImage], 2),
    **dict.fromkeys(
        [lib.clEnqueueFillImage, lib.clEnqueueCopyImageToBuffer, lib.clEnqueueMapBuffer], 3
    ),
    **dict.fromkeys([lib.clEnqueueCopyBufferRect, lib.clEnqueueCopyBufferToImage], 4),
}
_TITLES = {call: " ".join(re.findall("[A-Z][a-z]+", call.__name__)[1:]).lower() for call in _SIZES}


class Tally:
    """One row of the table. It takes bounded memory, however many commands there are."""

    def __init__(self) -> None:
        self.count, self.seconds, self.bytes = 0, 0.0, 0
        self.recent: list[float] = []
        self._histogram = Counter[int]()

    def fold(self) -> None:
        if recent := self.recent:
            self.recent = []
            self.count, self.seconds = self.count + len(recent), self.seconds + math.fsum(recent)
            steps = np.rint(np.log2(np.maximum(recent, 1e-10)) * _STEPS_PER_DOUBLING)
            self._histogram.update(
                dict(zip(*(a.tolist() for a in np.unique(steps, return_counts=True)), strict=True))
            )

    @property
    def median(self) -> float:
        steps, counts = zip(*sorted(self._histogram.items()), strict=True)
        middles = np.searchsorted(np.cumsum(counts), [(self.count + 1) // 2, self.count // 2 + 1])
        return float(np.exp2(np.take(steps, middles) / _STEPS_PER_DOUBLING).mean())


class Trace:
    """A timeline in Chrome's trace event format, which is written as it goes."""

    def __init__(self, file: TextIO) -> None:
        self.file, self._start = file, int(perf_counter() * 1e9)
        # Slices of one track may not overlap, so a name has as many tracks as that takes.
        self._tracks = defaultdict[str, list[list[Any]]](list)  # each one's number and last end
        self._count, self._quoted = 0, dict[str, str]()
        file.write(
            '{"traceEvents":[\n{"ph":"M","pid":1,"name":"process_name","args":{"name":"webclpy"}}'
        )

    def add(self, track_name: str, slices: Iterable[tuple[str, int, int, int]]) -> None:
        """Each slice is a title, a start and an end in `perf_counter`'s nanoseconds, and bytes."""
        tracks, quoted, zero, lines = self._tracks[track_name], self._quoted, self._start, []
        for title, start, end, size in slices:
            for track in tracks:
                if track[1] < start:
                    break
            else:
                track = self._new_track(track_name)
            track[1] = end
            name = quoted.get(title) or quoted.setdefault(title, json.dumps(title))
            more = f',"args":{{"bytes":{size}}}' if size else ""
            lines.append(
                _SLICE
                % (
                    track[0],
                    name,
                    *divmod(max(start - zero, 0), 1000),
                    *divmod(end - start, 1000),
                    more,
                )
            )
        self.file.write("".join(lines))

    def close(self) -> None:
        self.file.write("\n]}\n")
        self.file.close()

    def _new_track(self, name: str) -> list[Any]:
        self._count += 1
        naming = {
            "ph": "M",
            "pid": 1,
            "tid": self._count,
            "name": "thread_name",
            "args": {"name": name},
        }
        self.file.write(f",\n{json.dumps(naming)}")
        self._tracks[name].append(track := [self._count, -1])
        return track


class ProfiledQueue(DeviceQueue):
    def __init__(self, *arguments: object) -> None:
        self.profiler: Profiler = self.context.monitor
        self.notes_waits, self.track = True, ""
        self.clock_offset = 0  # from the device's clock to the host's, in nanoseconds

    def launch(self, kernel: Any, *rest: Any) -> Command:
        command, profiler = Queue.launch(self, kernel, *rest), self.profiler
        profiler.pending.append((command, kernel._handle.name, 0, perf_counter()))  # noqa: SLF001
        if len(profiler.pending) > profiler.collect_from:
            profiler.collect()
        return command

    def enqueue(self, wrapper: Any, arguments: tuple[Any, ...], *rest: Any) -> Command:
        command, profiler = Queue.enqueue(self, wrapper, arguments, *rest), self.profiler
        if place := _SIZES.get(wrapper):
            if type(size := arguments[place]) is tuple:
                pixel = next((a.pixel_bytes for a in arguments[:2] if isinstance(a, Image)), 1)
                size = math.prod(size) * pixel
            profiler.pending.append((command, _TITLES[wrapper], size, perf_counter()))
            if len(profiler.pending) > profiler.collect_from:
                profiler.collect()
        return command

    def copy_in_turn(self, host: int, buffer: int, size: int, reads: bool, /) -> bool:
        self.drain()
        began = perf_counter()
        if is_done := Queue.copy_in_turn(self, host, buffer, size, reads):
            self.profiler.note(
                "read buffer" if reads else "write buffer", perf_counter() - began, size
            )
        return is_done

    def note_wait(self, seconds: float) -> None:
        self.profiler.note("(waits)", seconds)


class Profiler(Monitor):
    queue_class = ProfiledQueue
    queue_properties = cl.QUEUE_PROFILING_ENABLE

    def __init__(self, trace: Trace | None) -> None:
        # Commands that the device has yet to time, each with its title, its bytes and when it came.
        self.pending: deque[tuple[Command, str, int, float]] = deque()
        self.collect_from = _BATCH
        self.tallies = defaultdict[str, Tally](Tally)
        self.untimed = 0
        self._trace, self._lock, self._queue_count = trace, threading.RLock(), 0

    def create_buffer(
        self, context: Context, flags: int, size: int, source: Handle | None, is_set: bool
    ) -> Buffer:
        began, buffer = perf_counter(), plain_buffer(context, flags, size, source, is_set)
        self.note("new buffer" if source is None else "upload buffer", perf_counter() - began, size)
        return buffer

    def note_build(self, seconds: float) -> None:
        self.note("(builds)", seconds)

    def note(self, title: str, seconds: float, size: int = 0) -> None:
        """For work on the host that has just ended."""
        with Held(self._lock):
            tally = self.tallies[title]
            tally.recent.append(seconds)
            tally.bytes += size
            if len(tally.recent) > _BATCH:
                tally.fold()
            if self._trace:
                end = int(perf_counter() * 1e9)
                self._trace.add("host", [(title, end - int(seconds * 1e9), end, size)])

    def collect(self) -> None:
        """Counts the commands that are over."""
        with Held(self._lock):
            pending, tallies, trace = self.pending, self.tallies, self._trace
            over = defaultdict[object, list[Any]](list)  # by queue
            for _ in range(len(pending)):
                command, title, size, _ = entry = pending.popleft()
                if times := command.times:
                    tally = tallies[title]
                    tally.recent.append((times[2] - times[1]) * 1e-9)
                    tally.bytes += size
                    over[command.queue].append((entry, times))
                elif command.has_ended:
                    self.untimed += 1
                else:
                    pending.append(entry)
            self.collect_from = 2 * len(pending) + _BATCH
            for tally in tallies.values():
                tally.fold()
            if trace:
                for queue, entries in over.items():
                    self._draw(trace, queue, entries)

    def flush(self) -> None:
        if self._trace:
            self._trace.file.flush()

    def abandon(self) -> None:
        self._trace, self._lock = None, threading.RLock()

    def close(self) -> None:
        with Held(self._lock):
            self.collect()
            trace, self._trace = self._trace, None
            if trace:
                trace.close()

    def _draw(self, trace: Trace, queue: Any, over: list[Any]) -> None:
        if not queue.track:
            self._queue_count += 1
            device = text(query(lib.clGetDeviceInfo, queue.device, cl.DEVICE_NAME))
            queue.track = f"queue {self._queue_count}: {device}"
            # The least lag between an enqueue and our note of it is the truest.
            queue.clock_offset = min(int(entry[3] * 1e9) - times[0] for entry, times in over)
        offset = queue.clock_offset
        trace.add(
            queue.track,
            [
                (title, start + offset, end + offset, size)
                for (_, title, size, _), (_, start, end) in over
            ],
        )

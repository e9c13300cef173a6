"""Reads Prophesee event-camera recordings (EVT 3.0, 2.0 and 2.1) in parallel OpenCL kernels."""

import math
import numbers
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._device import Array, Device, Queue, as_bytes
from . import _chunks, _frames, _whole
from ._events import Events, Triggers
from ._formats import FormatError, format_named
from ._source import Recording, Source
from ._survey import Survey, Surveyor

__all__ = [
    "Decoder",
    "Events",
    "FormatError",
    "Info",
    "Triggers",
    "chunks",
    "decode",
    "frames",
    "info",
    "read",
]

_STREAM_PIECE_BYTES = 16 << 20


def read(
    path: Source,
    *,
    start: float | None = None,
    stop: float | None = None,
    shift: bool = False,
    format: str | None = None,
    queue: Queue = None,
) -> Events:
    """A recording's events and triggers: all of them, or those with `start <= t < stop`.

    `shift` counts time from the origin of Prophesee's SDK. `format` is for a dump with no header.
    """
    bounds = _time(start, "start", -math.inf), _time(stop, "stop", math.inf)
    with Recording(path, format) as recording:
        device = Device(queue)
        if start is None and stop is None:
            events = _whole.everything(_surveys(recording, device, shift, device.piece_bytes))
        else:
            events = _whole.between(_surveys(recording, device, shift), *bounds)
        return recording.labelled(events)


def decode(payload: Any, format: str = "evt3", *, queue: Queue = None) -> Events:
    """The events in a camera's bytes, which have no header."""
    return Decoder(format, queue=queue).feed(payload)


class Decoder:
    """Decodes a live stream, whose packets may be cut anywhere."""

    def __init__(self, format: str = "evt3", *, shift: bool = False, queue: Queue = None) -> None:
        layout = format_named(format)
        self._surveyor = Surveyor(Device(queue), layout, shift)

    def feed(self, data: Any) -> Events:
        """The events that these further bytes complete."""
        return _whole.everything(self._surveyor.surveys([as_bytes(data)]))


def chunks(
    source: Source,
    *,
    events: int | None = None,
    microseconds: int | None = None,
    shift: bool = False,
    format: str | None = None,
    queue: Queue = None,
) -> Iterator[Events]:
    """A recording of any size in chunks of so many `events`, or in windows of time."""
    if (events is None) == (microseconds is None):
        raise TypeError("give either events= or microseconds=")
    length = (
        _positive(microseconds, "microseconds") if events is None else _positive(events, "events")
    )

    def generate() -> Iterator[Events]:
        with Recording(source, format) as recording:
            device = Device(queue)
            surveys = _surveys(recording, device, shift)
            cut = (
                _chunks.by_count(surveys, length)
                if events
                else _chunks.by_time(surveys, device, length)
            )
            yield from map(recording.labelled, cut)

    return generate()


def frames(
    source: Source,
    microseconds: int,
    *,
    size: tuple[int, int] | None = None,
    format: str | None = None,
    queue: Queue = None,
) -> Iterator[Array]:
    """Each window's count of events, as an int32 array indexed [polarity, y, x].

    `size` is (width, height), by default the sensor's. Events outside it are not counted.
    """
    length = _positive(microseconds, "microseconds")

    def generate() -> Iterator[Array]:
        with Recording(source, format) as recording:
            width, height = size or recording.header[2:]
            if width is None or height is None:
                raise FormatError("the recording does not say its sensor's size; give the size")
            # Coordinates have 11 bits.
            width, height = _positive(width, "width", 2048), _positive(height, "height", 2048)
            device = Device(queue)
            yield from _frames.count_frames(
                _surveys(recording, device), device, length, width, height
            )

    return generate()


class Info(NamedTuple):
    """`first_t` and `last_t` are those of the first and last events, or None without any."""

    format: str
    width: int | None
    height: int | None
    events: int
    triggers: int
    first_t: int | None
    last_t: int | None
    header: dict[str, str]


def info(source: Source, *, format: str | None = None, queue: Queue = None) -> Info:
    """Counts a recording's events without building them."""
    events = triggers = 0
    first_t = latest = None
    with Recording(source, format) as recording:
        for survey in _surveys(recording, Device(queue)):
            if survey.events[-1]:
                first_t = _time_of_event(survey, 0) if latest is None else first_t
                latest = survey
            events += int(survey.events[-1])
            triggers += int(survey.triggers[-1])
    last_t = None if latest is None else _time_of_event(latest, latest.events[-1] - 1)
    fields, name, width, height = recording.header
    return Info(name, width, height, events, triggers, first_t, last_t, fields)


def _time_of_event(survey: Survey, index: int) -> int:
    block = int(survey.events.searchsorted(index, "right")) - 1
    return int(survey.decode(block, block + 1).t[index - survey.events[block]])


def _surveys(
    recording: Recording,
    device: Device,
    shift: bool = False,
    piece_bytes: int = _STREAM_PIECE_BYTES,
) -> Iterator[Survey]:
    return Surveyor(device, recording.layout, shift).surveys(recording.payload(piece_bytes))


def _positive(value: Any, name: str, most: int = 2**62) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 0 < operator.index(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}")
    return operator.index(value)


def _time(value: Any, name: str, default: float) -> float:
    if value is None:
        return default
    if not isinstance(value, numbers.Real) or math.isnan(value):
        raise TypeError(f"{name} must be a number of microseconds, not {value!r}")
    if isinstance(value, numbers.Integral):
        return min(max(int(value), -(2**62)), 2**62)
    return float(value)

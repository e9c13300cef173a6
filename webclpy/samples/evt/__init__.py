"""Reads Prophesee event-camera recordings (EVT 3.0, 2.0 and 2.1) in parallel OpenCL kernels."""

import math
import numbers
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._device import Device, Queue, as_bytes
from . import _chunks, _whole
from ._events import Events, Triggers
from ._formats import FormatError, format_named
from ._frames import COUNT_TYPES, Counter
from ._header import Header
from ._index import Index, IndexedStream, Indexer
from ._stream import STREAM_PIECE_BYTES, Source, Stream
from ._survey import END_OF_TIME, Selection, Survey, Surveyor
from ._windows import Windows

__all__ = [
    "Decoder",
    "Events",
    "FormatError",
    "Info",
    "Recording",
    "Triggers",
    "chunks",
    "decode",
    "frames",
    "info",
    "read",
]  # without `open`, which a star would put in the place of Python's own


def read(
    path: "Source | Recording",
    *,
    start: float | None = None,
    stop: float | None = None,
    shift: bool = False,
    format: str | None = None,
    on_device: bool = False,
    queue: Queue = None,
) -> Events:
    """A recording's events and triggers: all of them, or those with `start <= t < stop`.

    `shift` counts time from the origin of Prophesee's SDK. `format` is for a dump with no header.
    With `on_device`, the events' columns are typed buffers.
    """
    selection = _selection(start, stop, shift)
    with _stream_of(path, format) as stream:
        device = Device(queue)
        piece_bytes = device.piece_bytes if selection.is_everything else STREAM_PIECE_BYTES
        surveys = stream.surveys(device, selection, piece_bytes)
        return stream.labelled(_whole.everything(surveys, device, on_device))


def decode(payload: Any, format: str = "evt3", *, queue: Queue = None) -> Events:
    """The events in a camera's bytes, which have no header."""
    return Decoder(format, queue=queue).feed(payload)


class Decoder:
    """Decodes a live stream, whose packets may be cut anywhere."""

    def __init__(self, format: str = "evt3", *, shift: bool = False, queue: Queue = None) -> None:
        layout, self._device = format_named(format), Device(queue)
        self._surveyor = Surveyor(self._device, layout, Selection(shift=shift))

    def feed(self, data: Any) -> Events:
        """The events that these further bytes complete."""
        return _whole.everything(self._surveyor.surveys([as_bytes(data)]), self._device)


def chunks(
    source: "Source | Recording",
    *,
    events: int | None = None,
    microseconds: int | None = None,
    start: float | None = None,
    stop: float | None = None,
    shift: bool = False,
    format: str | None = None,
    on_device: bool = False,
    queue: Queue = None,
) -> Iterator[Events]:
    """What `read` gives, in chunks of so many `events` or in windows of time, for any size of file.

    Windows run from `start` to `stop`, or else from the first event to the last.
    """
    if (events is None) == (microseconds is None):
        raise TypeError("give either events= or microseconds=")
    length = (
        _positive(microseconds, "microseconds") if events is None else _positive(events, "events")
    )
    selection = _selection(start, stop, shift)

    def generate() -> Iterator[Events]:
        with _stream_of(source, format) as stream:
            surveys = stream.surveys(device := Device(queue), selection)
            if events:
                cut = _chunks.by_count(surveys, device, length, on_device)
            else:
                windows = Windows(device, length, selection)
                cut = _chunks.by_time(surveys, device, windows, on_device)
            yield from map(stream.labelled, cut)

    return generate()


def frames(
    source: "Source | Recording",
    microseconds: int,
    *,
    start: float | None = None,
    stop: float | None = None,
    shift: bool = False,
    size: tuple[int, int] | None = None,
    dtype: Any = np.int32,
    format: str | None = None,
    on_device: bool = False,
    queue: Queue = None,
) -> Iterator[Any]:
    """The count of events in each of `chunks`' windows, as an array indexed [polarity, y, x].

    `size` is (width, height), by default the sensor's. Events outside it are not counted.
    A `dtype` of uint8 or uint16 is faster than int32, and a count stops at its largest value.
    With `on_device`, each frame is a typed buffer.
    """
    length, selection = _positive(microseconds, "microseconds"), _selection(start, stop, shift)
    if (count_type := np.dtype(dtype)) not in COUNT_TYPES:
        raise TypeError(f"the dtype must be int32, uint16 or uint8, not {count_type}")

    def generate() -> Iterator[Any]:
        with _stream_of(source, format) as stream:
            width, height = size or stream.header[2:]
            if width is None or height is None:
                raise FormatError("the recording does not say its sensor's size; give the size")
            # Coordinates have 11 bits.
            shape = 2, _positive(height, "height", 2048), _positive(width, "width", 2048)
            device = Device(queue)
            counter = Counter(
                device, stream.layout, length, selection, shape, count_type, on_device
            )
            yield from counter.frames(stream.surveys(device, selection))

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


def info(source: "Source | Recording", *, format: str | None = None, queue: Queue = None) -> Info:
    """Counts a recording's events without building them."""
    with _stream_of(source, format) as stream:
        return _info_of(stream.header, stream.surveys(Device(queue), Selection()))


class Recording:
    """A file with its index, from `evt.open`. Any call takes it in the place of a path.

    It keeps no file open, and it pickles, so worker processes can share one survey. A call raises
    OSError if the file has changed.
    """

    def __init__(self, index: Index, info: Info) -> None:
        self.info, self._index = info, index

    def read(self, **options: Any) -> Events:
        """Takes the keywords of `evt.read`, and decodes only the bytes around `start` to `stop`."""
        return read(self, **options)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __repr__(self) -> str:
        return f"<Recording of {self.info.events:,} events in {self._index.path}>"


def open(
    path: str | os.PathLike[str], *, format: str | None = None, queue: Queue = None
) -> Recording:
    """Surveys a file once, so that any range of its time can then be read quickly."""
    if not isinstance(path, str | os.PathLike) or (
        os.path.exists(path) and not os.path.isfile(path)
    ):
        raise ValueError(f"an index needs the path of a file on disk, not {path!r}")
    with Stream(path, format) as stream:
        indexer = Indexer(stream)
        found = _info_of(stream.header, indexer.noting(stream.surveys(Device(queue), Selection())))
        return Recording(indexer.index(os.path.abspath(path)), found)


def _stream_of(source: Source | Recording, format: str | None) -> Stream:
    if isinstance(source, Recording):
        return IndexedStream(source._index, format)  # noqa: SLF001
    return Stream(source, format)


def _info_of(header: Header, surveys: Iterable[Survey]) -> Info:
    events = triggers = 0
    first_t = latest = None
    for survey in surveys:
        if survey.events[-1]:
            first_t = survey.time_of_event(0) if latest is None else first_t
            latest = survey
        events += int(survey.events[-1])
        triggers += int(survey.triggers[-1])
    last_t = None if latest is None else latest.time_of_event(latest.events[-1] - 1)
    fields, name, width, height = header
    return Info(name, width, height, events, triggers, first_t, last_t, fields)


def _positive(value: Any, name: str, most: int = END_OF_TIME) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not 0 < operator.index(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value}")
    return operator.index(value)


def _selection(start: Any, stop: Any, shift: bool) -> Selection:
    bounds = _time(start, "start", -END_OF_TIME), _time(stop, "stop", END_OF_TIME)
    return Selection(*bounds, bool(shift))


def _time(value: Any, name: str, default: int) -> int:
    if value is None:
        return default
    if not isinstance(value, numbers.Real) or value != value:
        raise TypeError(f"{name} must be a number of microseconds, not {value!r}")
    number = int(value) if isinstance(value, numbers.Integral) else float(value)
    return math.ceil(min(max(number, -END_OF_TIME), END_OF_TIME))

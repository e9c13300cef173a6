"""A sparse index of a recording on disk, with which a range of time needs only its own bytes."""

import errno
import os
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np

from .._device import Array, Device, pieces
from .._files import range_of
from ._header import Header
from ._stream import STREAM_PIECE_BYTES, Stream
from ._survey import INITIAL_STATE, Selection, Survey, Surveyor, origin_of

_STRETCH_BYTES = 128 << 10  # some 1,500 times an entry's size

# A stretch of the file: where it ends, the decoder's state at its start, and its `time_bounds`.
_ENTRY = np.dtype(
    [("end", "<i8"), ("state", "<u4", INITIAL_STATE.shape), ("earliest", "<i8"), ("beyond", "<i8")]
)


class Index(NamedTuple):
    path: str
    version: tuple[int, int]  # of the file
    header: Header
    header_bytes: int
    shifted_origin: int
    entries: Array


class Indexer:
    """Notes a whole stream's surveys as they go by."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._version = stream, _version_of(stream.file)
        self._header_bytes = self._end = stream.file.tell() - len(stream.unread)
        self._entries, self._state = [np.empty(0, _ENTRY)], INITIAL_STATE

    def noting(self, surveys: Iterable[Survey]) -> Iterator[Survey]:
        for survey in surveys:
            block_bytes = survey.block_words * survey.layout.word_bytes
            step = -(-_STRETCH_BYTES // block_bytes)
            firsts, (earliest, beyond) = np.arange(0, survey.blocks, step), survey.time_bounds()
            # The bounds of a block in which the clock rolls over would draw in every nearby range.
            loose = np.flatnonzero(survey.rolls_over())
            measures = survey.measure(loose)
            earliest[loose], beyond[loose] = measures.earliest, measures.latest + 1
            start, self._end = self._end, self._end + survey.words * survey.layout.word_bytes
            self._entries.append(entries := np.empty(len(firsts), _ENTRY))
            entries["end"] = np.minimum(start + (firsts + step) * block_bytes, self._end)
            entries["state"], self._state = survey.states_at(firsts), survey.states_at(-1)
            entries["earliest"] = np.minimum.reduceat(earliest, firsts)
            entries["beyond"] = np.maximum.reduceat(beyond, firsts)
            yield survey

    def index(self, path: str) -> Index:
        origin, header = origin_of(self._stream.layout, self._state, True), self._stream.header
        entries = np.concatenate(self._entries)
        return Index(path, self._version, header, self._header_bytes, origin, entries)


class IndexedStream(Stream):
    """Surveys only the stretches that can have events in the range."""

    def __init__(self, index: Index, format: str | None) -> None:
        self._index = index
        super().__init__(index.path, format)

    def surveys(
        self, device: Device, selection: Selection, piece_bytes: int = STREAM_PIECE_BYTES
    ) -> Iterator[Survey]:
        entries, origin = self._index.entries, self._index.shifted_origin * selection.shift
        is_wanted = entries["beyond"] > selection.start + origin
        is_wanted &= entries["earliest"] < selection.stop + origin
        edges = np.flatnonzero(np.diff(is_wanted, prepend=False, append=False)).tolist()
        for first, end in zip(edges[::2], edges[1::2], strict=True):
            start = int(entries["end"][first - 1]) if first else self._index.header_bytes
            payload = (
                range_of(self.file, device, start + piece.start, piece.stop - piece.start)
                for piece in pieces(int(entries["end"][end - 1]) - start, piece_bytes)
            )
            state = entries["state"][first]
            yield from Surveyor(device, self.layout, selection, state).surveys(payload)

    def _read_header(self, format: str | None) -> Header:
        if _version_of(self.file) != self._index.version:
            problem = "the file has changed since `evt.open`; open it again"
            raise OSError(errno.ESTALE, problem, self._index.path)
        return self._index.header


def _version_of(file: IO[bytes]) -> tuple[int, int]:
    """Nothing in it differs between the machines that share a disk."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns

"""Opens a recording, and hands out its payload: mapped from a file, or read from a stream."""

import io
import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from .._device import Array, pieces
from ._events import Events
from ._formats import FormatError, format_named
from ._header import interpret, split_header

Source = str | os.PathLike[str] | IO[bytes]

_PIPE_BYTES = 1 << 20


class Recording:
    """A recording, read from its start or from a file object's position. Use it in `with`."""

    def __init__(self, source: Source, format: str | None) -> None:
        with ExitStack() as self._closing:
            if isinstance(source, str | os.PathLike):
                self._file: IO[bytes] = self._closing.enter_context(open(source, "rb"))
            elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
                self._file = source
            else:
                kind = type(source).__name__
                raise TypeError(
                    f"expected a path or a binary file, not {kind}; `decode` takes bytes"
                )
            try:
                self.header = interpret(self._read_header(), format)
            except FormatError as error:
                name = getattr(self._file, "name", None)
                raise FormatError(
                    f"{name}: {error}" if isinstance(name, str) else str(error)
                ) from None
            self._closing = self._closing.pop_all()
        self.layout = format_named(self.header.format)

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    def labelled(self, events: Events) -> Events:
        events.header, _, events.width, events.height = self.header
        return events

    def payload(self, piece_bytes: int) -> Iterator[Array]:
        """The payload in pieces, which stay valid. A live stream's come as they arrive."""
        if size := self._mappable_size():
            start = self._file.tell() - len(self._unread)
            for piece in pieces(max(size - start, 0), piece_bytes):
                yield self._map(start + piece.start, start + piece.stop)
                self._file.seek(start + piece.stop)  # for a caller who watches the progress
            return
        data = self._unread
        while data or (data := self._read(min(piece_bytes, _PIPE_BYTES))):
            yield np.frombuffer(data, np.uint8)
            data = b""

    def _read_header(self) -> dict[str, str]:
        start = b""
        while True:
            # Asking for as much again keeps the repeated parsing linear.
            more = self._read(max(len(start), 4096))
            start += more
            if found := split_header(start, is_all=not more):
                self._unread = start[found[1] :]
                return found[0]

    def _read(self, most: int) -> bytes:
        read = getattr(self._file, "read1", self._file.read)
        data: bytes | None = read(most)
        if data is None:
            raise BlockingIOError("the source is non-blocking; feed its bytes to a Decoder instead")
        return data

    def _mappable_size(self) -> int:
        # Not any object with a fileno(): a GzipFile's is that of the compressed bytes.
        file: Any = self._file
        raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
        if type(raw) is not io.FileIO:
            return 0
        status = os.fstat(raw.fileno())
        return status.st_size if stat.S_ISREG(status.st_mode) else 0

    def _map(self, start: int, stop: int) -> Array:
        skip = start % mmap.ALLOCATIONGRANULARITY
        view = mmap.mmap(
            self._file.fileno(), skip + stop - start, access=mmap.ACCESS_READ, offset=start - skip
        )
        return np.frombuffer(view, np.uint8, offset=skip)

"""Opens a recording, reads its header, and surveys it from start to end."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from .._device import Device
from .._files import pieces_of, read_some
from ._events import Events
from ._formats import FormatError, format_named
from ._header import Header, interpret, refuse_other_kinds, split_header
from ._survey import Selection, Survey, Surveyor

Source = str | os.PathLike[str] | IO[bytes]

STREAM_PIECE_BYTES = 16 << 20


class Stream:
    """A recording, read from its start or from a file object's position. Use it in `with`."""

    def __init__(self, source: Source, format: str | None) -> None:
        with ExitStack() as self._closing:
            if isinstance(source, str | os.PathLike):
                self.file: IO[bytes] = self._closing.enter_context(open(source, "rb"))
            elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
                self.file = source
            else:
                kind = type(source).__name__
                raise TypeError(
                    f"expected a path or a binary file, not {kind}; `decode` takes bytes"
                )
            try:
                self.header = self._read_header(format)
            except FormatError as error:
                name = getattr(self.file, "name", None)
                raise FormatError(
                    f"{name}: {error}" if isinstance(name, str) else str(error)
                ) from None
            self._closing = self._closing.pop_all()
        self.layout = format_named(self.header.format)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()

    def labelled(self, events: Events) -> Events:
        events.header, _, events.width, events.height = self.header
        return events

    def surveys(
        self, device: Device, selection: Selection, piece_bytes: int = STREAM_PIECE_BYTES
    ) -> Iterator[Survey]:
        payload = pieces_of(self.file, device, piece_bytes, self.unread)
        return Surveyor(device, self.layout, selection).surveys(payload)

    def _read_header(self, format: str | None) -> Header:
        start = b""
        while True:
            # Asking for as much again keeps the repeated parsing linear.
            more = read_some(self.file, max(len(start), 4096))
            start += more
            if found := split_header(start, is_all=not more):
                fields, length = found
                if not length:
                    refuse_other_kinds(start, is_stated=format is not None)
                self.unread = start[length:]  # what has been read of the payload
                return interpret(fields, format)

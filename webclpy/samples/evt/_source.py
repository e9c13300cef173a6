"""Opens a recording and reads its header."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from .._device import Array
from .._files import pieces_of, read_some
from ._events import Events
from ._formats import FormatError, format_named
from ._header import interpret, split_header

Source = str | os.PathLike[str] | IO[bytes]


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
        return pieces_of(self._file, piece_bytes, self._unread)

    def _read_header(self) -> dict[str, str]:
        start = b""
        while True:
            # Asking for as much again keeps the repeated parsing linear.
            more = read_some(self._file, max(len(start), 4096))
            start += more
            if found := split_header(start, is_all=not more):
                self._unread = start[found[1] :]
                return found[0]

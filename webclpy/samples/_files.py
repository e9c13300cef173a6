"""Hands out the rest of a file in pieces: mapped if it is on disk, else as the bytes arrive."""

import io
import mmap
import os
import stat
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ._device import Array, pieces

_PIPE_BYTES = 1 << 20


def pieces_of(file: IO[bytes], piece_bytes: int, unread: bytes = b"") -> Iterator[Array]:
    """The pieces stay valid. They start with `unread`, the last bytes that were read."""
    if size := _mappable_size(file):
        start = file.tell() - len(unread)
        for piece in pieces(max(size - start, 0), piece_bytes):
            yield _mapped(file, start + piece.start, start + piece.stop)
            file.seek(start + piece.stop)  # for a caller who watches the progress
        return
    data = unread
    while data or (data := read_some(file, min(piece_bytes, _PIPE_BYTES))):
        yield np.frombuffer(data, np.uint8)
        data = b""


def read_some(file: IO[bytes], most: int) -> bytes:
    """Waits for at least one byte, or for the end."""
    data: bytes | None = getattr(file, "read1", file.read)(most)
    if data is None:
        raise BlockingIOError("the source is non-blocking; feed its bytes to a Decoder instead")
    return data


def _mappable_size(file: Any) -> int:
    # Not any object with a fileno(): a GzipFile's is that of the compressed bytes.
    raw = file.raw if type(file) in (io.BufferedReader, io.BufferedRandom) else file
    if type(raw) is not io.FileIO:
        return 0
    status = os.fstat(raw.fileno())
    # Files of /proc and /sys have a size but no blocks, and cannot be mapped.
    is_on_disk = stat.S_ISREG(status.st_mode) and getattr(status, "st_blocks", None) != 0
    return status.st_size if is_on_disk else 0


def _mapped(file: IO[bytes], start: int, stop: int) -> Array:
    skip = start % mmap.ALLOCATIONGRANULARITY
    view = mmap.mmap(
        file.fileno(), skip + stop - start, access=mmap.ACCESS_READ, offset=start - skip
    )
    return np.frombuffer(view, np.uint8, offset=skip)

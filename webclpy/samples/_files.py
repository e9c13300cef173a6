"""Hands out the rest of a file in pieces: mapped if it is on disk, else as the bytes arrive."""

import io
import os
import stat
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

import webclpy as webcl
from webclpy.files import MappedFile

from ._device import Array, Device, pieces

_PIPE_BYTES = 1 << 20


def pieces_of(
    file: IO[bytes], device: Device, piece_bytes: int, unread: bytes = b""
) -> Iterator[Array]:
    """They start with `unread`, the last bytes that were read. `verify` each after its use."""
    if size := _mappable_size(file):
        start = file.tell() - len(unread)
        for piece in pieces(max(size - start, 0), piece_bytes):
            yield range_of(file, device, start + piece.start, piece.stop - piece.start)
            file.seek(start + piece.stop)  # for a caller who watches the progress
        return
    data = unread
    while data or (data := read_some(file, min(piece_bytes, _PIPE_BYTES))):
        yield np.frombuffer(data, np.uint8)
        data = b""


def range_of(file: IO[bytes], device: Device, start: int, size: int) -> Array:
    """Bytes of a file on disk. A driver that would copy them anyway is given a copy."""
    mapped = np.asarray(MappedFile(file, start, size))
    if device.works_in_place:
        return mapped
    # Its own threads may block the signal by which a file that is cut short is noticed.
    copy = webcl.alignedArray(size, np.uint8)
    copy[:] = mapped
    verify(mapped)
    return copy


def verify(piece: Array) -> None:
    """Raises OSError if the file that a piece lies in has been cut short."""
    owner: Any = piece
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, MappedFile):
        owner.verify()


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

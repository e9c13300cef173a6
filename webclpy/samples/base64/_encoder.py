"""Bytes to text."""

import operator
from typing import Any

import numpy as np

from .._device import Device, Queue, as_bytes, pieces
from ._blocks import block_size_for, kernels_for
from ._bytes import (
    Bytes,
    Span,
    as_result,
    bytes_of,
    end_line,
    for_kernel,
    input_of,
    output_for,
    room_in,
)


class Encoder:
    """Encodes bytes that come in parts, cut anywhere."""

    def __init__(self, *, urlsafe: bool = False, wrap: int | None = 0, queue: Queue = None) -> None:
        self._wrap = min(0 if wrap is None else operator.index(wrap), 2**62)
        if self._wrap < 0:
            raise ValueError(f"wrap must be 0 or a number of columns, not {wrap}")
        self._device = Device(queue)
        self._kernels = kernels_for(self._device, urlsafe)
        self._symbols = 0
        self._spare = b""  # bytes that do not make a group of three yet

    def feed(self, data: Any, out: Any = None, *, is_last: bool = False) -> Any:
        """The text that this part completes: a new array, or the start of `out`."""
        source = bytes_of(self._device, data)
        if isinstance(source, Span) and (self._spare or not is_last):
            raise TypeError("a buffer is encoded whole, and not as a part of a stream")
        if self._spare:
            source = np.concatenate([as_bytes(self._spare), source])
        whole = len(source) if is_last else len(source) // 3 * 3
        symbols = _symbols_for(whole)
        needs_line_end = bool(is_last and self._wrap and (self._symbols + symbols) % self._wrap)
        size = self._length_of(symbols) + needs_line_end
        text, source = output_for(self._device, out, size, source)
        rest = text = room_in(text, size)

        # Lines of one column make 8 bytes of 3.
        for piece in pieces(whole, self._device.piece_bytes // 6 * 3):
            rest = self._encode(source[piece], rest)
        self._spare = source[whole:].tobytes()
        if needs_line_end:
            end_line(text)
        return as_result(text)

    def _encode(self, part: Bytes, out: Bytes) -> Bytes:
        """Returns what is left of `out`."""
        device, wrap, symbols = self._device, self._wrap, _symbols_for(len(part))
        size, block_size = self._length_of(symbols), block_size_for(device, len(part))
        lines = (wrap, wrap - self._symbols % wrap) if wrap else ()
        kernel = self._kernels["encode_lines" if wrap else "encode"]
        skip, memory = for_kernel(out[:size])
        arguments = *input_of(device, part), len(part), block_size, *lines, skip
        device.run(kernel, -(-len(part) // block_size), *arguments, outputs=[memory])
        self._symbols += symbols
        return out[size:]

    def _length_of(self, symbols: int) -> int:
        """That of the next so many symbols, with the ends of their lines."""
        return symbols + (self._wrap and (self._symbols % self._wrap + symbols) // self._wrap)


def _symbols_for(count: int) -> int:
    return (count + 2) // 3 * 4

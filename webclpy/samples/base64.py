"""Base64 in OpenCL kernels."""

import operator
import re
from typing import Any

import numpy as np

import webclpy as webcl

from ._device import Array, Device, Kernels, Queue, as_bytes, pieces

__all__ = ["DecodeError", "Decoder", "Encoder", "decode", "encode"]

_SPACES = b" \t\r\n"
_FIRST_LINES = re.compile(rb"([!-~]*)[ \t\r\n]+(([!-~]+)[ \t\r\n]+)[!-~]")
_GLANCE = 512  # text with no white space this early probably has none at all


class DecodeError(ValueError):
    """The text is not base64. `offset` is the first bad byte's."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem, offset)
        self.problem, self.offset = problem, offset

    def __str__(self) -> str:
        return f"invalid base64 at offset {self.offset}: {self.problem}"


def decode(data: Any, *, urlsafe: bool = False, out: Any = None, queue: Queue = None) -> Array:
    """The bytes that text stands for. It may have white space anywhere, and padding or none."""
    decoder = Decoder(urlsafe=urlsafe, queue=queue)
    result = decoder.feed(data, out)
    decoder.finish()
    return result


def encode(
    data: Any, *, urlsafe: bool = False, wrap: int | None = 0, out: Any = None, queue: Queue = None
) -> Array:
    """Padded base64 text, as ASCII bytes. With `wrap`, every line ends in a line feed."""
    return Encoder(urlsafe=urlsafe, wrap=wrap, queue=queue).feed(data, out, is_last=True)


class Decoder:
    """Decodes a text that comes in parts, cut anywhere. Errors count from `offset`."""

    def __init__(self, *, urlsafe: bool = False, offset: int = 0, queue: Queue = None) -> None:
        self._device = Device(queue)
        self._kernels = _kernels(self._device, urlsafe)
        self._offset, self._symbols = offset, 0
        self._last_symbol = ord("A"), 0  # and its offset
        self._pads: list[int] = []  # their offsets

    def feed(self, data: Any, out: Any = None) -> Array:
        """The bytes that this part completes: a new array, or the start of `out`."""
        # One byte for each character, so that offsets count characters.
        text = as_bytes(data.encode("ascii", "replace") if isinstance(data, str) else data)
        result, text = _output(out, len(text) * 3 // 4 + 1, text)
        written = 0
        for piece in pieces(len(text), self._device.piece_bytes):
            part, stop, symbols = text[piece], 0, self._symbols
            if not self._pads and (end := _stripped_length(part, _SPACES + b"=")):
                stop = self._decode(part[:end], result[written:], is_ours=out is None)
                written += self._symbols * 3 // 4 - symbols * 3 // 4
                if last := _stripped_length(part[:stop], _SPACES):
                    self._last_symbol = int(part[last - 1]), self._offset + last - 1
            if stop < len(part):
                self._take_padding(part[stop:], self._offset + stop)
            self._offset += len(part)
        return result[:written]

    def feed_joined(self, data: Any) -> Array:
        """Like `feed`, but another text may follow one whose padding is whole."""
        text = as_bytes(data)
        before = self._offset, self._symbols, self._last_symbol, self._pads[:]
        try:
            return self.feed(text)
        except DecodeError:
            self._offset, self._symbols, self._last_symbol, self._pads = before

        # Pads that complete a group are decoded as zeros, and their bytes are then dropped.
        # That takes one pass, however many texts there are.
        if self._pads:
            if len(self._pads) < -self._symbols % 4:  # the last part ended between two pads
                cut = len(text) - len(text.tobytes().lstrip(_SPACES)) + 1
                self.feed(text[:cut])
                text = text[cut:]
            self._symbols, self._pads = 0, []
        places = np.flatnonzero(~np.isin(text, list(_SPACES)))
        is_pad, phase = np.append(text[places] == ord("="), False), self._symbols % 4
        ends = np.flatnonzero(is_pad)
        ends = ends[(ends + phase) % 4 == 3]
        pads = np.concatenate([ends, ends[is_pad[ends - 1]] - 1])
        text = text.copy()
        text[places[pads]] = ord("A")
        return np.delete(self.feed(text), (pads + phase) * 3 // 4 - phase * 3 // 4)

    def finish(self) -> None:
        """Checks that the text may end here."""
        if self._symbols % 4 == 1:
            raise DecodeError("the last character is alone in its group", self._last_symbol[1])
        if 0 < len(self._pads) < -self._symbols % 4:
            raise DecodeError("half of the padding is missing", self._pads[0])

    def _decode(self, text: Array, out: Array, is_ours: bool) -> int:
        """Returns the index of the first character that is neither a symbol nor white space."""
        device, phase = self._device, self._symbols % 4
        block_size = _block_size(device, len(text))
        blocks = -(-len(text) // block_size)
        block_ends = np.arange(block_size, len(text) + block_size, block_size)
        block_ends[-1] = len(text)
        arguments = *device.input(text), len(text), block_size

        # Guessing that all lines are alike saves a pass. A wrong guess costs one, and
        # may write past the result, which a caller's `out` must be spared.
        starts = np.empty(blocks + 1, np.uint32)
        starts[0], starts[1:] = phase, phase + _symbols_guessed(text, block_ends)
        if not is_ours and len(out) != int(starts[-1]) * 3 // 4 - phase * 3 // 4:
            device.run(self._kernels["count_symbols"], blocks, *arguments, outputs=[starts[1:]])
            starts = starts.cumsum(dtype=np.uint32)
        reports = np.empty((blocks, 2), np.uint32)
        while True:
            size = int(starts[-1]) * 3 // 4 - phase * 3 // 4
            outputs = [_room(out, size), reports]
            device.run(
                self._kernels["decode"],
                blocks,
                *arguments,
                starts,
                self._last_symbol[0],
                outputs=outputs,
            )
            counts, stops = reports.T
            if (is_early := stops != block_ends).any():
                block = int(is_early.argmax())
                self._symbols += int(counts[: block + 1].sum())
                return int(stops[block])  # an error follows, so the bytes do not matter
            if (total := int(counts.sum())) == starts[-1] - phase:
                self._symbols += total
                return len(text)
            starts[1:] = counts.cumsum() + phase

    def _take_padding(self, rest: Array, offset: int) -> None:
        for piece in pieces(len(rest), 1 << 16):
            text = rest[piece].tobytes()
            while text := text.lstrip(_SPACES):
                at = offset + piece.stop - len(text)
                if text[0] != ord("="):
                    problem = (
                        "data after padding" if self._pads else f"unexpected byte {text[0]:#04x}"
                    )
                    raise DecodeError(problem, at)
                if self._symbols % 4 == 1:
                    self.finish()
                if len(self._pads) == -self._symbols % 4:
                    raise DecodeError("too much padding", at)
                self._pads.append(at)
                text = text[1:]


class Encoder:
    """Encodes bytes that come in parts, cut anywhere."""

    def __init__(self, *, urlsafe: bool = False, wrap: int | None = 0, queue: Queue = None) -> None:
        self._wrap = min(0 if wrap is None else operator.index(wrap), 2**62)
        if self._wrap < 0:
            raise ValueError(f"wrap must be 0 or a number of columns, not {wrap}")
        self._device = Device(queue)
        self._kernels = _kernels(self._device, urlsafe)
        self._symbols = 0
        self._spare = b""  # bytes that do not make a group of three yet

    def feed(self, data: Any, out: Any = None, *, is_last: bool = False) -> Array:
        """The text that this part completes: a new array, or the start of `out`."""
        source = as_bytes(data)
        if self._spare:
            source = np.concatenate([as_bytes(self._spare), source])
        whole = len(source) if is_last else len(source) // 3 * 3
        first, last = self._symbols, self._symbols + (whole + 2) // 3 * 4
        needs_line_end = bool(is_last and self._wrap and last % self._wrap)
        size = self._position(last) - self._position(first) + needs_line_end
        text, source = _output(out, size, source)
        text, device = _room(text, size), self._device

        # Lines of one column make 8 bytes of 3.
        for piece in pieces(whole, device.piece_bytes // 6 * 3):
            part, start = source[piece], self._symbols
            self._symbols += (len(part) + 2) // 3 * 4
            target = text[
                self._position(start) - self._position(first) : self._position(self._symbols)
                - self._position(first)
            ]
            block_size = _block_size(device, len(part))
            arguments = *device.input(part), len(part), block_size
            lines = (self._wrap, self._wrap - start % self._wrap) if self._wrap else ()
            kernel = self._kernels["encode_lines" if lines else "encode"]
            device.run(kernel, -(-len(part) // block_size), *arguments, *lines, outputs=[target])
        self._spare = source[whole:].tobytes()
        if needs_line_end:
            text[-1] = ord("\n")
        return text

    def _position(self, symbols: int) -> int:
        return symbols + symbols // self._wrap if self._wrap else symbols


def _kernels(device: Device, urlsafe: bool) -> Kernels:
    symbol_62, symbol_63 = b"-_" if urlsafe else b"+/"
    return device.kernels(
        "base64.cl", LANES=64 if device.on_cpu else 1, SYMBOL_62=symbol_62, SYMBOL_63=symbol_63
    )


def _block_size(device: Device, length: int) -> int:
    """A multiple of both 48 and 64."""
    return 192 * (min(length // (192 * 2 * device.cores), 2048) + 1 if device.on_cpu else 1)


def _symbols_guessed(text: Array, ends: Array) -> Array:
    """How many come before each end, if the lines after the first are all like the second."""
    start = text[:_GLANCE].tobytes()
    if not (lines := b"\n" in start and _FIRST_LINES.match(start)):
        return ends
    whole_lines, column = np.divmod(np.maximum(ends - lines.start(2), 0), len(lines[2]))
    width = len(lines[3])
    symbols: Array = (
        np.minimum(ends, len(lines[1])) + whole_lines * width + np.minimum(column, width)
    )
    return symbols


def _output(out: Any, most: int, source: Array) -> tuple[Array, Array]:
    """Where the result goes, and a source that does not overlap it."""
    if out is None:
        return webcl.alignedArray(most, np.uint8), source
    view = memoryview(out)
    if view.readonly or not view.c_contiguous or view.itemsize != 1:
        raise ValueError("out must be a writable, contiguous array of bytes")
    target = np.asarray(view).reshape(-1).view(np.uint8)
    return target, source.copy() if np.may_share_memory(target, source) else source


def _room(out: Array, size: int) -> Array:
    if len(out) < size:
        raise ValueError(f"out is too small: {size - len(out)} more bytes are needed")
    return out[:size]


def _stripped_length(text: Array, trailing: bytes) -> int:
    end, step = len(text), 64
    while end:
        start = max(end - step, 0)
        if kept := len(text[start:end].tobytes().rstrip(trailing)):
            return start + kept
        end, step = start, min(2 * step, 1 << 20)
    return 0

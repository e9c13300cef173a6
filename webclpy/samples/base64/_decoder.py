"""Text to bytes."""

from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device, Queue, as_bytes, pieces
from ._blocks import block_size_for, kernels_for
from ._bytes import Bytes, as_result, bytes_of, for_kernel, input_of, output_for, room_in
from ._lines import Lines

_SPACES = b" \t\r\n"
# The symbols whose spare bits are zero, by how many pads are due after them.
_CLEAN_ENDS = {1: list(b"AEIMQUYcgkosw048"), 2: list(b"AQgw")}


class DecodeError(ValueError):
    """The text is not base64.

    `offset` is the first bad byte's, and `decoded` is what the call had decoded before it.
    """

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem, offset)
        self.problem, self.offset = problem, offset
        self.decoded: Array = np.empty(0, np.uint8)

    def __str__(self) -> str:
        return f"invalid base64 at offset {self.offset}: {self.problem}"


class Decoder:
    """Decodes a text that comes in parts, cut anywhere. Errors count from `offset`.

    With `canonical`, the bits that a text's last symbol has to spare must be zero.
    """

    def __init__(
        self,
        *,
        urlsafe: bool = False,
        canonical: bool = False,
        offset: int = 0,
        queue: Queue = None,
    ) -> None:
        self._is_canonical = canonical
        self._device = Device(queue)
        self._kernels = kernels_for(self._device, urlsafe)
        self._offset, self._symbols = offset, 0
        self._last_symbol = ord("A"), 0  # and its offset
        self._pads: list[int] = []  # their offsets

    def feed(self, data: Any, out: Any = None) -> Any:
        """The bytes that this part completes: a new array, or the start of `out`."""
        # One byte for each character, so that offsets count characters.
        text = bytes_of(
            self._device, data.encode("ascii", "replace") if isinstance(data, str) else data
        )
        result, text = output_for(self._device, out, len(text) * 3 // 4 + 1, text)
        written = 0
        for piece in pieces(len(text), self._device.piece_bytes):
            part, stop, symbols = text[piece], 0, self._symbols
            if not self._pads and (end := _stripped_length(part, _SPACES + b"=")):
                stop = self._decode(part[:end], result[written:], is_ours=out is None)
                written += self._symbols * 3 // 4 - symbols * 3 // 4
                if last := _stripped_length(part[:stop], _SPACES):
                    self._last_symbol = part[last - 1 : last].tobytes()[0], self._offset + last - 1
            if stop < len(part):
                try:
                    self._take_padding(part[stop:], self._offset + stop)
                except DecodeError as error:
                    error.decoded = as_result(result[:written])
                    raise
            self._offset += len(part)
        return as_result(result[:written])

    def feed_joined(self, data: Any) -> Array:
        """Like `feed`, but another text may follow one whose padding is whole."""
        text = as_bytes(data)
        before = self._offset, self._symbols, self._last_symbol, self._pads[:]
        try:
            return np.asarray(self.feed(text))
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
        pads, phase = self._closing_pads(text[places]), self._symbols % 4
        text = text.copy()
        text[places[pads]] = ord("A")
        zeros = (pads + phase) * 3 // 4 - phase * 3 // 4
        try:
            return np.delete(self.feed(text), zeros)
        except DecodeError as error:
            error.decoded = np.delete(error.decoded, zeros[zeros < len(error.decoded)])
            raise

    def finish(self) -> None:
        """Checks that the text may end here."""
        self._check_last_symbol()
        if 0 < len(self._pads) < -self._symbols % 4:
            raise DecodeError("half of the padding is missing", self._pads[0])

    def _check_last_symbol(self) -> None:
        (symbol, offset), pads_due = self._last_symbol, -self._symbols % 4
        if pads_due == 3:
            raise DecodeError("the last character is alone in its group", offset)
        if pads_due and self._is_canonical and symbol not in _CLEAN_ENDS[pads_due]:
            raise DecodeError("the last character has bits left over", offset)

    def _closing_pads(self, characters: Array) -> Array:
        """The indices of the pads that rightly complete a group, in a part with no white space."""
        characters = np.append(characters, np.uint8(self._last_symbol[0]))  # found at index -1
        is_pad = characters == ord("=")
        ends = np.flatnonzero(is_pad)
        ends = ends[(ends + self._symbols % 4) % 4 == 3]
        singles, pairs = ends[~is_pad[ends - 1]], ends[is_pad[ends - 1]]
        if self._is_canonical:
            singles = singles[np.isin(characters[singles - 1], _CLEAN_ENDS[1])]
            pairs = pairs[np.isin(characters[pairs - 2], _CLEAN_ENDS[2])]
        return np.concatenate([singles, pairs, pairs - 1])

    def _decode(self, text: Bytes, out: Bytes, is_ours: bool) -> int:
        """Returns the index of the first character that is neither a symbol nor white space."""
        device, phase = self._device, self._symbols % 4
        # Guessing that all lines are alike saves a pass. A wrong guess costs one, and
        # may write past the result, which a caller's `out` must be spared.
        lines = Lines.guess(text)
        block_size, starts = lines.blocks(len(text), block_size_for(device, len(text)), phase)
        blocks, arguments = len(starts) - 1, (*input_of(device, text), len(text), block_size)
        is_doubtful = blocks > 1 and not lines.fit_the_end(text)
        if is_doubtful or not (is_ours or len(out) == int(starts[-1]) * 3 // 4 - phase * 3 // 4):
            device.run(self._kernels["count_symbols"], blocks, *arguments, outputs=[starts[1:]])
            starts = starts.cumsum(dtype=np.uint32)

        faults = webcl.alignedArray((blocks, 2), np.int32)
        while True:
            symbols = int(starts[-1])
            skip, memory = for_kernel(room_in(out, symbols * 3 // 4 - phase * 3 // 4))
            layout = starts, self._last_symbol[0], *lines.for_kernel(), skip
            device.run(
                self._kernels["decode"], blocks, *arguments, *layout, outputs=[memory, faults]
            )
            if not np.count_nonzero(faults):
                self._symbols += symbols - phase
                return len(text)
            surplus, unread = faults.T
            starts[1:] = starts[1:] + surplus.cumsum()
            if unread.any():  # a wrong guess may have misplaced the bytes before the bad one
                block = int(unread.nonzero()[0][0])
                stop = min((block + 1) * block_size, len(text)) - int(unread[block])
                return stop and self._decode(text[:stop], out, is_ours)

    def _take_padding(self, rest: Bytes, offset: int) -> None:
        for piece in pieces(len(rest), 1 << 16):
            text = rest[piece].tobytes()
            while text := text.lstrip(_SPACES):
                at = offset + piece.stop - len(text)
                if text[0] != ord("="):
                    problem = (
                        "data after padding" if self._pads else f"unexpected byte {text[0]:#04x}"
                    )
                    raise DecodeError(problem, at)
                self._check_last_symbol()
                if len(self._pads) == -self._symbols % 4:
                    raise DecodeError("too much padding", at)
                self._pads.append(at)
                text = text[1:]


def _stripped_length(text: Bytes, trailing: bytes) -> int:
    end, step = len(text), 64
    while end:
        start = max(end - step, 0)
        if kept := len(text[start:end].tobytes().rstrip(trailing)):
            return start + kept
        end, step = start, min(2 * step, 1 << 20)
    return 0

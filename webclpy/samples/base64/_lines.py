"""Guesses where a text's symbols are from its first lines. The kernel checks the guess."""

import re
from typing import NamedTuple

import numpy as np

from .._device import Array
from ._bytes import Bytes

_FIRST_LINES = re.compile(rb"([!-~]*)[ \t\r\n]+([!-~]+)([ \t\r\n]+)[!-~]")
_GLANCE = 512  # text with no line break this early probably has none at all


class Lines(NamedTuple):
    """A text whose later lines are all like its second."""

    first_width: int = 0
    second_start: int = 0
    width: int = 1
    gap: int = 0

    @classmethod
    def guess(cls, text: Bytes) -> "Lines":
        start = text[:_GLANCE].tobytes()
        if found := b"\n" in start and _FIRST_LINES.match(start):
            return cls(len(found[1]), found.start(2), len(found[2]), len(found[3]))
        return _UNBROKEN

    def fit_the_end(self, text: Bytes) -> bool:
        """Whether the last line break is in its place, which with uneven lines it seldom is."""
        end: bytes = text[-_GLANCE:].tobytes()
        if (found := end.rfind(b"\n")) < 0 or not self.gap:
            return found < 0 and not self.gap
        return (len(text) - len(end) + found + 1 - self.second_start) % (self.width + self.gap) == 0

    def blocks(self, length: int, least_size: int, phase: int) -> tuple[int, Array]:
        """A block size, and how many symbols come before each block and before the end."""
        period = self.width + self.gap
        lines = -(-max(least_size, self.second_start) // period)
        size, step = lines * period, lines * self.width
        first, count = phase + self._symbols_before(size), -(-length // size)
        starts = np.arange(first - step, first + count * step, step).astype(np.uint32)
        starts[0], starts[-1] = phase, phase + self._symbols_before(length)
        return size, starts

    def for_kernel(self) -> tuple[int, int]:
        return (self.width, self.gap) if self.width >= 16 and self.gap <= 2 else (0, 1)

    def _symbols_before(self, end: int) -> int:
        whole_lines, column = divmod(end - self.second_start, self.width + self.gap)
        return self.first_width + whole_lines * self.width + min(column, self.width)


_UNBROKEN = Lines()

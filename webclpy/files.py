"""Files that kernels read in place."""

import errno
import mmap
from typing import IO

import numpy as np

from ._runtime._native import Handle, lend, lib

__all__ = ["MappedFile"]


class MappedFile:
    """`size` bytes of an open file, from `offset` on. `numpy.asarray` gives them, read-only.

    If the file is cut short meanwhile, a `numpy.memmap` would kill the process. This reads as
    zeros instead, so call `verify` before you trust a result. That cannot hold on a thread that
    blocks SIGBUS, as Mesa's do.
    """

    def __init__(self, file: IO[bytes], offset: int, size: int) -> None:
        self._name, self._end = getattr(file, "name", None), offset + size
        if offset < 0 or size <= 0:
            raise ValueError(f"{size} bytes at offset {offset} are no range of a file")
        skip = offset % mmap.ALLOCATIONGRANULARITY
        try:
            self._map = mmap.mmap(
                file.fileno(), skip + size, access=mmap.ACCESS_READ, offset=offset - skip
            )
        except ValueError:
            raise self._cut_short() from None
        host = lend(np.frombuffer(self._map, np.uint8, offset=skip), False)
        self._watch = Handle(lib.watch_mapping, lib.end_watch, None, host, size)
        self._watch.live_in(host, False)
        self.__array_interface__ = host.host.__array_interface__

    def verify(self) -> None:
        """Raises OSError if some of the bytes have been lost."""
        if lib.is_torn(self._watch) or self._map.size() < self._end:
            raise self._cut_short()

    def _cut_short(self) -> OSError:
        return OSError(errno.EIO, "the file was cut short while it was being read", self._name)

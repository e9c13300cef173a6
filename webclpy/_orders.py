"""Packs `struct order` of shim.c: an enqueue's wait list, and what to do with its event."""

import struct
from collections.abc import Sequence

from ._native import lib

DETACHED = struct.pack("II", lib.DETACHED, 0)
TRACKED = struct.pack("II", lib.TRACKED, 0)
AWAITED = struct.pack("II", lib.AWAITED, 0)


def after(events: Sequence[int], order: bytes) -> bytes:
    """The same order, to be carried out after `events`."""
    return struct.pack(f"4sI{len(events)}P", order, len(events), *events)

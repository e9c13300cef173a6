"""Keeps drivers from taking Python's signals."""

from collections.abc import Iterator
from contextlib import contextmanager

from ._native import lib


@contextmanager
def preserved() -> Iterator[None]:
    saved = lib.save_signal_handlers()
    try:
        yield
    finally:
        lib.restore_signal_handlers(saved)

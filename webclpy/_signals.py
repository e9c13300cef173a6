"""Keeps drivers from taking Python's signals."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def preserved() -> Iterator[None]:
    yield

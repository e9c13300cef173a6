"""What surrounds the calls in which a driver starts its threads or its compiler."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from ._native import lib

_POCL_THREAD_SETTINGS = "POCL_AFFINITY", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"


@contextmanager
def keeping_signals() -> Iterator[None]:
    saved = lib.save_signal_handlers()
    try:
        yield
    finally:
        lib.restore_signal_handlers(saved)


@cache
def pins_pocl() -> bool:
    """Whether PoCL's threads get a core each. It puts thread n on core n, allowed or not."""
    if not hasattr(os, "sched_getaffinity") or any(
        name in os.environ for name in _POCL_THREAD_SETTINGS
    ):
        return False
    return os.sched_getaffinity(0) == set(range(os.cpu_count() or 0))


@contextmanager
def starting_devices() -> Iterator[None]:
    """Left to itself, Linux runs two of PoCL's threads on one core for a millisecond or so."""
    pins = pins_pocl()
    if pins:
        os.environ["POCL_AFFINITY"] = "1"
    try:
        with keeping_signals():
            yield
    finally:
        if pins:
            os.environ.pop("POCL_AFFINITY", None)

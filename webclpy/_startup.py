"""What surrounds the calls in which a driver starts its threads or its compiler."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    if not pins_pocl():
        with keeping_signals():
            yield
        return
    older_threads = _threads()
    os.environ["POCL_AFFINITY"] = "1"
    try:
        with keeping_signals():
            yield
    finally:
        os.environ.pop("POCL_AFFINITY", None)
    # A batch thread does not push aside the one that woke it, which then enqueues undisturbed.
    for thread in _threads() - older_threads:
        with suppress(OSError):
            if (
                len(os.sched_getaffinity(thread)) == 1
                and os.sched_getscheduler(thread) == os.SCHED_OTHER
            ):
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))


def _threads() -> set[int]:
    with suppress(OSError):
        return set(map(int, os.listdir("/proc/self/task")))
    return set()

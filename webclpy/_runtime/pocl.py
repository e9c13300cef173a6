"""PoCL starts its threads when it is first asked for devices, with the process's settings then."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ._native import lib

_LARGEST_STACK = 1 << 30

pinned_threads: list[int] = []


@contextmanager
def preparing_threads() -> Iterator[None]:
    """Gives the threads that start meanwhile large stacks, and PoCL's a core each.

    Left to itself, Linux runs two of them on one core for a millisecond or so.
    """
    older_threads, cores = _threads(), set(range(os.cpu_count() or 0))
    # PoCL puts thread n on core n, allowed or not.
    pins = sys.platform == "linux" and os.sched_getaffinity(0) == cores
    if pins := pins and "POCL_AFFINITY" not in os.environ:
        os.environ["POCL_AFFINITY"] = "1"
    usual_stack = lib.swap_thread_stack_size(_worker_stack_size())
    try:
        yield
    finally:
        lib.swap_thread_stack_size(usual_stack)
        if pins:
            del os.environ["POCL_AFFINITY"]
            _settle(_threads() - older_threads, cores)


def _settle(threads: set[int], cores: set[int]) -> None:
    pinned = []
    for thread in threads:
        with suppress(OSError):  # it may have ended
            pinned += [thread] * (len(os.sched_getaffinity(thread)) == 1)
    for thread in pinned:
        with suppress(OSError):
            if len(pinned) < len(cores):  # or every such process would crowd the first cores
                os.sched_setaffinity(thread, cores)
                continue
            pinned_threads.append(thread)
            # A batch thread does not push aside the one that woke it, which enqueues undisturbed.
            if os.sched_getscheduler(thread) == os.SCHED_OTHER:
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))


def _threads() -> set[int]:
    with suppress(OSError):
        return set(map(int, os.listdir("/proc/self/task")))
    return set()


def _worker_stack_size() -> int:
    """PoCL keeps a whole work-group's private memory on one stack, and does not check its size.

    Only the pages in use cost memory, but the addresses may be rationed. 0 changes nothing.
    """
    if sys.platform != "linux":
        return 0
    import resource

    memory, workers = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"), os.cpu_count() or 1
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError), open("/proc/sys/vm/overcommit_memory", "rb") as policy:
        limits += [memory] * (policy.read(1) == b"2")
    size = min(_LARGEST_STACK, memory // 4, *(n // (16 * workers) for n in limits if n > 0))
    return (
        size >> 20 << 20
        if size > max(8 << 20, *resource.getrlimit(resource.RLIMIT_STACK)[:1])
        else 0
    )

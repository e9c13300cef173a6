"""Times rows, and prints them as Markdown."""

import importlib
import os
import re
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

HEADING = """
| work | webclpy | best peer | ratio | target | limit |
|---|--:|--:|--:|--:|--:|"""

# OpenCV and Numba have switches here. evutils and evt3 have no code for AVX-512.
AVX2_ENVIRONMENT = {
    "POCL_KERNELLIB_NAME": "avx2",
    "POCL_LLVM_CPU_NAME": "haswell",
    "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512F",
    "OPENCV_IPP": "avx2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
HELD_TO_AVX2 = AVX2_ENVIRONMENT.items() <= os.environ.items()

ROUNDS = 5
TURN_SECONDS = 0.04


@dataclass
class Row:
    """`ours` and each of `peers` is a function, or a statement that runs in `scope`."""

    name: str
    ours: Callable | str
    peers: dict[str, Callable | str]
    target: float | None = None
    agree: Callable = np.array_equal  # takes our result and a peer's
    scope: dict | None = None
    settle: Callable = lambda: None  # finishes queued work; it is timed once for each batch
    limit: Callable | None = None  # moves the same bytes and does nothing else
    in_c: Callable | None = None  # makes the same calls from C, and returns their seconds
    times_itself: bool = False  # the functions return their own seconds


def optional(module):
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"({module} is not installed, so it is left out)", file=sys.stderr)


def copying(read_bytes, written_bytes):
    """One core's copy into a new array, of half of the bytes that the work reads and writes."""
    return lambda: _source((read_bytes + written_bytes) // 2).copy()


_sources = {}


def _source(size):
    if size not in _sources:
        _sources.clear()
        _sources[size] = np.ones(size, np.uint8)
    return _sources[size]


def run(rows, only):
    """A suite with tables of its own yields their headings, and functions that make their lines."""
    for row in rows:
        if not isinstance(row, Row):
            if not only:
                print(row() if callable(row) else row, flush=True)
        elif re.search(only, row.name):
            print(_line(row), flush=True)


def seconds_of(work):
    return statistics.median(_turn(timeit.Timer(work), lambda: None))


def first_call_row(name, ours, peers):
    """Whole new processes, each of which runs a script that prints a result."""

    def running(script):
        return lambda: subprocess.check_output([sys.executable, "-c", script])

    ways = {peer: running(script) for peer, script in peers.items()}
    return Row(f"{name}, first call and whole process", running(ours), ways)


def _line(row):
    def result(work):
        value = eval(work, row.scope) if isinstance(work, str) else work()
        row.settle()
        return value

    for name, peer in row.peers.items():
        if not row.agree(result(row.ours), result(peer)):
            sys.exit(f"{row.name}: the result differs from {name}'s")

    contenders = {"": row.ours, **row.peers} | ({"limit": row.limit} if row.limit else {})
    samples = {name: [] for name in contenders}
    for _ in range(ROUNDS):  # in turns, so that a noisy moment hits everyone
        for name, work in contenders.items():
            timer = timeit.Timer(work, globals=row.scope)
            samples[name] += [work()] if row.times_itself else _turn(timer, row.settle)
    times = {name: statistics.median(values) for name, values in samples.items()}
    if not row.peers:
        return f"| {row.name} | {shown(times[''])} | none is installed | | | {shown(times['limit']) if row.limit else ''} |"
    best = min(row.peers, key=times.get)
    ratio = times[best] / times[""]
    # "Level" allows for noise.
    is_met = row.target is None or ratio >= (0.9 if row.target == 1 else row.target)
    target = "" if row.target is None else f"{row.target:g}{'' if is_met else ' missed'}"
    if row.in_c:
        times["limit"] = statistics.median(row.in_c() for _ in range(ROUNDS))
    limit = shown(times["limit"]) if "limit" in times else ""
    return f"| {row.name} | {shown(times[''])} | {best} {shown(times[best])} | {ratio:.2f} | {target} | {limit} |"


def _turn(timer, settle):
    def batch(count):
        started = time.perf_counter()
        timer.timeit(count)
        settle()
        return (time.perf_counter() - started) / count

    # The first call only warms up, and outlasts the last contender's spinning threads.
    if (once := batch(1)) > 1:
        return [once]
    count = min(max(int(2e-3 / batch(1)), 1), 2000) if once < 2e-3 else 1
    deadline, samples = time.perf_counter() + TURN_SECONDS, []
    while len(samples) < 2 or time.perf_counter() < deadline:
        samples.append(batch(count))
    return samples


def shown(seconds):
    scale, unit = next(
        (s, u) for s, u in [(1, "s"), (1e-3, "ms"), (1e-6, "us"), (0, "")] if seconds >= s * 0.9995
    )
    return f"{seconds / scale:.3g} {unit}" if scale else f"{seconds * 1e9:.0f} ns"

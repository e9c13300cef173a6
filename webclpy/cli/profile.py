"""`webclpy profile`."""

import argparse
import os
import sys
from collections.abc import Iterator

from .._profiler import Profiler, Tally, Trace
from .._runtime import shutdown
from .._runtime.handles import Monitor
from ._scripts import add_arguments, run_script

_HEADING = "count", "total", "median", "bytes", "bandwidth"
_OF_THE_HOST = {"(builds)": "builds", "(waits)": "waits"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="TRACE.json", help="write a timeline for Perfetto"
    )
    add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    trace = None
    if path := options.output:
        if path.endswith(".py"):
            raise ValueError(f"-o {path} would overwrite a script; name a .json file")
        trace = Trace(open(path, "w", encoding="utf-8"))  # noqa: SIM115
    Monitor.of_new_contexts = profiler = Profiler(trace)
    if hasattr(os, "register_at_fork"):  # a child must not write to our trace, or print our table
        os.register_at_fork(before=profiler.flush, after_in_child=profiler.abandon)
        os.register_at_fork(after_in_child=shutdown.last_acts.clear)

    def report() -> None:
        profiler.close()
        sys.stdout.flush()
        print("", *_table(profiler), sep="\n", file=sys.stderr)

    shutdown.last_acts.append(report)  # by then the script's threads and queued work are over
    return run_script(options)


def _table(profiler: Profiler) -> Iterator[str]:
    tallies = sorted(profiler.tallies.items(), key=lambda item: -item[1].seconds)
    groups = {
        "kernel": [
            (name, tally) for name, tally in tallies if not (tally.bytes or name in _OF_THE_HOST)
        ],
        "transfer": [(name, tally) for name, tally in tallies if tally.bytes],
        "host": [(_OF_THE_HOST[name], tally) for name, tally in tallies if name in _OF_THE_HOST],
    }
    width = max((len(name) for name, _ in tallies), default=0) + 2
    for heading, rows in groups.items():
        lines = [(heading, _HEADING[: 5 if heading == "transfer" else 3])] if rows else []
        for name, cells in lines + [(f"  {name}", _cells(tally)) for name, tally in rows]:
            yield f"{name:<{max(width, 10)}}" + "".join(f"{cell:>12}" for cell in cells)
    if not tallies:
        yield "No OpenCL work went through webclpy in this process."
    if untimed := profiler.untimed + len(profiler.pending):
        yield f"{untimed} more commands failed, did not finish, or were not timed by the driver."


def _cells(tally: Tally) -> tuple[str, ...]:
    cells = f"{tally.count:,}", _scaled(tally.seconds, "s"), _scaled(tally.median, "s")
    if not tally.bytes:
        return cells
    rate = _scaled(tally.bytes / tally.seconds, "B/s") if tally.seconds else ""
    return *cells, _scaled(tally.bytes, "B"), rate


def _scaled(value: float, unit: str) -> str:
    prefixes = {1e12: "T", 1e9: "G", 1e6: "M", 1e3: "k"} if unit != "s" else {}
    for scale, prefix in (prefixes | {1: "", 1e-3: "m", 1e-6: "u", 1e-9: "n"}).items():
        if value >= scale * 0.9995:
            return f"{value / scale:.{3 if value < 999.5 * scale else 9}g} {prefix}{unit}"
    return f"0 {unit}"

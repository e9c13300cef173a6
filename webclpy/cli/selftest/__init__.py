"""`webclpy selftest`. Drivers run only in child processes, so a crash or a hang is a result."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .._options import positive
from .checks import CHECKS

Result = dict[str, str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.add_argument(
        "--device", action="append", default=[], metavar="NAME", help="cpu, gpu, or part of a name"
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--timeout",
        type=positive,
        default=50,
        metavar="SECONDS",
        help="for each device (default: 50)",
    )


def run(options: argparse.Namespace) -> int:
    listing, trouble = _ask_worker(["list", *options.device], options.timeout)
    if trouble or "error" in listing[0]:
        raise ValueError(f"listing the devices {trouble}" if trouble else listing[0]["error"])
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda device: _check(device["index"], options.timeout), listing))
    passed = all(result["status"] != "fail" for checks in results for result in checks.values())
    if options.json:
        devices = [
            {"name": d["name"], "platform": d["platform"], "checks": r}
            for d, r in zip(listing, results, strict=True)
        ]
        print(json.dumps({"passed": passed, "devices": devices}, indent=2))
    else:
        _print_table(listing, results)
    return 0 if passed else 1


def _check(index: int, seconds: float) -> dict[str, Result]:
    """After a crash, a new process goes on with the next check."""
    deadline, results = time.monotonic() + seconds, list[Result]()
    while len(results) < len(CHECKS):
        if (left := deadline - time.monotonic()) <= 0:
            results.append({"status": "fail", "detail": "not run: the time limit had passed"})
            continue
        answers, trouble = _ask_worker(["check", str(index), str(len(results))], left)
        results += answers
        if trouble:  # if that was after the last check, it is the last one's
            results[len(CHECKS) - 1 :] = []
            results.append({"status": "fail", "detail": f"the process {trouble}"})
    return dict(zip(CHECKS, results, strict=True))


def _ask_worker(arguments: list[str], seconds: float) -> tuple[list[Any], str | None]:
    """The worker's answers, and what went wrong with it."""
    command = [sys.executable, "-m", f"{__name__}.worker", *arguments]
    with tempfile.TemporaryFile() as answers:
        try:
            done = subprocess.run(
                command, stdout=answers, stderr=subprocess.PIPE, timeout=seconds, check=False
            )
            last_words = "".join(
                f": {line}" for line in done.stderr.decode(errors="replace").splitlines()[-1:]
            )
            trouble = (
                f"crashed with status {done.returncode}{last_words}" if done.returncode else None
            )
        except subprocess.TimeoutExpired:
            trouble = "hung until the time limit"
        answers.seek(0)
        return [json.loads(line) for line in answers if line.endswith(b"\n")], trouble


def _print_table(devices: list[Any], results: list[dict[str, Result]]) -> None:
    for number, device in enumerate(devices, 1):
        print(f"device {number}: {device['name']} ({device['platform']})")
    width = max(map(len, CHECKS))
    print(f"\n{'':{width}}", *(f"{number:>5}" for number in range(1, len(devices) + 1)))
    for name in CHECKS:
        statuses = (checks[name]["status"].replace("fail", "FAIL") for checks in results)
        print(f"{name:{width}}", *(f"{status:>5}" for status in statuses))
    print()
    for number, checks in enumerate(results, 1):
        for name, result in checks.items():
            if result["status"] != "pass":
                print(f"device {number}, {name}: {result['status']}: {result['detail']}")
    statuses_found = [result["status"] for checks in results for result in checks.values()]
    print(
        "{} passed, {} failed, {} skipped".format(
            *map(statuses_found.count, ["pass", "fail", "skip"])
        )
    )

"""`webclpy selftest`."""

import argparse
import json
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import webclpy as webcl

from .._options import positive
from .checks import CHECKS, WORKAROUNDS
from .processes import Result, Workers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.add_argument(
        "--device", action="append", default=[], metavar="NAME", help="cpu, gpu, or part of a name"
    )
    parser.add_argument("--json", action="store_true", help="a report to attach to a bug report")
    parser.add_argument(
        "--timeout",
        type=positive,
        default=60,
        metavar="SECONDS",
        help="for each check (default: 60)",
    )


def run(options: argparse.Namespace) -> int:
    workers = Workers(options.timeout)
    with ThreadPoolExecutor() as pool:
        try:
            listing = workers.devices(options.device)
            devices = list(pool.map(lambda device: _examine(workers, device), listing))
        finally:
            workers.stop.set()
    statuses = [result["status"] for device in devices for result in _results(device).values()]
    passed = "pass" in statuses and "fail" not in statuses
    if options.json:
        print(json.dumps({"passed": passed, **_versions(), "devices": devices}, indent=2))
    else:
        _print_table(devices)
        counts = map(statuses.count, ["pass", "fail", "skip"])
        print("{} passed, {} failed, {} skipped".format(*counts))
    return 0 if passed else 1


def _examine(workers: Workers, device: Result) -> Result:
    if reason := device["shortcoming"]:
        skip = {"status": "skip", "detail": reason}
        return device | {"checks": dict.fromkeys(CHECKS, skip), "workarounds": {}}
    checks = workers.results(device, list(CHECKS))
    # A workaround is needed if its check fails without it, and passes with it.
    without = workers.results(device, [f"-{name}" for name in WORKAROUNDS])
    suspects = [job[1:] for job, result in without.items() if result["status"] == "fail"]
    given = workers.results(device, suspects)
    needed = [job for job, result in given.items() if result["status"] == "pass"]
    workarounds = {
        name: {"needed": name in needed, "given": device["quirks"][name]} for name in WORKAROUNDS
    }
    return device | {"checks": checks, "workarounds": workarounds}


def _results(device: Result) -> dict[str, Result]:
    """Those of its checks, and one for its workarounds."""
    lacking = [name for name, w in device["workarounds"].items() if w["needed"] and not w["given"]]
    verdict = {"status": "skip" if device["shortcoming"] else "pass"}
    if lacking:
        remedy = f"please report this, and meanwhile set WEBCLPY_WORKAROUNDS={','.join(lacking)}"
        verdict = {"status": "fail", "detail": f"it needs more than webclpy gives it; {remedy}"}
    return {**device["checks"], "workarounds": verdict}


def _versions() -> dict[str, str]:
    return {
        "webclpy": webcl.__version__,
        "system": platform.platform(),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "numpy": np.__version__,
    }


def _print_table(devices: list[Result]) -> None:
    for number, device in enumerate(devices, 1):
        print(
            f"device {number}: {device['name']} ({device['platform']}, {device['driver_version']})"
        )
    results, width = [*map(_results, devices)], max(map(len, CHECKS))
    print(f"\n{'':{width}}", *(f"{number:>5}" for number in range(1, len(devices) + 1)))
    for name in results[0]:
        statuses = (checks[name]["status"].replace("fail", "FAIL") for checks in results)
        print(f"{name:{width}}", *(f"{status:>5}" for status in statuses))
    print()
    for number, (device, checks) in enumerate(zip(devices, results, strict=True), 1):
        if device["shortcoming"]:
            print(f"device {number} is passed over: {device['shortcoming']}")
            continue
        for name, result in checks.items():
            if result["status"] != "pass":
                print(f"device {number}, {name}: {result['status']}: {result['detail']}")
        needed = [
            name for name, workaround in device["workarounds"].items() if workaround["needed"]
        ]
        print(f"device {number} needs these workarounds: {', '.join(needed) or 'none'}")

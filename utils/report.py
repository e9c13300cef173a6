"""Runs the selftest, the benchmark's GPU rows and the tests, and writes one report to send us.

    python utils/report.py [REPORT.md]

It takes ten minutes at most, and needs no network: only webclpy's `test` extra. Peers that are not
installed are left out. WEBCLPY_DEVICE chooses the device.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import webclpy as webcl

ROOT = Path(__file__).resolve().parents[1]
ALL_SECONDS = 580


def output_of(arguments, seconds):
    """What a part printed, and how it ended. A file keeps that even if the part hangs."""
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        command = [sys.executable, "-u", *arguments]
        with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **streams) as process:
            try:
                ending = f"status {process.wait(seconds)}"
            except subprocess.TimeoutExpired:
                ending = f"stopped after {seconds:.0f} s"
            finally:
                with suppress(ProcessLookupError):  # on Windows its children end by themselves
                    os.killpg(process.pid, 9) if os.name == "posix" else process.kill()
        output.seek(0)
        return output.read().decode(errors="replace").strip(), ending


def main(path="report.md"):
    deadline, device = time.monotonic() + ALL_SECONDS, webcl.defaultQueue().device
    name = device.getInfo(webcl.DEVICE_NAME).strip()
    parts = {
        "Selftest": (["-m", "webclpy", "selftest", "--json", "--device", name], 120),
        "Benchmark": (["utils/benchmark", "gpu"], 180),
        # Each failure is named as it happens, in case the time runs out.
        "Tests": (["-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider"], ALL_SECONDS),
        "Devices": (["-m", "webclpy", "devices", "--verbose"], 10),
    }
    sections, endings = [f"# webclpy {webcl.__version__} on {name}"], set()
    for title, (arguments, seconds) in parts.items():
        print(f"{title}...", end=" ", flush=True)
        text, ending = output_of(arguments, min(seconds, max(deadline - time.monotonic(), 10)))
        lines = [line for line in text.splitlines() if " PASSED " not in line]
        passes = f", {text.count(' PASSED ')} passed" * (title == "Tests")
        print(ending + passes)
        sections.append("\n".join([f"## {title} ({ending}{passes})", "", "```", *lines, "```"]))
        endings.add(ending)
        Path(path).write_text("\n\n".join(sections) + "\n", "utf-8")
    print(f"The report is in {path}.")
    return endings != {"status 0"}


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Runs checks in child processes, so that a driver's crash or hang is a result."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import IO, Any

Result = dict[str, Any]

_POLL_SECONDS = 0.05


class Workers:
    """Each answer of a worker has `seconds` to come."""

    def __init__(self, seconds: float) -> None:
        self._seconds = min(seconds, 1e6)
        self.stop = threading.Event()

    def devices(self, names: list[str]) -> list[Result]:
        listing, trouble = self._ask("list", *names)
        if trouble or "error" in listing[0]:
            raise ValueError(f"listing the devices {trouble}" if trouble else listing[0]["error"])
        return listing

    def results(self, device: Result, jobs: list[str]) -> dict[str, Result]:
        """After a failure, a new process goes on with the next job."""
        results: list[Result] = []
        while len(results) < len(jobs) and not self.stop.is_set():
            answers, trouble = self._ask("check", str(device["index"]), *jobs[len(results) :])
            results += answers
            if trouble or not answers:  # if that was after the last job, it is the last one's
                results[len(jobs) - 1 :] = []
                results.append({"status": "fail", "detail": f"the process {trouble or 'left'}"})
        return dict(zip(jobs, results, strict=False))

    def _ask(self, *arguments: str) -> tuple[list[Result], str | None]:
        """A worker's answers, and what went wrong with it."""
        command = [sys.executable, "-m", f"{__package__}.worker", str(self._seconds), *arguments]
        # A pipe would stay open for as long as any process that the driver has started.
        with tempfile.TemporaryFile() as answers, tempfile.TemporaryFile() as errors:
            streams: dict[str, Any] = {"stdout": answers, "stderr": errors}
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, **streams) as worker:
                try:
                    status = self._follow(worker, answers)
                finally:
                    worker.kill()
            answers.seek(0)
            errors.seek(0)
            found = [json.loads(line) for line in answers if line.endswith(b"\n")]
            last_words = errors.read().decode(errors="replace").strip().splitlines()[-1:]
        if status is None:
            return found, f"hung for {self._seconds:g} s"
        return found, ": ".join([f"crashed with status {status}", *last_words]) if status else None

    def _follow(self, worker: subprocess.Popen[bytes], answers: IO[bytes]) -> int | None:
        """Its exit status, or None if an answer is overdue."""
        size, deadline = 0, time.monotonic() + self._seconds
        while time.monotonic() < deadline and not self.stop.is_set():
            with suppress(subprocess.TimeoutExpired):
                return worker.wait(_POLL_SECONDS)
            if size != (size := os.fstat(answers.fileno()).st_size):
                deadline = time.monotonic() + self._seconds
        return None

"""Converts a folder of recordings to .npz on a Dask cluster, each worker on its own device.

Usage: python convert_on_a_cluster.py RECORDINGS OUTPUTS [SCHEDULER_ADDRESS]

Workers must see both folders. On a machine with several devices, start each worker with its own
WEBCLPY_DEVICE. Without an address, two workers start on this machine.
"""

import subprocess
import sys
from pathlib import Path

from distributed import Client, as_completed


def convert(recording, output):
    """The command renames a finished file into place, so Dask can rerun a lost worker's task."""
    command = [sys.executable, "-m", "webclpy", "evt", "convert", recording, "-o", output]
    done = subprocess.run(command, capture_output=True, text=True)
    return (
        (done.stderr.strip() or f"{recording}: status {done.returncode}")
        if done.returncode
        else None
    )


def convert_folder(client, recordings, outputs):
    """Yields None for each recording that is done, or else what was wrong with it."""
    outputs.mkdir(parents=True, exist_ok=True)
    paths = sorted(recordings.resolve().glob("*.raw"))
    futures = client.map(convert, paths, [outputs.resolve() / f"{path.stem}.npz" for path in paths])
    for future in as_completed(futures):
        yield future.result()


if __name__ == "__main__":
    recordings, outputs = map(Path, sys.argv[1:3])
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[3]) if sys.argv[3:] else Client(**local) as client:
        problems = [problem for problem in convert_folder(client, recordings, outputs) if problem]
    sys.exit("\n".join(problems) or None)

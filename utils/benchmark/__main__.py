"""Times webclpy beside its peers, after checking that their results agree.

    python utils/benchmark [SUITE ...] [--only TEXT] [--avx2]

Each suite runs in a process of its own, on the default device. The event suites repeat real
recordings if WEBCLPY_TEST_DATA names their folder, and else generated ones.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).parent
SUITES = [
    "overhead",
    "programs",
    "calls",
    "sharing",
    "tools",
    "events",
    "encoding",
    "images",
    "sizes",
]
ON_REQUEST = ["gpu", "threads"]


def standin_environment(folder):
    library = folder / "libstandin.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", HERE / "standin.c", "-o", library], check=True)
    (folder / "standin.icd").write_text(f"{library}\n")
    return {"OCL_ICD_VENDORS": f"{folder}/", "WEBCLPY_DEVICE": "stand-in"}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES + ON_REQUEST))
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    parser.add_argument("--avx2", action="store_true", help="hold the drivers and peers to AVX2")
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.folder:
        harness.run(importlib.import_module(options.suites[0]).rows(options.folder), options.only)
        return 0

    os.environ.update(harness.AVX2_ENVIRONMENT if options.avx2 else {})
    subprocess.run([sys.executable, "-m", "webclpy", "devices"], check=True)
    print(harness.HEADING, flush=True)
    status = 0
    for suite in options.suites or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            extra = standin_environment(Path(folder)) if suite in ("overhead", "threads") else {}
            command = [sys.executable, HERE, suite, "--only", options.only, "--folder", folder]
            status |= subprocess.run(command, env=os.environ | extra).returncode
    return status


sys.exit(main())

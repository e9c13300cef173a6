"""The `webclpy` command. Each subcommand is a module with `configure(parser)`."""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence

import webclpy as webcl

from ._errors import EXPECTED, report
from ._streams import drop_unwritable_output, replace_closed_streams

_COMMANDS = {
    "devices": "list the OpenCL devices",
    "demo": "run a kernel and each sample, and check the results",
    "selftest": "check that OpenCL works on each device",
    "check": "run a script, and raise an error at a kernel's stray write",
    "profile": "run a script, and print where the device's time went",
    "base64": "encode or decode base64",
    "filter": "apply the step, box or Gaussian filter to a picture",
    "evt": "inspect, convert or render event-camera recordings",
}


def main(arguments: Sequence[str] | None = None) -> int:
    replace_closed_streams()
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        prog="webclpy", epilog="WEBCLPY_DEVICE chooses the device: cpu, gpu or part of a name."
    )
    parser.add_argument("--version", action="version", version=f"webclpy {webcl.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in arguments[:1]:
            importlib.import_module(f".{name}", __name__).configure(command)
    try:
        options = parser.parse_args(arguments)
    except SystemExit as stop:
        if stop.code and "base64" in arguments[:1]:
            return 1  # coreutils' status for a usage error
        raise

    # Unwind on a plain `kill` too, so that no temporary file stays behind.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        drop_unwritable_output()
        return 141
    except KeyboardInterrupt:
        return 130
    except EXPECTED as error:
        report(error)
        drop_unwritable_output()
        return 1
    return status

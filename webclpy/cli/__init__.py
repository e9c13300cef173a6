"""The `webclpy` command. Each subcommand is a module with `configure(parser)`."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

import webclpy as webcl

from .._runtime.shutdown import INTERRUPTED_STATUS
from ._errors import EXPECTED, is_closed_pipe, report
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

    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a name's letters
    try:
        status: int = options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        sys.last_value = interrupt  # as after any uncaught exception, the exit waits for no work
        return INTERRUPTED_STATUS
    except EXPECTED as error:
        if not is_closed_pipe(error):
            report(error)
        drop_unwritable_output()
        return 141 if is_closed_pipe(error) else 1
    return status

"""Running a user's script as `python` would, for `check` and `profile`."""

import argparse
import os
import runpy
import sys
from types import TracebackType

from .._runtime.shutdown import INTERRUPTED_STATUS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="SCRIPT is a module's name"
    )
    parser.add_argument(
        "command", nargs=argparse.PARSER, metavar="SCRIPT", help="and its arguments"
    )


def run_script(options: argparse.Namespace) -> int:
    """Returns the script's exit status. It prints an exception as Python does."""
    target, sys.argv = options.command[0], options.command[:]
    if not options.is_module:
        os.stat(target)  # a missing file is an error of ours, and not the script's
    sys.path[0] = os.getcwd() if options.is_module else os.path.dirname(os.path.realpath(target))
    try:
        if options.is_module:
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(target, run_name="__main__")
    except SystemExit:
        raise
    except BaseException as error:
        error = error.with_traceback(_from_the_script(error.__traceback__))
        sys.last_value = error  # as after any uncaught exception, the exit does not wait for work
        sys.excepthook(type(error), error, error.__traceback__)
        return INTERRUPTED_STATUS if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _from_the_script(traceback: TracebackType | None) -> TracebackType | None:
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        traceback = traceback.tb_next
    return traceback

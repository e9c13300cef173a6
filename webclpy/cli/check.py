"""`webclpy check`."""

import argparse
import os

from ._scripts import add_arguments, run_script


def configure(parser: argparse.ArgumentParser) -> None:
    add_arguments(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    os.environ["WEBCLPY_CHECK"] = "1"  # so the script's own workers are checked too
    return run_script(options)

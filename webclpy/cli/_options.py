"""Types of option that several commands take."""

import argparse
import glob
import sys
from pathlib import Path
from typing import Any


def count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or not least <= int(text) < 2**62:
        raise argparse.ArgumentTypeError(
            f"expected a whole number of at least {least}, not {text!r}"
        )
    return int(text)


def positive(text: str) -> int:
    return count(text, 1)


class Paths(argparse.Action):
    """A list of files. Windows' shells leave wildcards to the program."""

    def __call__(self, parser: Any, options: Any, names: Any, flag: Any = None) -> None:
        setattr(options, self.dest, [Path(path) for name in names for path in _expanded(name)])


def _expanded(name: str) -> list[str]:
    pattern = name.replace("[", "[[]")  # only * and ? are wildcards there
    return (sorted(glob.glob(pattern)) if sys.platform == "win32" else []) or [name]

"""Types of option that several commands take."""

import argparse


def count(text: str, least: int = 0) -> int:
    if not text.isdecimal() or not least <= int(text) < 2**62:
        raise argparse.ArgumentTypeError(
            f"expected a whole number of at least {least}, not {text!r}"
        )
    return int(text)


def positive(text: str) -> int:
    return count(text, 1)

"""`webclpy base64`, with the habits of coreutils' command."""

import argparse
import codecs
import re
import string
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

import webclpy as webcl

from ..samples import base64
from ..samples._device import Array, Device
from ..samples._files import pieces_of, verify

_PIECE_BYTES = 6 << 20
_MEANINGFUL = (string.ascii_letters + string.digits + "+/=").encode()
# The kernel skips spaces, and an error's offset stays that of the input.
_GARBAGE_TO_SPACES = bytes(byte if byte in _MEANINGFUL else ord(" ") for byte in range(256))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="default: standard input"
    )
    parser.add_argument("-d", "--decode", action="store_true")
    parser.add_argument(
        "-i", "--ignore-garbage", action="store_true", help="when decoding, skip foreign characters"
    )
    parser.add_argument(
        "-w",
        "--wrap",
        type=_columns,
        default=76,
        metavar="COLS",
        help="0 for one line (default: 76)",
    )
    parser.add_argument("--version", action="version", version=f"webclpy {webcl.__version__}")


def _columns(text: str) -> int:
    if not re.fullmatch(r"\s*[+-]?[0-9]+", text) or int(text) < 0:
        raise argparse.ArgumentTypeError(f"expected a number of columns, not {text!r}")
    return int(text) if int(text) < 2**63 else 0  # where coreutils stops wrapping


def run(options: argparse.Namespace) -> int:
    with ExitStack() as stack:
        file = (
            sys.stdin.buffer
            if options.file == "-"
            else stack.enter_context(open(options.file, "rb"))
        )
        parts = (
            _decoded(file, options.ignore_garbage)
            if options.decode
            else _encoded(file, options.wrap)
        )
        for part in parts:
            view = part.data
            while view:  # with PYTHONUNBUFFERED, a write may take only a part
                view = view[sys.stdout.buffer.write(view) :]
            sys.stdout.buffer.flush()
    return 0


def _encoded(file: IO[bytes], wrap: int) -> Iterator[Array]:
    encoder = base64.Encoder(wrap=wrap)
    for piece in pieces_of(file, Device(None), _PIECE_BYTES):
        text = encoder.feed(piece)
        verify(piece)
        yield text
    yield encoder.feed(b"", is_last=True)


def _decoded(file: IO[bytes], ignores_garbage: bool) -> Iterator[Array]:
    start = file.read(len(codecs.BOM_UTF8))
    offset = len(start) if start == codecs.BOM_UTF8 else 0
    decoder = base64.Decoder(canonical=True, offset=offset)
    for piece in pieces_of(file, Device(None), _PIECE_BYTES, start[offset:]):
        text = piece.tobytes().translate(_GARBAGE_TO_SPACES) if ignores_garbage else piece
        try:
            data = decoder.feed_joined(text)
        except base64.DecodeError as error:
            verify(piece)
            yield error.decoded
            raise
        verify(piece)
        yield data
    decoder.finish()

"""`webclpy base64`, with the habits of coreutils' command."""

import argparse
import codecs
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from ..samples import base64
from ..samples._device import Array
from ..samples._files import pieces_of
from ._options import count

_PIECE_BYTES = 6 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="default: standard input"
    )
    parser.add_argument("-d", "--decode", action="store_true")
    parser.add_argument(
        "-w", "--wrap", type=count, default=76, metavar="COLS", help="0 for one line (default: 76)"
    )


def run(options: argparse.Namespace) -> int:
    with ExitStack() as stack:
        file = (
            sys.stdin.buffer
            if options.file == "-"
            else stack.enter_context(open(options.file, "rb"))
        )
        for part in _decoded(file) if options.decode else _encoded(file, options.wrap):
            view = part.data
            while view:  # with PYTHONUNBUFFERED, a write may take only a part
                view = view[sys.stdout.buffer.write(view) :]
            sys.stdout.buffer.flush()
    return 0


def _encoded(file: IO[bytes], wrap: int) -> Iterator[Array]:
    encoder = base64.Encoder(wrap=wrap)
    for piece in pieces_of(file, _PIECE_BYTES):
        yield encoder.feed(piece)
    yield encoder.feed(b"", is_last=True)


def _decoded(file: IO[bytes]) -> Iterator[Array]:
    start = file.read(len(codecs.BOM_UTF8))
    offset = len(start) if start == codecs.BOM_UTF8 else 0
    decoder = base64.Decoder(offset=offset)
    for piece in pieces_of(file, _PIECE_BYTES, start[offset:]):
        yield decoder.feed_joined(piece)
    decoder.finish()

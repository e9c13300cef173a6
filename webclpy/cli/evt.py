"""`webclpy evt`: its options, and going through many files."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import IO, TypeVar

from ..samples import evt
from . import _evt_pictures, _evt_tables
from ._errors import EXPECTED, is_closed_pipe, report
from ._evt_outputs import Outputs
from ._options import Paths, count, positive

T = TypeVar("T")

_CHUNK_EVENTS = 1 << 18


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    def add(
        name: str, summary: str, run: Callable[[argparse.Namespace], int], *kinds: str
    ) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        action.set_defaults(run=run, kinds=kinds)
        action.add_argument(
            "files", nargs="+", action=Paths, metavar="FILE", help="a recording, or -"
        )
        action.add_argument(
            "--format", help="of a dump with no header: evt3, evt2, evt21 or evt21-legacy"
        )
        if kinds:
            action.add_argument(
                "-o", "--output", help="a file, or a folder (default: beside each input)"
            )
            action.add_argument(
                "--to", choices=kinds, help=f"default: the output's suffix, or {kinds[0]}"
            )
            action.add_argument(
                "--force", action="store_true", help="replace files that -o does not name"
            )
        return action

    info = add("info", "print the size, duration, counts and rate", _info)
    info.add_argument("--json", action="store_true", help="one JSON object a line")
    convert = add("convert", "write the events to .npz or .csv", _convert, "npz", "csv")
    convert.add_argument("--start", type=count, metavar="T", help="the least time, in microseconds")
    convert.add_argument("--stop", type=count, metavar="T", help="the time at which to stop")
    render = add("render", "draw the events as a PNG or an animated GIF", _render, "png", "gif")
    render.add_argument(
        "--microseconds", type=positive, help="in a picture (default: all; in a GIF, 20000)"
    )
    render.add_argument(
        "--skip", type=count, default=0, metavar="N", help="leave out the first N pictures"
    )
    render.add_argument(
        "--frames", type=positive, default=250, metavar="N", help="most in a GIF (default: 250)"
    )
    render.add_argument("--size", type=_size, metavar="WxH", help="default: the sensor's")


def _info(options: argparse.Namespace) -> int:
    def show(path: Path, file: IO[bytes]) -> None:
        info = evt.info(file, format=options.format)
        duration = 0 if info.first_t is None or info.last_t is None else info.last_t - info.first_t
        rate = info.events / duration * 1e6 if duration > 0 else None
        if options.json:
            derived = {"duration_us": duration, "events_per_second": rate}
            print(json.dumps({"file": str(path), **info._asdict(), **derived}))
            return
        print(
            f"{path}\n"
            f"  format    {info.format}\n"
            f"  size      {f'{info.width}x{info.height}' if info.width else 'unknown'}\n"
            f"  duration  {duration / 1e6:.6f} s\n"
            f"  events    {info.events}\n"
            f"  triggers  {info.triggers}\n"
            f"  rate      {'none' if rate is None else f'{rate / 1e6:.3f} M events/s'}"
        )

    return _for_each(options.files, show)


def _convert(options: argparse.Namespace) -> int:
    outputs = Outputs(options)
    selection = {name: getattr(options, name) for name in ("start", "stop", "format")}

    def convert(path: Path, file: IO[bytes]) -> None:
        output = outputs.claim(path)
        chunks = _with_progress(evt.chunks(file, events=_CHUNK_EVENTS, **selection), file, path)
        if (first := next(chunks, None)) is None and file.seekable():
            file.seek(0)
            first = evt.read(file, **selection)  # no events, but a size and a header
        chunks = chain([] if first is None else [first], chunks)
        if outputs.kind == "npz":
            _evt_tables.write_npz(chunks, output)
        else:
            _evt_tables.write_csv(chunks, output, outputs.inputs)

    return _for_each(outputs.inputs, convert)


def _render(options: argparse.Namespace) -> int:
    outputs = Outputs(options)
    is_film = outputs.kind == "gif"
    length = options.microseconds or (20_000 if is_film else 2**62)

    def render(path: Path, file: IO[bytes]) -> None:
        output = outputs.claim(path)
        frames = _with_progress(
            evt.frames(file, length, size=options.size, format=options.format), file, path
        )
        drawn = _evt_pictures.draw(frames, options.skip, options.frames if is_film else 1)
        if not drawn:
            raise ValueError(f"{path}: there are no events to draw")
        _evt_pictures.save(drawn, output, outputs.kind, length)
        if is_film and next(frames, None) is not None:
            print(f"{output}: only {len(drawn)} pictures are drawn; see --frames", file=sys.stderr)

    return _for_each(outputs.inputs, render)


def _for_each(paths: list[Path], act: Callable[[Path, IO[bytes]], None]) -> int:
    """One bad file does not stop the rest."""
    status = 0
    for path in paths:
        try:
            with ExitStack() as stack:
                is_piped = str(path) == "-"
                act(path, sys.stdin.buffer if is_piped else stack.enter_context(path.open("rb")))
        except EXPECTED as error:
            if is_closed_pipe(error):
                raise
            report(error)
            status = 1
    return status


def _with_progress(items: Iterator[T], file: IO[bytes], path: Path) -> Iterator[T]:
    with _progress_bar(file, path) as show:
        for item in items:
            show()
            yield item


@contextmanager
def _progress_bar(file: IO[bytes], path: Path) -> Iterator[Callable[[], object]]:
    if not (sys.stderr.isatty() and path.is_file() and find_spec("tqdm")):
        yield lambda: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=path.name, total=path.stat().st_size, unit="B", unit_scale=True, leave=False
    ) as bar:
        yield lambda: bar.update(file.tell() - bar.n)


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected a size such as 1280x720, not {text!r}")
    return int(match[1]), int(match[2])

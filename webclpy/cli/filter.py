"""`webclpy filter`."""

import argparse
from functools import partial
from pathlib import Path

from ..samples import filters
from . import _pictures
from ._options import count
from ._output import refuse_overwriting


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(required=True, metavar="FILTER", dest="kind")
    step = kinds.add_parser("step", help="edges in black on white, from the luminance")
    step.add_argument(
        "-t", "--threshold", type=float, default=100, help="on a scale of 0 to 255 (default: 100)"
    )
    box = kinds.add_parser("box", help="the mean of a square")
    box.add_argument("-r", "--radius", type=count, default=4, help="default: 4")
    gaussian = kinds.add_parser("gaussian", help="a Gaussian blur")
    gaussian.add_argument("-s", "--sigma", type=float, default=2, help="default: 2")
    for kind in step, box, gaussian:
        kind.add_argument("input", type=Path, metavar="IN")
        kind.add_argument("output", type=Path, metavar="OUT", help="its suffix chooses the format")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    refuse_overwriting(options.output, [options.input])
    format = _pictures.format_for(options.output)
    frames = [_filtered(frame, options) for frame in _pictures.load(options.input, format)]
    _pictures.save(frames, options.output, format)
    return 0


def _filtered(frame: _pictures.Frame, options: argparse.Namespace) -> _pictures.Frame:
    if options.kind == "step":
        grey = _pictures.luminance(frame.pixels)
        threshold = options.threshold * (257 if grey.dtype == "uint16" else 1)
        return frame._replace(pixels=filters.step(grey, threshold=threshold), profile=None)
    if options.kind == "box":
        blur = partial(filters.box, radius=options.radius)
    else:
        blur = partial(filters.gaussian, sigma=options.sigma)
    return frame._replace(pixels=_pictures.blurred(frame.pixels, blur))

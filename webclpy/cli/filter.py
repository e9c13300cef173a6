"""`webclpy filter`."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ..samples import filters
from ..samples._device import Array
from . import _pictures
from ._options import count
from ._output import refuse_overwriting
from ._picture_modes import Picture, luminance, pillow, with_pixels

Blur = Callable[[Array], Array]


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
    frames, settings = _pictures.load(options.input, format)
    frames = [frame._replace(picture=_filtered(frame.picture, options)) for frame in frames]
    _pictures.save(frames, settings, options.output, format)
    return 0


def _filtered(picture: Picture, options: argparse.Namespace) -> Picture:
    if options.kind == "step":
        return _edges(picture, options.threshold)
    if options.kind == "box":
        return _blurred(picture, partial(filters.box, radius=options.radius))
    return _blurred(picture, partial(filters.gaussian, sigma=options.sigma))


def _edges(picture: Picture, threshold: float) -> Picture:
    grey = np.asarray(luminance(picture), np.float32 if picture.mode == "I" else None)
    scale = 257 if picture.mode == "I;16" else 1
    return pillow().fromarray(filters.step(grey, threshold=threshold * scale))


def _blurred(picture: Picture, blur: Blur) -> Picture:
    pixels = np.asarray(picture)
    if picture.mode == "I":
        pixels = _blurred_int32(pixels, blur)
    elif picture.mode == "LA":  # no filter takes two channels
        pixels = _blurred_by_opacity(pixels[..., [0, 0, 0, 1]], blur)[..., 2:]
    elif picture.mode == "RGBA":
        pixels = _blurred_by_opacity(pixels, blur)
    else:
        pixels = blur(pixels)
    return with_pixels(picture, pixels, picture.mode)


def _blurred_by_opacity(pixels: Array, blur: Blur) -> Array:
    """Weighs colours by their opacity, so that those of invisible pixels do not bleed."""
    if pixels[..., 3].min() == 255:
        return blur(pixels)
    weighted = pixels.astype(np.float32)
    weighted[..., :3] *= weighted[..., 3:]
    result = blur(weighted)
    result[..., :3] /= np.maximum(result[..., 3:], 1e-6)
    return result.round().clip(0, 255).astype(np.uint8)


def _blurred_int32(pixels: Array, blur: Blur) -> Array:
    """A float32 has only 24 bits, so what it rounds away is blurred on its own."""
    rounded = pixels.astype(np.float32)
    result = blur(rounded).astype(np.float64) + blur((pixels - rounded).astype(np.float32))
    return result.round().clip(-(2**31), 2**31 - 1).astype(np.int32)

"""Draws frames of event counts: blue where the scene got brighter, orange where darker."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..samples._device import Array
from ._errors import from_cli_extra
from ._output import replacing

_LEVELS = 63  # on each side of white
_DARKER, _NEITHER, _BRIGHTER = (217, 95, 2), (255, 255, 255), (5, 80, 174)
_PALETTE = np.concatenate(
    [
        np.linspace(_DARKER, _NEITHER, _LEVELS + 1)[:-1],
        np.linspace(_NEITHER, _BRIGHTER, _LEVELS + 1),
    ]
).astype(np.uint8)


def draw(frames: Iterator[Array], skip: int, count: int) -> list[Any]:
    pillow = from_cli_extra("PIL.Image", "pillow")
    pictures = []
    for darker, brighter in islice(frames, skip, skip + count):
        balance = brighter - darker
        active = np.abs(balance[balance != 0])
        full = np.percentile(active, 90) if active.size else 1  # so that hot pixels set no scale
        levels = np.rint(np.clip(balance / full, -1, 1) * _LEVELS) + _LEVELS
        picture = pillow.fromarray(levels.astype(np.uint8))
        picture.putpalette(_PALETTE.tobytes())
        pictures.append(picture)
    return pictures


def save(pictures: list[Any], path: Path, kind: str, microseconds: int) -> None:
    with replacing(path) as file:
        if kind == "png":
            pictures[0].save(file, "PNG")
        else:  # in real time where viewers allow: they show no frame for under 20 ms
            milliseconds = min(max(microseconds // 1000, 20), 1000)
            pictures[0].save(
                file,
                "GIF",
                save_all=True,
                append_images=pictures[1:],
                duration=milliseconds,
                loop=0,
            )

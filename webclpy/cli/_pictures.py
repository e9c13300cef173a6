"""Picture files as grey, RGB or RGBA arrays, through Pillow."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..samples._device import Array
from ._errors import from_cli_extra
from ._output import replacing

_WITH_ALPHA = {"PNG", "TIFF", "WEBP", "GIF", "TGA", "ICO", "AVIF", "JPEG2000", "QOI"}
_WITH_16_BITS = {"PNG", "TIFF", "PPM", "JPEG2000"}


def _pillow() -> Any:
    return from_cli_extra("PIL.Image", "pillow")


def format_for(path: Path) -> str:
    format: str | None = _pillow().registered_extensions().get(path.suffix.lower())
    if format is None or format not in _pillow().SAVE:
        raise ValueError(f"{path}: the name must end in a picture format's suffix, such as .png")
    return format


def load(path: Path) -> tuple[Array, bytes | None]:
    """The pixels, upright, and their colour profile."""
    pillow, operations = _pillow(), from_cli_extra("PIL.ImageOps", "pillow")
    warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
    try:
        with pillow.open(path) as stored:
            picture = operations.exif_transpose(stored)
    except pillow.UnidentifiedImageError:
        raise ValueError(f"{path}: this is no picture that Pillow can read") from None
    except (OSError, SyntaxError, pillow.DecompressionBombError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None

    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I"):
        pixels = np.asarray(picture)
        if not 0 <= pixels.min() <= pixels.max() <= 0xFFFF:
            return pixels.astype(np.float32), profile
        return pixels.astype(np.uint16), profile
    if picture.has_transparency_data:
        mode = "RGBA"
    else:
        mode = {"1": "L", "L": "L", "F": "F"}.get(picture.mode, "RGB")
    is_same_space = picture.mode in (mode, "P", "RGB")
    return np.asarray(picture.convert(mode)), profile if is_same_space else None


def luminance(pixels: Array) -> Array:
    return (
        pixels
        if pixels.ndim == 2
        else np.asarray(_pillow().fromarray(_on_white(pixels)).convert("L"))
    )


def blurred(pixels: Array, blur: Callable[[Array], Array]) -> Array:
    """Weighs colours by their opacity, so that those of invisible pixels do not bleed."""
    if pixels.shape[2:] != (4,) or pixels[..., 3].min() == 255:
        return blur(pixels)
    weighted = pixels.astype(np.float32)
    weighted[..., :3] *= weighted[..., 3:]
    result = blur(weighted)
    result[..., :3] /= np.maximum(result[..., 3:], 1e-6)
    return result.round().clip(0, 255).astype(np.uint8)


def save(pixels: Array, profile: bytes | None, path: Path, format: str) -> None:
    if format not in _WITH_ALPHA:
        pixels = _on_white(pixels)
    if pixels.dtype == np.uint16 and format not in _WITH_16_BITS:
        pixels = (pixels / 257).round().astype(np.uint8)
    if pixels.dtype == np.float32 and format != "TIFF":
        raise ValueError(f"{path}: only TIFF can hold this picture's 32-bit values")
    options = {"icc_profile": profile} if profile else {}
    with replacing(path) as file:
        _pillow().fromarray(pixels).save(
            file, format, **options, **({"quality": 95} if format in ("JPEG", "WEBP") else {})
        )


def _on_white(pixels: Array) -> Array:
    if pixels.shape[2:] != (4,):
        return pixels
    paper, picture = _pillow().new("RGB", pixels.shape[1::-1], "white"), _pillow().fromarray(pixels)
    paper.paste(picture, mask=picture)
    return np.asarray(paper)

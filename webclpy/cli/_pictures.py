"""Picture files as grey, RGB or RGBA arrays, through Pillow."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..samples._device import Array
from ._errors import from_cli_extra
from ._output import replacing

_WITH_ALPHA = {"PNG", "TIFF", "WEBP", "GIF", "TGA", "ICO", "AVIF", "JPEG2000", "QOI"}
_WITH_FRAMES = {"PNG", "TIFF", "WEBP", "GIF", "AVIF"}
_WITH_16_BITS = {"PNG", "TIFF", "PPM", "JPEG2000"}


def _pillow() -> Any:
    return from_cli_extra("PIL.Image", "pillow")


def format_for(path: Path) -> str:
    format: str | None = _pillow().registered_extensions().get(path.suffix.lower())
    if format is None or format not in _pillow().SAVE:
        raise ValueError(f"{path}: the name must end in a picture format's suffix, such as .png")
    return format


class Frame(NamedTuple):
    pixels: Array
    profile: bytes | None  # of its colours
    timing: dict[str, Any]


def load(path: Path, output_format: str) -> list[Frame]:
    """Upright frames: all of an animation or a stack if it keeps its format, and else the first."""
    pillow, operations = _pillow(), from_cli_extra("PIL.ImageOps", "pillow")
    warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
    frames = []
    try:
        with pillow.open(path) as stored:
            is_kept = stored.format == output_format and output_format in _WITH_FRAMES
            for index in range(getattr(stored, "n_frames", 1) if is_kept else 1):
                if index:
                    stored.seek(index)
                picture = operations.exif_transpose(stored)
                timing = {
                    key: stored.info[key] for key in ("duration", "loop") if key in stored.info
                }
                frames.append(Frame(*_pixels_and_profile(picture), timing))
    except pillow.UnidentifiedImageError:
        raise ValueError(f"{path}: this is no picture that Pillow can read") from None
    except (OSError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return frames


def _pixels_and_profile(picture: Any) -> tuple[Array, bytes | None]:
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
    if pixels.ndim == 2:
        return pixels
    return np.asarray(_pillow().fromarray(_on_white(pixels)).convert("L"))


def blurred(pixels: Array, blur: Callable[[Array], Array]) -> Array:
    """Weighs colours by their opacity, so that those of invisible pixels do not bleed."""
    if pixels.shape[2:] != (4,) or pixels[..., 3].min() == 255:
        return blur(pixels)
    weighted = pixels.astype(np.float32)
    weighted[..., :3] *= weighted[..., 3:]
    result = blur(weighted)
    result[..., :3] /= np.maximum(result[..., 3:], 1e-6)
    return result.round().clip(0, 255).astype(np.uint8)


def save(frames: list[Frame], path: Path, format: str) -> None:
    first, *rest = (_picture_for(format, frame.pixels, path) for frame in frames)
    options: dict[str, Any] = {"quality": 95} if format in ("JPEG", "WEBP") else {}
    if profile := frames[0].profile:
        options["icc_profile"] = profile
    if rest:
        options |= frames[0].timing | {"save_all": True, "append_images": rest}
        options["duration"] = [frame.timing.get("duration", 0) for frame in frames]
        if format == "GIF":  # each frame is whole, so the last must not show through it
            options["disposal"] = 2
    with replacing(path) as file:
        first.save(file, format, **options)


def _picture_for(format: str, pixels: Array, path: Path) -> Any:
    if format not in _WITH_ALPHA:
        pixels = _on_white(pixels)
    if pixels.dtype == np.uint16 and format not in _WITH_16_BITS:
        pixels = (pixels / 257).round().astype(np.uint8)
    if pixels.dtype == np.float32 and format != "TIFF":
        raise ValueError(f"{path}: only TIFF can hold this picture's 32-bit values")
    return _pillow().fromarray(pixels)


def _on_white(pixels: Array) -> Array:
    if pixels.shape[2:] != (4,):
        return pixels
    paper, picture = _pillow().new("RGB", pixels.shape[1::-1], "white"), _pillow().fromarray(pixels)
    paper.paste(picture, mask=picture)
    return np.asarray(paper)

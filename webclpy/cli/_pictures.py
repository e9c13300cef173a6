"""Reads and writes picture files through Pillow, so that the output is stored as the input was."""

import warnings
from pathlib import Path
from typing import NamedTuple

from ._output import replacing
from ._picture_modes import Picture, add_invisible_colour, compacted, filterable, fitted, pillow
from ._picture_settings import Settings, fit_to_tiff, settings_of

_WITH_FRAMES = {"PNG", "TIFF", "WEBP", "GIF", "AVIF"}


class Frame(NamedTuple):
    picture: Picture
    duration: float
    # These are None if the format changes.
    stored_mode: str | None = None
    compression: str | None = None


def format_for(path: Path) -> str:
    format: str | None = pillow().registered_extensions().get(path.suffix.lower())
    if format is None or format not in pillow().SAVE:
        raise ValueError(f"{path}: the name must end in a picture format's suffix, such as .png")
    return format


def load(path: Path, output_format: str) -> tuple[list[Frame], Settings]:
    """Upright frames: all of an animation or a stack if it keeps its format, and else the first."""
    warnings.simplefilter("ignore", pillow().DecompressionBombWarning)
    try:
        with pillow().open(path) as stored:
            settings = settings_of(stored, output_format)
            is_same_format = stored.format == output_format
            has_frames = is_same_format and output_format in _WITH_FRAMES
            frames = []
            for index in range(getattr(stored, "n_frames", 1) if has_frames else 1):
                if index:
                    stored.seek(index)
                frames.append(_frame_of(stored, is_same_format))
            return frames, settings
    except pillow().UnidentifiedImageError:
        raise ValueError(f"{path}: this is no picture that Pillow can read") from None
    except (OSError, ValueError, SyntaxError, EOFError, pillow().DecompressionBombError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _frame_of(stored: Picture, is_same_format: bool) -> Frame:
    upright = pillow("ImageOps").exif_transpose(stored)
    picture = filterable(upright, stored.format)
    # Writers look here too. The rest is metadata, or is true only of the stored pixels.
    picture.info = {
        key: picture.info[key] for key in ("icc_profile", "transparency") if key in picture.info
    }
    frame = Frame(picture, stored.info.get("duration", 0))
    if not is_same_format:
        return frame
    return frame._replace(stored_mode=upright.mode, compression=stored.info.get("compression"))


def save(frames: list[Frame], settings: Settings, path: Path, format: str) -> None:
    is_animation = len(frames) > 1 and format != "TIFF"
    pictures = [_picture_for(format, frame, is_animation) for frame in frames]
    first, *rest = pictures
    settings = settings.copy()
    if format == "TIFF":  # each page has its own profile
        fit_to_tiff(pictures, settings)
    elif profile := first.info.get("icc_profile"):
        settings["icc_profile"] = profile
    if rest:
        timed = frames[1:] if settings.get("default_image") else frames
        durations = [frame.duration for frame in timed]
        settings |= {"save_all": True, "append_images": rest, "duration": durations}
        if format == "GIF" and any(picture.has_transparency_data for picture in pictures):
            # Each frame is whole, so the last must not show through it.
            settings |= {"disposal": 2, "optimize": False}
            for picture in pictures:
                add_invisible_colour(picture)
    with replacing(path) as file:
        first.save(file, format, **settings)


def _picture_for(format: str, frame: Frame, is_animation: bool) -> Picture:
    picture = fitted(frame.picture, format)
    if frame.stored_mode and not is_animation:  # whose frames would have to share a palette
        picture = compacted(picture, frame.stored_mode, format)
    if frame.compression:
        picture.info["compression"] = frame.compression
    return picture

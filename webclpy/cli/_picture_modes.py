"""Converts Pillow's pictures to a mode that can be filtered, and to one that a format can hold."""

import io
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ._errors import from_cli_extra

Picture = Any  # Pillow is optional

_PROFILE_SPACES = {"RGB": b"RGB ", "RGBA": b"RGB ", "CMYK": b"CMYK"}
_HALF_OPAQUE = 128
# Not black, because Pillow compares a GIF's frames by their colours alone.
_INVISIBLE = np.array([1, 0, 2, 0], np.uint8)


def pillow(module: str = "Image") -> Any:
    return from_cli_extra(f"PIL.{module}", "pillow")


def filterable(picture: Picture, format: str) -> Picture:
    """The picture as L, LA, RGB, RGBA, CMYK, I;16, I or F."""
    # Pillow gives 32 bits to a PGM's 16, and in older versions to a PNG's.
    if picture.mode.startswith("I;16") or (picture.mode == "I" and format in ("PNG", "PPM")):
        return with_pixels(picture, np.asarray(picture).astype(np.uint16), "I;16")
    if picture.mode in ("CMYK", "I", "F"):
        return picture
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    return _converted(picture, mode + "A" * picture.has_transparency_data)


def with_pixels(picture: Picture, pixels: Any, mode: str) -> Picture:
    result = pillow().frombytes(mode, picture.size, pixels.tobytes())
    result.info = picture.info.copy()
    return result


def luminance(picture: Picture) -> Picture:
    return picture if len(picture.getbands()) == 1 else _plain(picture).convert("L")


def fitted(picture: Picture, format: str) -> Picture:
    """The nearest that the format can hold."""
    match picture.mode:
        case "I" | "F" if not _holds(format, picture.mode, 1 << 20):
            raise ValueError(f"{format} cannot hold this picture's 32-bit values, but TIFF can")
        case "I;16" if not _holds(format, "I;16", 1000):
            if _holds(format, "I", 1000):
                return picture.convert("I")
            picture = with_pixels(picture, (np.asarray(picture) / 257).round().astype("u1"), "L")
            picture.info.pop("transparency", None)
        case "LA" | "RGB" | "RGBA" if format == "GIF":
            return _for_gif(picture.convert("RGBA"))
        case "LA" if not _holds(format, "LA", (0, _HALF_OPAQUE)):
            return fitted(_converted(picture, "RGBA"), format)
        case "RGBA" if not _holds(format, "RGBA", (0, 0, 0, _HALF_OPAQUE)):
            return _plain(picture)
        case "CMYK" if not _holds(format, "CMYK", (0, 0, 0, 0)):
            return _plain(picture)
    return picture


def compacted(picture: Picture, stored_mode: str, format: str) -> Picture:
    """Goes back to one bit or to a palette, if the picture was stored so and that loses nothing."""
    if stored_mode not in ("1", "P") or not _holds(format, stored_mode, 0):
        return picture
    if stored_mode == "1" and picture.mode == "L" and not any(picture.histogram()[1:255]):
        return picture.convert("1")
    takes_palette = picture.mode == "RGB" or (picture.mode, format) == ("RGBA", "PNG")
    if stored_mode == "P" and takes_palette and picture.getcolors(256):
        return _with_exact_palette(picture)
    return picture


def add_invisible_colour(picture: Picture) -> None:
    """Some viewers clear a GIF's frame to a solid background if its palette has none."""
    palette = picture.getpalette()
    if not picture.has_transparency_data and len(palette) < 3 * 256:
        picture.putpalette(palette + _INVISIBLE[:3].tolist())
        picture.info["transparency"] = len(palette) // 3


@cache
def _holds(format: str, mode: str, colour: int | tuple[int, ...]) -> bool:
    """Asks Pillow by trying, since its formats gain modes from version to version."""
    file, sample = io.BytesIO(), pillow().new(mode, (16, 16), colour)
    if mode == "P":
        sample.putpalette([255, 0, 0])
    with warnings.catch_warnings(), suppress(OSError, ValueError, KeyError):
        warnings.simplefilter("ignore")
        sample.save(file, format)
        found = pillow().open(file).getpixel((0, 0))
        return np.shape(found) == np.shape(colour) and np.allclose(found, colour, atol=2)
    return False


def _converted(picture: Picture, mode: str) -> Picture:
    """Keeps a colour profile only if it is one for the new mode."""
    result = picture.convert(mode)
    result.info.pop("transparency", None)
    if (result.info.get("icc_profile") or b"")[16:20] != _PROFILE_SPACES.get(mode, b"GRAY"):
        result.info.pop("icc_profile", None)
    return result


def _plain(picture: Picture) -> Picture:
    """RGB as a viewer shows it: inks by their profile, and on white where it is transparent."""
    if picture.mode == "CMYK" and (profile := picture.info.get("icc_profile")):
        cms = pillow("ImageCms")
        with suppress(cms.PyCMSError):  # viewers ignore a broken profile too
            screen = cms.createProfile("sRGB")
            return cms.profileToProfile(picture, io.BytesIO(profile), screen, outputMode="RGB")
    result = _converted(picture, "RGB")
    if picture.has_transparency_data:
        result.paste("white", mask=pillow("ImageChops").invert(picture.getchannel("A")))
    return result


def _for_gif(picture: Picture) -> Picture:
    """At most 256 colours, one of which may be invisible. Pillow would show every faint pixel."""
    pixels = np.array(picture)
    is_shown = pixels[..., 3:] >= _HALF_OPAQUE
    pixels[..., 3] = 255
    pixels = np.where(is_shown, pixels, _INVISIBLE)
    if not pillow().fromarray(pixels).getcolors(256):
        reduced = pillow().fromarray(pixels[..., :3]).quantize(255)
        pixels = np.where(is_shown, reduced.convert("RGBA"), _INVISIBLE)
    result = _with_exact_palette(pillow().fromarray(pixels))
    result.info = {} if is_shown.all() else {"transparency": 0}  # the palette is sorted
    return result


def _with_exact_palette(picture: Picture) -> Picture:
    """Pillow's own `quantize` may change colours, even where there are few."""
    packed = np.asarray(picture.convert("RGBA")).view("u4")
    colours, indices = np.unique(packed, return_inverse=True)
    palette = colours.view("u1").reshape(-1, 4)
    result = with_pixels(picture, indices.astype("u1"), "P")
    result.putpalette(palette[:, :3].tobytes())
    if picture.mode == "RGBA":
        result.info["transparency"] = palette[:, 3].tobytes()
    return result

"""How a picture was stored, as the keywords that make Pillow store another in the same way."""

import struct
from typing import Any

from ._picture_modes import Picture, pillow

Settings = dict[str, Any]

_ORIENTATION, _PREDICTOR = 274, 317  # tags of TIFF and EXIF
_HANDED_BACK = {"default_image": bool, "loop": int, "sizes": set}
_TIFF_PREDICTING = {"tiff_lzw", "tiff_adobe_deflate", "tiff_deflate", "lzma", "zstd"}
_TIFF_FAX, _TIFF_JPEG = {"group3", "group4", "tiff_ccitt"}, {"jpeg", "tiff_jpeg"}


def settings_of(stored: Picture, format: str) -> Settings:
    """For an output in `format`. The picture must be open, and not loaded yet."""
    settings: Settings = {"quality": 95} if format in ("JPEG", "WEBP") else {}
    if format == "JPEG" and stored.format in ("JPEG", "MPO"):
        sampling = pillow("JpegImagePlugin").get_sampling(stored)
        settings = {"qtables": stored.quantization, "subsampling": max(sampling, 0)}
    elif format == stored.format:
        for key, kind in _HANDED_BACK.items():
            if isinstance(stored.info.get(key), kind):  # a PNG's texts may have any name
                settings[key] = stored.info[key]
        if format == "PNG":
            settings["pnginfo"] = _colour_chunks(stored.info)
        elif format == "WEBP" and _is_lossless_webp(stored):
            settings |= {"lossless": True, "quality": 80, "method": 4}  # both are efforts here
        elif format == "TIFF" and stored.tag_v2.get(_PREDICTOR) == 2:
            settings["tiffinfo"] = {_PREDICTOR: 2}
    return settings | _resolution(stored)


def fit_to_tiff(pages: list[Picture], settings: Settings) -> None:
    """Each page keeps its compression if that can hold it. A fax's cannot hold a blurred fax."""
    for page in pages:
        if page.info.get("compression", "raw") not in _tiff_compressions_for(page.mode):
            page.info["compression"] = "tiff_adobe_deflate"
    used = {page.info.get("compression") for page in pages}
    if used <= _TIFF_JPEG:
        settings["quality"] = 90
    if not used <= _TIFF_PREDICTING or any(page.mode == "1" for page in pages):
        settings.pop("tiffinfo", None)


def _tiff_compressions_for(mode: str) -> set[str]:
    special = _TIFF_FAX if mode == "1" else _TIFF_JPEG if mode in ("L", "RGB", "CMYK") else set()
    return {"raw", "packbits"} | _TIFF_PREDICTING | special


def _resolution(stored: Picture) -> Settings:
    dpi = stored.info.get("dpi")
    # Pillow reports 1 for a TIFF that names none, and JPEG has 16 bits for it.
    if not isinstance(dpi, tuple) or not all(1 < float(value) < 0xFFFF for value in dpi):
        return {}
    across, down = map(float, dpi)
    is_sideways = stored.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
    return {"dpi": (down, across) if is_sideways else (across, down)}


def _colour_chunks(info: dict[str, Any]) -> Any:
    """Pillow reads these from a PNG, but writes them only as chunks."""
    chunks = pillow("PngImagePlugin").PngInfo()
    if isinstance(gamma := info.get("gamma"), float):
        chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100_000)))
    if isinstance(points := info.get("chromaticity"), tuple):
        chunks.add(b"cHRM", b"".join(struct.pack(">I", round(at * 100_000)) for at in points))
    if isinstance(intent := info.get("srgb"), int):
        chunks.add(b"sRGB", bytes([intent]))
    return chunks


def _is_lossless_webp(stored: Picture) -> bool:
    """Pillow does not say, so this looks at the name of the first chunk of pixels."""
    stored.fp.seek(12)
    while len(header := stored.fp.read(8)) == 8:
        name, size = struct.unpack("<4sI", header)
        if name in (b"VP8 ", b"VP8L"):
            return bool(name == b"VP8L")
        stored.fp.seek(16 if name == b"ANMF" else size + size % 2, 1)  # a frame has chunks inside
    return False

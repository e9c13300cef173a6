"""The text header of Prophesee's RAW container."""

import re
from typing import NamedTuple

from ._formats import FormatError, format_named

HEADER_LIMIT = 1 << 20

_LINE = re.compile(rb"% ([^\x00-\x08\x0a-\x1f]*)(\r?\n|\r?\Z)")
_TEXT = re.compile(r"[A-Za-z]\w+(\s.*)?|[ -~]{4,}", re.ASCII)
_ENCODINGS = {
    "EVT2": "evt2",
    "2.0": "evt2",
    "EVT21": "evt21",
    "2.1": "evt21",
    "EVT3": "evt3",
    "3.0": "evt3",
}

_VGA, _HD = (640, 480), (1280, 720)
_CAMERAS = {
    **dict.fromkeys([21, 23, 25, 28, 29, 33, 34, 35, 41, 151, 153, 161, 162], (_VGA, "EVT2")),
    **dict.fromkeys([26, 31, 39], (_HD, "EVT2")),
    40: (_VGA, "EVT3"),
    **dict.fromkeys([30, 46, 48, 49, 50], (_HD, "EVT3")),
}
_FIRST_LITTLE_ENDIAN_CAMERA = 55


class Header(NamedTuple):
    fields: dict[str, str]
    format: str
    width: int | None
    height: int | None


def split_header(start: bytes, is_all: bool) -> tuple[dict[str, str], int] | None:
    """The header's fields and its length in bytes, or None if that takes more than `start`."""
    lines: list[tuple[str, int]] = []
    end = 0
    while match := _LINE.match(start, end):
        if match.end() > HEADER_LIMIT:
            raise FormatError(f"the header is over {HEADER_LIMIT} bytes long")
        if not match[2].endswith(b"\n"):
            break
        end = match.end()
        lines.append((match[1].decode(errors="replace").strip(), end))
        if lines[-1][0] == "end":
            break
    has_ended = bool(lines) and lines[-1][0] == "end"
    if not (is_all or has_ended) and (match or start[end:] in (b"", b"%")):
        return None
    # Without "% end", a payload can look like the start of one more line.
    while lines and not _TEXT.fullmatch(lines[-1][0]):
        lines.pop()
    pairs = [(*text.split(maxsplit=1), "")[:2] for text, _ in lines if text not in ("", "end")]
    return {pair[0]: pair[1] for pair in pairs}, lines[-1][1] if lines else 0


def interpret(fields: dict[str, str], stated: str | None) -> Header:
    """`stated` is the caller's word on the format, for a header that has none."""
    known = {key.lower(): value for key, value in fields.items()}
    if "version" in known or known.get("data", "").startswith("file containing"):
        raise FormatError("this is a DAT file; only RAW recordings are supported")
    name, *options = [part.strip() for part in known.get("format", "").split(";")]
    settings = {key.strip(): value.strip() for key, _, value in (o.partition("=") for o in options)}
    camera = (
        int(known["system_id"]) if re.fullmatch(r"[0-9]{1,9}", known.get("system_id", "")) else 0
    )
    camera_size, implied = _CAMERAS.get(camera, (None, ""))

    named = name or known.get("evt", "")
    if named and named.upper() not in _ENCODINGS:
        shown = name or f"EVT {named}"
        raise FormatError(f"the encoding {shown} is not supported, only EVT 2.0, 2.1 and 3.0")
    encoding = _ENCODINGS.get(named.upper())
    if stated is not None:
        format_named(stated)
        if encoding not in (None, stated.lower().removesuffix("-legacy")):
            raise FormatError(f"the header says {encoding}, not {stated}")
        encoding = stated.lower()
    if not (encoding := encoding or _ENCODINGS.get(implied)):
        problem = "its header names no encoding" if fields else "it has no header"
        raise FormatError(
            f"this is not a RAW recording: {problem}. For a bare dump, give the format"
        )

    is_old_camera = 0 < camera < _FIRST_LITTLE_ENDIAN_CAMERA
    order = (
        settings.get("endianness")
        or known.get("endianness")
        or ("legacy" if is_old_camera else "little")
    )
    if order.lower() not in ("little", "legacy"):
        raise FormatError(f"the endianness {order!r} is not supported")
    if encoding == "evt21" and order.lower() == "legacy":
        encoding = "evt21-legacy"
    width, height = _stated_size(settings, known.get("geometry")) or camera_size or (None, None)
    return Header(fields, encoding, width, height)


def _stated_size(settings: dict[str, str], geometry: str | None) -> tuple[int, int] | None:
    texts = [] if geometry is None else [geometry]
    if "width" in settings and "height" in settings:
        texts.append(f"{settings['width']}x{settings['height']}")
    sizes = set()
    for text in texts:
        if not (match := re.fullmatch(r"0*([1-9][0-9]{0,4}) *[xX] *0*([1-9][0-9]{0,4})", text)):
            raise FormatError(f"the header's sensor size {text[:40]!r} is not width x height")
        sizes.add((int(match[1]), int(match[2])))
    if len(sizes) > 1:
        raise FormatError(f"the header gives two sensor sizes, {' and '.join(texts)}")
    return sizes.pop() if sizes else None

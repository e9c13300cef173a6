"""The text header of Prophesee's RAW container."""

import re
from typing import NamedTuple

from ._formats import FormatError, format_named

HEADER_LIMIT = 1 << 20

_LINE = re.compile(rb"% ([^\n]*)(\n|\Z)")
# A line that is no payload. Some cameras pad a value with NULs.
_TEXT = re.compile(rb"[A-Za-z]\w+([ \t][^\x01-\x08\x0a-\x1f]*)?|[ -~]{4,}")
_PADDING = b" \t\r\0"
_OTHER_KINDS = {
    rb"#!AER-DAT": "an AEDAT file",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"Event Stream": "an Event Stream file",
    rb"#ROSBAG|\x89MCAP": "a ROS bag",
    rb"PK\x03\x04": "a .npz or .zip archive",
    rb"\x93NUMPY": "a .npy file",
    rb"\x1f\x8b\x08[\0-\x1f]....[\0\2\4][\0-\r\xff]": "compressed with gzip; decompress it first",
    rb"BZh[1-9]1AY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed; decompress it first",
    rb"\x89PNG|\xff\xd8\xff.\0\x10JFIF|GIF8[79]a|....ftyp": "a picture or a film",
}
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
    lines: list[tuple[bytes, int]] = []
    end, has_ended = 0, False
    while not has_ended and (match := _LINE.match(start, end)):
        text = match[1].strip(_PADDING)
        if match.end() > HEADER_LIMIT and (match[2] or _TEXT.fullmatch(text)):
            raise FormatError(f"the header is over {HEADER_LIMIT} bytes long")
        if not match[2]:
            break
        end, has_ended = match.end(), text == b"end"
        lines.append((text, end))
    may_go_on = len(start) <= HEADER_LIMIT and b"% ".startswith(start[end : end + 2])
    if may_go_on and not (is_all or has_ended):
        return None
    # Without "% end", a payload can look like the start of one more line.
    while lines and not _TEXT.fullmatch(lines[-1][0]):
        lines.pop()
    texts = [text.decode(errors="replace") for text, _ in lines if text not in (b"", b"end")]
    pairs = [(*text.split(maxsplit=1), "", "") for text in texts]
    return {pair[0]: pair[1] for pair in pairs}, lines[-1][1] if lines else 0


def refuse_other_kinds(start: bytes, is_stated: bool) -> None:
    """Names a file with no header that is plainly no dump of a camera's words."""
    kinds = _OTHER_KINDS | ({} if is_stated else {rb"(\xef\xbb\xbf)?[\t-\r -~]{12,}\Z": "text"})
    for signature, kind in kinds.items():
        if re.match(signature, start[:256], re.DOTALL):
            raise FormatError(f"this is not a RAW recording: it is {kind}")


def interpret(fields: dict[str, str], stated: str | None) -> Header:
    """`stated` is the caller's word on the format, for a header that has none."""
    known = {key.lower(): value for key, value in fields.items()}
    if "version" in known or known.get("data", "").startswith("file containing"):
        raise FormatError("this is a DAT file; only RAW recordings are supported")
    name, *options = [part.strip() for part in known.get("format", "").split(";")]
    settings = {key.strip(): value.strip() for key, _, value in (o.partition("=") for o in options)}
    number = known.get("system_id", "")
    camera = int(number) if re.fullmatch(r"[0-9]{1,9}", number) else -1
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

    is_old_camera = stated is None and _is_old_prophesee(known, camera)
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


def _is_old_prophesee(known: dict[str, str], camera: int) -> bool:
    """OpenEB's rule for the legacy word order. Another firm's numbers are its own."""
    makers = {known.get(f"{part}_integrator_name", "") for part in ("camera", "plugin")}
    if makers == {""}:
        makers = {known.get("integrator_name") or "Prophesee"}
    return makers == {"Prophesee"} and 0 != camera < _FIRST_LITTLE_ENDIAN_CAMERA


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

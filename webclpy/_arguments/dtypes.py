"""Whether NumPy data has the elements that a kernel's parameter, or typed memory, expects."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .. import constants as cl
from .._runtime.handles import Buffer, Image, Memory
from ..errors import WebCLException
from .types import PADDING, Aggregate, DeviceType, Numeric, layout_of

DType = np.dtype[Any]

_BYTES = np.dtype(np.uint8), np.dtype("S1")


def array_misfit(element: DeviceType, dtype: DType, shape: tuple[int, ...]) -> str | None:
    """What keeps such an array from being one of `element`, if anything does."""
    if isinstance(element, Numeric):
        if not element.has_lanes_of(dtype):
            return f"needs {element.lane} data, not {dtype}"
        is_triples = element.width == 3 and not dtype.names
        if is_triples and (shape[-1:] == (3,) or math.prod(shape) % 4):
            return f"needs shape (n, 4), not {shape}: a vector of three is stored as four"
        return None
    # An element may take up the last axes. It may take part of one only if it has no padding.
    spans = [dtype.itemsize * math.prod(shape[axis:]) for axis in range(len(shape), -1, -1)]
    row = spans[-2] if len(shape) > 1 else spans[-1]
    is_flat = not dtype.names and (dtype in _BYTES or PADDING not in element.layout)
    if (element.size in spans and dtype.itemsize) or (is_flat and not row % element.size):
        return value_misfit(element, dtype)
    if dtype.names and (problem := _member_misfit(element, dtype)):
        return f"has {problem}"
    return f"has {element.size}-byte elements on this device, which {dtype}{shape} does not"


@lru_cache(256)
def value_misfit(wanted: Aggregate, dtype: DType) -> str | None:
    """What keeps values of `dtype` from being `wanted`, if there are as many as fill its size."""
    if dtype.names and wanted.members and (problem := _member_misfit(wanted, dtype)):
        return f"has {problem}"
    if b"!" in (layout := layout_of(dtype)):
        return f"needs numbers in this machine's byte order, not {dtype}"
    is_raw = dtype in _BYTES or (dtype.kind == "V" and not dtype.names)
    if is_raw or _covers(layout * (wanted.size // len(layout) + 1), wanted.layout):
        return None
    if wanted.members:
        flat = np.dtype([("", dtype, (wanted.size // len(layout),))])
        return f"has {_member_misfit(wanted, flat) or 'other elements'}, so {dtype} does not fit"
    return f"needs {wanted.dtype.base} data, not {dtype}"


def require_elements(memory: Memory, dtype: DType | None) -> None:
    """Refuses data of another element type for a typed buffer or an image. Bytes always pass."""
    own = memory.dtype
    if own is None or dtype is None or dtype == own or dtype in _BYTES:
        return
    ours, theirs = layout_of(own), layout_of(dtype)
    # Both repeat one pattern, as complex64 and float32 do.
    is_alike = ours + theirs == theirs + ours and b"!" not in ours
    if is_alike and not (own.names and dtype.names):
        return
    if isinstance(memory, Image) and dtype.kind in "iu" and dtype.isnative:
        # JavaScript keeps halves, and often whole pixels, in integers.
        is_half = own == np.float16 and dtype.itemsize == 2
        if is_half or (own.kind != "f" and own.itemsize < dtype.itemsize == memory.pixel_bytes):
            return
    raise WebCLException(
        cl.INVALID_VALUE,
        f"this {'image' if isinstance(memory, Image) else 'buffer'} holds {own}, not {dtype}: "
        "convert the data, or view it as uint8 to copy its bytes as they are",
    )


def require_same_elements(source: Memory, target: Buffer) -> None:
    """The same for a copy on the device, in either direction. A buffer of uint8 suits anything."""
    if source.dtype is not target.dtype and (
        isinstance(source, Image) or source.dtype not in _BYTES
    ):
        require_elements(source, target.dtype)


def _member_misfit(wanted: Aggregate, dtype: DType, path: str = "") -> str | None:
    """A member must be where its namesake is. Without one, the bytes in its place must suit it."""
    fields: Any = dtype.fields or {}
    for name, offset, member in wanted.members:
        needed = f"`{path}{name}` as {_describe(member.dtype)} at byte {offset}"
        if name not in fields:
            if not _covers(layout_of(dtype)[offset:], member.layout):
                return f"{needed}, which the dtype lacks"
            continue
        field, place, *_ = fields[name]
        is_nested = place == offset and field.base.names and isinstance(member, Aggregate)
        if is_nested and (problem := _member_misfit(member, field.base, f"{path}{name}.")):  # type: ignore[arg-type]
            return problem
        is_placed = place == offset and field.itemsize <= member.size
        is_whole = member.layout.strip(PADDING) or field.itemsize == member.size
        if not (is_placed and is_whole and _covers(layout_of(field), member.layout)):
            return f"{needed}, not as {_describe(field)} at byte {place}"
    return None


def _covers(given: bytes, wanted: bytes) -> bool:
    """Whether `given` begins with `wanted`, padding and signedness aside."""
    given = given[: len(wanted)].ljust(len(wanted), PADDING)
    ours, theirs = (np.frombuffer(layout.lower(), "S1") for layout in (wanted, given))
    return bool(((ours == theirs) | (ours == PADDING)).all())


def _describe(dtype: DType) -> str:
    base = dtype.base
    name = (
        f"{base.itemsize}-byte {'struct' if base.names else 'data'}" if base.kind == "V" else base
    )
    return f"{name}{''.join(f'[{count}]' for count in dtype.shape)}"

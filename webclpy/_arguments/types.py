"""OpenCL C's value types, and what NumPy calls them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final, NamedTuple

import numpy as np

# Each scalar type's `struct` code, in the order of webcl-nodep's numbers for them.
_CODES = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "float": "f",
    "half": "e",
    "double": "d",
}
_VECTOR_WIDTHS = (2, 3, 4, 8, 16)
_CODES_BY_KIND = {(np.dtype(code).kind, np.dtype(code).itemsize): code for code in _CODES.values()}

PADDING = b"."


class Numeric(NamedTuple):
    """A built-in scalar or vector type."""

    code: str
    width: int
    lane: np.dtype[Any]

    @property
    def lanes(self) -> int:
        """A vector of three is stored as four."""
        return 4 if self.width == 3 else self.width

    @property
    def size(self) -> int:
        return self.lanes * self.lane.itemsize

    @property
    def alignment(self) -> int:
        return self.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.lane if self.width == 1 else np.dtype((self.lane, (self.lanes,)))

    @property
    def layout(self) -> bytes:
        return (layout_of(self.lane) * self.width).ljust(self.size, PADDING)

    @property
    def kinds(self) -> str:
        """NumPy's kinds of element that can stand for a lane."""
        # JavaScript has no half array, so ported programs keep halves in 16-bit integers.
        return {"f": "f", "d": "f", "e": "fiu"}.get(self.code, "iub")

    def has_lanes_of(self, dtype: np.dtype[Any]) -> bool:
        """Whether an array of `dtype` is made of this type's lanes, signedness aside."""
        if dtype.names:
            parts = [dtype[name].base for name in dtype.names]
            return dtype.itemsize == self.size and all(map(self.has_lanes_of, parts))
        if dtype.kind == "c":
            dtype = np.empty(0, dtype).real.dtype
        return dtype.isnative and dtype.kind in self.kinds and dtype.itemsize == self.lane.itemsize


NUMERIC = {
    f"{name}{width if width > 1 else ''}": Numeric(code, width, np.dtype(code))
    for name, code in _CODES.items()
    for width in (1, *_VECTOR_WIDTHS)
}
NUMERIC["signed char"] = NUMERIC["char"]
NUMERIC |= {f"unsigned {name}": NUMERIC[f"u{name}"] for name in ("char", "short", "int", "long")}
BOOL = Numeric("?", 1, np.dtype(bool))


class Member(NamedTuple):
    name: str
    offset: int
    type: "DeviceType"


class Aggregate(NamedTuple):
    """A struct or an array, as one device has it; or a type of which only the size is known."""

    dtype: np.dtype[Any]
    alignment: int
    layout: bytes
    members: tuple[Member, ...] = ()  # a struct's, or for an array of structs an element's

    @property
    def size(self) -> int:
        return self.dtype.itemsize


DeviceType = Numeric | Aggregate


def opaque(size: int, alignment: int) -> Aggregate:
    return Aggregate(np.dtype(f"V{size}"), alignment, PADDING * size)


def array_of(element: DeviceType, count: int) -> Aggregate:
    dtype = np.dtype((element.dtype.base, (count, *element.dtype.shape)))
    members = element.members if isinstance(element, Aggregate) else ()
    return Aggregate(dtype, element.alignment, element.layout * count, members)


def struct_of(members: Sequence[Member], size: int, alignment: int) -> Aggregate:
    names, offsets, types = zip(*members, strict=True)
    fields: Any = {"names": names, "offsets": offsets, "formats": [t.dtype for t in types]}
    layout = _overlaid(size, [(member.offset, member.type.layout) for member in members])
    return Aggregate(np.dtype(fields | {"itemsize": size}), alignment, layout, tuple(members))


@lru_cache(256)
def layout_of(dtype: np.dtype[Any]) -> bytes:
    """A character for each byte: b"B...f---" is a uchar, padding and a float.

    The letters are `struct`'s, and "!" is for what no device reads, such as another byte order.
    """
    size, kind = dtype.itemsize, dtype.kind
    if dtype.shape:
        return layout_of(dtype.base) * (size // (dtype.base.itemsize or 1))
    if kind == "V":
        fields = (dtype.fields or {}).values()
        return _overlaid(size, [(offset, layout_of(field)) for field, offset, *_ in fields])
    if kind in "bS":
        return b"B" * size
    if kind == "c":
        return layout_of(np.empty(0, dtype).real.dtype) * 2
    code = _CODES_BY_KIND.get((kind, size), "!") if dtype.isnative else "!"
    return code.encode().ljust(size, b"-")


def _overlaid(size: int, parts: list[tuple[int, bytes]]) -> bytes:
    layout = bytearray(PADDING * size)
    for offset, part in parts:
        layout[offset : offset + len(part)] = part
    return bytes(layout)


class ArgType:
    """`webcl.type`: webcl-nodep's third argument to `setArg`. Or a VEC flag into a scalar's."""

    CHAR: Final = 0
    UCHAR: Final = 1
    SHORT: Final = 2
    USHORT: Final = 3
    INT: Final = 4
    UINT: Final = 5
    LONG: Final = 6
    ULONG: Final = 7
    FLOAT: Final = 8
    HALF: Final = 9
    DOUBLE: Final = 10
    LOCAL_MEMORY_SIZE: Final = 255
    VEC2: Final = 1 << 16
    VEC3: Final = 1 << 17
    VEC4: Final = 1 << 18
    VEC8: Final = 1 << 19
    VEC16: Final = 1 << 20
    MEM: Final = None
    SAMPLER: Final = None


class ArgSize:
    """`webcl.size`: the scalar types' sizes in bytes."""

    CHAR: Final = 1
    SHORT: Final = 2
    INT: Final = 4
    LONG: Final = 8
    HALF: Final = 2
    FLOAT: Final = 4
    DOUBLE: Final = 8


BY_ARG_TYPE = {
    number | flag: f"{name}{suffix}"
    for number, name in enumerate(_CODES)
    for flag, suffix in [(0, ""), *((ArgType.VEC2 << i, n) for i, n in enumerate(_VECTOR_WIDTHS))]
}

"""OpenCL C's value types, and what NumPy calls them."""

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


class TypeLayout(NamedTuple):
    """That of a struct or a typedef, as the device has it."""

    size: int
    alignment: int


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

"""Decoded events and triggers, as columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

import webclpy as webcl

from .._device import Array

T = TypeVar("T", bound="_Columns")

# The layout of Prophesee's SDK, whose field names tonic uses too.
_STRUCTURED = np.dtype([("x", "u2"), ("y", "u2"), ("p", "i2"), ("t", "i8")], align=True)
_NO_TRIGGERS = np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0, np.uint8)


@dataclass(eq=False, repr=False)
class _Columns:
    DTYPES: ClassVar[Mapping[str, type[np.generic]]]

    t: Array

    @classmethod
    def allocate(cls: type[T], count: int) -> T:
        """Only `camera` is zeroed, as kernels/evt_emit.cl expects."""
        return cls(
            **{
                name: webcl.alignedArray(count, dtype, zeroed=name == "camera")
                for name, dtype in cls.DTYPES.items()
            }
        )

    def columns(self) -> dict[str, Array]:
        """The arrays by name, not copied: `pandas.DataFrame(events.columns(), copy=False)`."""
        return {name: getattr(self, name) for name in self.DTYPES}

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, name: str) -> Array:
        if not isinstance(name, str):
            raise TypeError("this takes a column's name; select rows from a column: `.t[mask]`")
        return self.columns()[name]

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("iterate over a column, such as `.t`, or over `.columns()`")


@dataclass(eq=False, repr=False)
class Triggers(_Columns):
    """Edges on the camera's trigger inputs: channel `id`, `value` (1 is rising) and time `t`."""

    DTYPES: ClassVar = {"id": np.uint8, "value": np.uint8, "t": np.int64}

    id: Array
    value: Array

    def __repr__(self) -> str:
        return f"<Triggers: {len(self):,}>"


@dataclass(eq=False, repr=False)
class Events(_Columns):
    """Events in stream order. `t` is in microseconds, and polarity `p` is 1 for brighter."""

    DTYPES: ClassVar = {
        "x": np.uint16,
        "y": np.uint16,
        "p": np.uint8,
        "camera": np.uint8,
        "t": np.int64,
    }

    x: Array
    y: Array
    p: Array
    camera: Array
    triggers: Triggers = field(default_factory=lambda: Triggers(*_NO_TRIGGERS))
    width: int | None = None
    height: int | None = None
    header: dict[str, str] = field(default_factory=dict)

    def structured(self) -> Array:
        """A copy as one array with the fields x, y, p and t, for tonic and Prophesee's SDK."""
        array = np.zeros(len(self), _STRUCTURED)
        for name in "xypt":
            array[name] = self[name]
        return array

    def __repr__(self) -> str:
        return f"<Events: {len(self):,}, with {len(self.triggers):,} triggers>"


def select_rows(table: T, rows: slice | Array) -> T:
    return type(table)(**{name: getattr(table, name)[rows] for name in table.DTYPES})


def concatenate(kind: type[T], parts: Sequence[T]) -> T:
    if len(parts) == 1:
        return parts[0]
    joined = kind.allocate(sum(map(len, parts)))
    for name, column in joined.columns().items() if parts else ():
        np.concatenate([getattr(part, name) for part in parts], out=column)
    return joined


def unpack_triggers(marks: Array) -> Triggers:
    """From the kernel's pairs of numbers: see `write_trigger`."""
    code = marks[:, 1].astype(np.uint8)
    return Triggers(marks[:, 0].copy(), code >> 1, code & 1)

"""Decoded events and triggers, as columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar, overload

import numpy as np

import webclpy as webcl

from .._device import Array, Device

T = TypeVar("T", bound="_Columns")
Column = Any  # an array or, with `on_device`, a WebCLBuffer

# The layout of Prophesee's SDK, whose field names tonic uses too.
_STRUCTURED = np.dtype([("x", "u2"), ("y", "u2"), ("p", "i2"), ("t", "i8")], align=True)
_NO_TRIGGERS = np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0, np.uint8)


@dataclass(eq=False, repr=False)
class _Columns:
    DTYPES: ClassVar[Mapping[str, type[np.generic]]]

    t: Column

    def columns(self) -> dict[str, Column]:
        """The arrays by name, not copied: `pandas.DataFrame(events.columns(), copy=False)`."""
        return {name: getattr(self, name) for name in self.DTYPES}

    def __len__(self) -> int:
        return int(self.t.shape[0])

    @overload
    def __getitem__(self, key: str) -> Column: ...

    @overload
    def __getitem__(self: T, key: slice | Array | Sequence[int]) -> T: ...

    def __getitem__(self, key: Any) -> Any:
        """A column by its name; or the rows that a slice, a mask or a list of indices selects."""
        if isinstance(key, str):
            return self.columns()[key]
        if not isinstance(key, slice) and np.ndim(key) != 1:
            raise TypeError(f"this takes a column's name, a slice, a mask or indices, not {key!r}")
        return replace(self, **{name: column[key] for name, column in self.columns().items()})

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

    x: Column
    y: Column
    p: Column
    camera: Column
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


def allocate(device: Device, count: int, on_device: bool) -> Events:
    """Only an array for `camera` is zeroed, as kernels/evt_emit.cl expects."""
    columns: dict[str, Column] = {
        name: device.queue.empty(count, dtype)
        if on_device
        else webcl.alignedArray(count, dtype, zeroed=name == "camera")
        for name, dtype in Events.DTYPES.items()
    }
    return Events(**columns)


def unpack_triggers(marks: Array) -> Triggers:
    """From the kernel's pairs of numbers: see `take_trigger`."""
    code = marks[:, 1].astype(np.uint8)
    return Triggers(marks[:, 0].copy(), code >> 1, code & 1)

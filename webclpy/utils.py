"""node-webcl's utilities, under its names."""

import builtins
import operator
from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from ._runtime.host import as_array
from ._sprintf import javascript_text, sprintf

__all__ = ["DivUp", "clamp", "fillArray", "max", "min", "printArray", "roundUp", "sprintf"]


def min(a: Any, b: Any) -> Any:
    return a if a < b else b


def max(a: Any, b: Any) -> Any:
    return a if a > b else b


def clamp(value: Any, lo: Any, hi: Any) -> Any:
    return lo if value < lo else hi if value > hi else value


def DivUp(dividend: int, divisor: int) -> int:
    """The quotient, rounded up."""
    # Python's own numbers, since a NumPy unsigned one would wrap when negated.
    a, b = (n.item() if isinstance(n, np.generic) else n for n in (dividend, divisor))
    return int(-(-a // b))


@overload
def roundUp(groupSize: int | Sequence[int], globalSize: int) -> int: ...
@overload
def roundUp(groupSize: int | Sequence[int], globalSize: Sequence[int]) -> list[int]: ...
def roundUp(groupSize: Any, globalSize: Any) -> int | list[int]:
    """The least multiple of `groupSize` that is at least `globalSize`, for each dimension."""
    groups, sizes = np.ravel(groupSize).tolist(), np.ravel(globalSize).tolist()
    if len(groups) not in (1, len(sizes)) or builtins.min(groups, default=1) <= 0:
        raise ValueError(f"the group size {groupSize} does not suit the global size {globalSize}")
    rounded = [
        int(DivUp(size, group) * group)
        for size, group in zip(sizes, groups * len(sizes), strict=False)
    ]
    return rounded if np.ndim(globalSize) else rounded[0]


def fillArray(array: Any, max: int = 100, rng: Any = None) -> None:
    """Fills an array or list with random integers below `max`. `rng` is a Generator or a seed."""
    generator = np.random.default_rng(rng)
    if isinstance(array, list):
        array[:] = generator.integers(0, operator.index(max), len(array)).tolist()
        return
    target = as_array(array)
    is_integer = target.dtype.kind in "iub"
    target[...] = generator.integers(
        0,
        operator.index(max),
        target.shape,
        target.dtype.newbyteorder("=") if is_integer else np.int64,
    )


def printArray(array: Iterable[Any]) -> None:
    """Prints the elements on one line."""
    elements = np.ravel(array) if isinstance(array, np.ndarray) else array
    print(f"[{', '.join(map(javascript_text, elements))}]")

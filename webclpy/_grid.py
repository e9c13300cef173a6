"""Checks a launch's global size, local size and offset, and packs them for hot_calls.c."""

import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import constants as cl
from .errors import WebCLException

Sizes = int | Sequence[int]

_LIMIT = 2**32 - 1


class Limits(NamedTuple):
    """What a kernel allows on a device."""

    kernel_name: str
    group_size: int
    item_sizes: tuple[int, ...]
    required_size: tuple[int, ...]  # zeros unless the kernel has reqd_work_group_size


class Grid(NamedTuple):
    """The first global size stands apart, as it is the one that varies from launch to launch."""

    packed: bytes
    width: int


def as_tuple(sizes: Any) -> tuple[int, ...]:
    if type(sizes) is int:
        return (sizes,)
    try:
        return tuple(map(operator.index, sizes if hasattr(sizes, "__len__") else [sizes]))
    except TypeError:
        raise TypeError(f"a work size is an int or a sequence of ints, not {sizes!r}") from None


def pack(size: tuple[int, ...], local: tuple[int, ...], offset: tuple[int, ...]) -> Grid:
    triples = (*size, 1, 1)[:3], (*local, 0, 0, 0)[:3], (*offset, 0, 0, 0)[:3]
    return Grid(struct.pack("10I", *sum(triples, ()), len(size)), size[0])


def check(
    limits: Limits,
    size: tuple[int, ...],
    local: tuple[int, ...] | None,
    offset: tuple[int, ...] | None,
) -> Grid:
    def require(condition: object, code: int, problem: str) -> None:
        if not condition:
            raise WebCLException(code, f"kernel {limits.kernel_name!r}: {problem}")

    require(
        1 <= len(size) <= 3,
        cl.INVALID_WORK_DIMENSION,
        f"the global size {size} must have 1 to 3 entries",
    )
    require(
        all(0 <= n <= _LIMIT for n in size),
        cl.INVALID_GLOBAL_WORK_SIZE,
        f"the global size {size} is outside 0 to 2**32 - 1",
    )
    if offset is not None:
        require(
            len(offset) == len(size)
            and all(0 <= o <= _LIMIT - n for o, n in zip(offset, size, strict=True)),
            cl.INVALID_GLOBAL_OFFSET,
            f"the offset {offset} does not suit the global size {size}",
        )
    if local is None and any(limits.required_size):
        local = limits.required_size[: len(size)]
    if local is not None:
        wrong = cl.INVALID_WORK_GROUP_SIZE
        require(
            len(local) == len(size) and min(local) > 0,
            wrong,
            f"the local size {local} does not suit {size}",
        )
        require(
            all(map(operator.le, local, limits.item_sizes)),
            cl.INVALID_WORK_ITEM_SIZE,
            f"the local size {local} is over the device's {limits.item_sizes}",
        )
        require(
            math.prod(local) <= limits.group_size,
            wrong,
            f"the local size {local} makes groups of over {limits.group_size}",
        )
        require(
            not any(limits.required_size) or (*local, 1, 1)[:3] == limits.required_size,
            wrong,
            f"the local size must be {limits.required_size}, its reqd_work_group_size",
        )
        require(
            not any(map(operator.mod, size, local)),
            wrong,
            f"the local size {local} does not divide {size}; webclpy.utils.roundUp helps",
        )
    return pack(size, local or (), offset or ())

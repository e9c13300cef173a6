"""Checks a launch's global size, local size and offset, and packs them for hot_calls.c."""

import math
import operator
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import constants as cl
from .errors import WebCLException

Sizes = int | Sequence[int]
Axes = tuple[int, ...]

_LIMIT = 2**32 - 1


class Limits(NamedTuple):
    """What a kernel allows on a device."""

    kernel_name: str
    group_size: int
    item_sizes: Axes
    required_size: Axes  # zeros unless the kernel has reqd_work_group_size


class Grid(NamedTuple):
    """The first global size stands apart, as it is the one that varies from launch to launch."""

    packed: bytes
    width: int


def as_tuple(sizes: Any) -> Axes:
    if type(sizes) is int:
        return (sizes,)
    try:
        return tuple(map(operator.index, sizes if hasattr(sizes, "__len__") else [sizes]))
    except TypeError:
        raise TypeError(f"a work size is an int or a sequence of ints, not {sizes!r}") from None


def pack(size: Axes, local: Axes, offset: Axes) -> Grid:
    triples = (*size, 1, 1)[:3], (*local, 0, 0, 0)[:3], (*offset, 0, 0, 0)[:3]
    return Grid(struct.pack("10I", *sum(triples, ()), len(size)), size[0])


def check(limits: Limits, size: Axes, local: Axes | None, offset: Axes | None) -> Grid:
    if local is None and any(limits.required_size):
        local = limits.required_size[: len(size)]
    if fault := _size_fault(size, offset) or (
        local is not None and _group_fault(limits, size, local)
    ):
        raise WebCLException(fault[0], f"kernel {limits.kernel_name!r}: {fault[1]}")
    return pack(size, local or (), offset or ())


def _size_fault(size: Axes, offset: Axes | None) -> tuple[int, str] | None:
    if not 1 <= len(size) <= 3:
        return cl.INVALID_WORK_DIMENSION, f"the global size {size} must have 1 to 3 entries"
    if min(size) < 0 or max(size) > _LIMIT:
        return cl.INVALID_GLOBAL_WORK_SIZE, f"the global size {size} is outside 0 to 2**32 - 1"
    if offset is not None and (
        len(offset) != len(size) or min(offset) < 0 or max(map(operator.add, offset, size)) > _LIMIT
    ):
        return cl.INVALID_GLOBAL_OFFSET, f"the offset {offset} does not suit the global size {size}"
    return None


def _group_fault(limits: Limits, size: Axes, local: Axes) -> tuple[int, str] | None:
    code: int = cl.INVALID_WORK_GROUP_SIZE
    if len(local) != len(size) or min(local) <= 0:
        problem = f"needs one positive entry for each of the global size {size}"
    elif any(map(operator.gt, local, limits.item_sizes)):
        code, problem = cl.INVALID_WORK_ITEM_SIZE, f"is over the device's {limits.item_sizes}"
    elif math.prod(local) > limits.group_size:
        problem = f"makes groups of over {limits.group_size}"
    elif any(limits.required_size) and (*local, 1, 1)[:3] != limits.required_size:
        problem = f"is not {limits.required_size}, the kernel's reqd_work_group_size"
    elif any(map(operator.mod, size, local)):
        problem = f"does not divide {size}; webclpy.utils.roundUp helps"
    else:
        return None
    return code, f"the local size {local} {problem}"

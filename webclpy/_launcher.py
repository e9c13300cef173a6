"""Prepares one kernel on one device for `launch` of csrc/hot_calls.c."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _grid, _native
from . import constants as cl
from ._grid import Grid
from ._native import ffi, lib
from ._parameters import (
    BufferParameter,
    ImageParameter,
    NumberParameter,
    Parameter,
    SamplerParameter,
)
from .device import WebCLDevice
from .errors import WebCLException, failure
from .kernel import WebCLKernel

if TYPE_CHECKING:
    from .context import WebCLContext

# Not every type with __float__: a complex number would lose its imaginary part.
_REAL_TYPES = frozenset([np.float16, np.float32, np.float64, np.int32, np.int64, np.uint32])
_MOST_GRIDS = 256


class Launcher:
    def __init__(self, kernel: WebCLKernel, device: WebCLDevice) -> None:
        self._handle, self._mutex = kernel._live(), kernel._mutex
        self.parameters = kernel._parameters
        self.name = kernel._name
        if device not in kernel._devices:
            raise failure(cl.INVALID_PROGRAM_EXECUTABLE, f"launching {self.name!r}")
        self.limits = _grid.Limits(
            self.name,
            kernel.getWorkGroupInfo(device, cl.KERNEL_WORK_GROUP_SIZE),
            tuple(device.getInfo(cl.DEVICE_MAX_WORK_ITEM_SIZES)),
            tuple(kernel.getWorkGroupInfo(device, cl.KERNEL_COMPILE_WORK_GROUP_SIZE)),
        )
        # For any one-dimensional size. A kernel that requires its group size needs more checks.
        self.linear_grid = None if any(self.limits.required_size) else _grid.pack((1,), (), ())[0]

        # GPU drivers refuse too much local memory, but PoCL aborts.
        local_memory_left = 2**62
        if device.getInfo(cl.DEVICE_TYPE) & cl.DEVICE_TYPE_CPU:
            local_memory_left = device.getInfo(cl.DEVICE_LOCAL_MEM_SIZE)
            local_memory_left -= kernel.getWorkGroupInfo(device, cl.KERNEL_LOCAL_MEM_SIZE)
        mutex = int(ffi.cast("uintptr_t", self._mutex))
        context = self._handle.parent.parent
        head = struct.pack(
            "3Q2q", context, self._handle, mutex, local_memory_left, len(self.parameters)
        )
        rules = list(map(_rule, self.parameters))
        self.plan = head + b"".join(rule.packed() for rule in rules)
        self.plan_for_run = head + b"".join(
            _rule_for_run(p, kernel._context).packed() for p in self.parameters
        )

        # What C needs to convert each argument: as the user gives it, and as `setArg` keeps it.
        self.aids = tuple(
            (_REAL_TYPES if rule.kind == lib.REAL_RULE else p.key, p.record)
            for p, rule in zip(self.parameters, rules, strict=True)
        )
        self.aids_after_set = tuple(
            None if isinstance(p, NumberParameter) else (p.key, p.record_after_set)
            for p in self.parameters
        )
        self.grids: dict[object, Grid] = {}  # by the sizes as they were given

    def remember(self, sizes: object, grid: Grid) -> Grid:
        if len(self.grids) >= _MOST_GRIDS:
            self.grids.clear()
        with suppress(TypeError):  # they are lists or arrays
            self.grids[sizes] = grid
        return grid

    def launch(
        self,
        queue: int,
        aids: tuple[object, ...] | None,
        grid: Grid,
        values: tuple[Any, ...],
        order: bytes,
    ) -> int:
        """Without `aids`, the values are records."""
        result = _native.launch(queue, self.plan, aids, *grid, values, order)
        if result < 0:
            self.check_count(values)
            raise failure(result, f"launching {self.name!r}")
        return result

    def check_count(self, arguments: Sequence[Any]) -> None:
        if len(arguments) != len(self.parameters):
            names = ", ".join(parameter.declaration.name or "?" for parameter in self.parameters)
            raise WebCLException(
                cl.INVALID_KERNEL_ARGS,
                f"kernel {self.name!r} takes {len(self.parameters)} arguments ({names}) "
                f"after the global size, not {len(arguments)}",
            )


class _Rule(NamedTuple):
    """What C may take for a parameter without asking: `struct rule` of hot_calls.c."""

    kind: int
    size: int = 0
    least: int = 0
    most: int = 0
    alignment: int = 1
    is_written: bool = False
    element_kinds: bytes = b""

    def packed(self) -> bytes:
        return struct.pack("6q8s", *self)


def _rule(parameter: Parameter) -> _Rule:
    if isinstance(parameter, BufferParameter | ImageParameter | SamplerParameter):
        return _Rule(lib.OBJECT_RULE)
    if isinstance(parameter, NumberParameter) and parameter.numeric.width == 1:
        lane = parameter.numeric.lane
        if lane.kind in "iu":
            limits = np.iinfo(lane)
            return _Rule(lib.INTEGER_RULE, lane.itemsize, limits.min, min(limits.max, 2**63 - 1))
        if lane != np.float16:
            return _Rule(lib.REAL_RULE, lane.itemsize)
    return _Rule(lib.NO_RULE)


def _rule_for_run(parameter: Parameter, context: "WebCLContext") -> _Rule:
    """C takes a host array only where the kernel can work in it. _staging.py takes the others."""
    if parameter.declaration.type_name and not isinstance(parameter, BufferParameter):
        return _rule(parameter)
    numeric, direct = parameter.numeric, min(d._quirks.direct_alignment for d in context._devices)
    if not direct or numeric is None or numeric.width == 3:
        return _Rule(lib.ARRAY_RULE)
    is_written = not parameter.is_const
    alignment = max(numeric.size, direct) if is_written else numeric.size
    sizes = numeric.lane.itemsize, 1, context._max_allocation
    return _Rule(lib.ARRAY_RULE, *sizes, alignment, is_written, numeric.kinds.encode())

"""Prepares one kernel on one device for `launch` of csrc/hot_calls.c."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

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
        self.plan = struct.pack(
            "QQqq", self._handle, mutex, local_memory_left, len(self.parameters)
        )
        rules = list(map(_rule, self.parameters))
        self.plan += b"".join(struct.pack("4q", *rule) for rule in rules)

        # What C needs to convert each argument: as the user gives it, and as `setArg` keeps it.
        pairs = list(zip(self.parameters, rules, strict=True))
        self.aids = tuple(
            (_REAL_TYPES if rule[0] == lib.REAL_RULE else p.key, p.record) for p, rule in pairs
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


def _rule(parameter: Parameter) -> tuple[int, int, int, int]:
    """What C may take without asking: the kind of value, its size, and an integer's range."""
    if isinstance(parameter, BufferParameter | ImageParameter | SamplerParameter):
        return lib.OBJECT_RULE, 0, 0, 0
    if isinstance(parameter, NumberParameter) and parameter.numeric.width == 1:
        lane = parameter.numeric.lane
        if lane.kind in "iu":
            return (
                lib.INTEGER_RULE,
                lane.itemsize,
                np.iinfo(lane).min,
                min(np.iinfo(lane).max, 2**63 - 1),
            )
        if lane != np.float16:
            return lib.REAL_RULE, lane.itemsize, 0, 0
    return lib.NO_RULE, 0, 0, 0

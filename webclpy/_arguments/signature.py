"""A kernel's signature, and the rules for a launch's work sizes. csrc/launch.c calls on these."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn, SupportsIndex

from .. import constants as cl
from .._runtime import _native
from .._runtime._native import Handle, ffi, lib
from .._runtime.calls import device_number, failure, number, query, sizes
from .._runtime.handles import DeviceQueue
from .._runtime.host import Array
from ..errors import WebCLException
from .declarations import Declaration
from .parameters import (
    UNSET,
    BufferParameter,
    Meaning,
    Parameter,
    Site,
    UnknownParameter,
    new_parameter,
)

Sizes = SupportsIndex | Sequence[SupportsIndex] | Array
Axes = tuple[int, ...]

_LIMIT = 2**32 - 1


class Limits(NamedTuple):
    """What a kernel allows on a device."""

    group_size: int
    item_sizes: Axes
    required_size: Axes  # zeros unless the kernel has reqd_work_group_size
    local_memory: int  # the bytes that are left for `local` arguments
    has_uneven_groups: bool  # whether the last group of an axis may be smaller


class Kernel(_native.Kernel):
    name: str
    parameters: tuple[Parameter, ...]
    pointers: list[Parameter]  # the parameters that may take a host array
    limits: dict[int, Limits]  # for each device that it was built for
    required_size: Axes
    signature: Any  # the `struct signature` of csrc/shim.h

    def __repr__(self) -> str:
        return f"kernel {self.name!r}"

    def check_ndrange(
        self, queue: DeviceQueue, size: Sizes, local: Sizes | None, offset: Sizes | None
    ) -> tuple[Axes, Axes, Axes]:
        """The global size, the local size and the offset. The last two may be empty."""
        if (limits := self.limits.get(queue.device)) is None:
            raise failure(cl.INVALID_PROGRAM_EXECUTABLE, self)
        size, start = as_axes(size), None if offset is None else as_axes(offset)
        group = None if local is None else as_axes(local)
        if group is None and any(limits.required_size):
            group = limits.required_size[: len(size)]
        fault = _size_fault(size, start)
        if not fault and group is not None:
            fault = _group_fault(limits, size, group)
        if fault:
            raise WebCLException(fault[0], f"{self}: {fault[1]}")
        return size, group or (), start or ()

    def check_webcl_ndrange(
        self,
        queue: DeviceQueue,
        size: Sizes,
        local: Sizes | None,
        offset: Sizes | None,
        work_dim: SupportsIndex | None,
    ) -> tuple[Axes, Axes, Axes]:
        """The same for `enqueueNDRangeKernel`, which allows less than `launch` does."""
        size = as_axes(size)
        # node-webcl's programs pass [] as well as null for "none".
        local = None if local is None else as_axes(local) or None
        offset = None if offset is None else as_axes(offset) or None
        work_dim = None if work_dim is None else operator.index(work_dim)
        if work_dim not in (None, 1, 2, 3):
            message = f"workDim must be 1, 2 or 3, not {work_dim}"
            raise WebCLException(cl.INVALID_WORK_DIMENSION, message)
        if work_dim not in (None, len(size)) or 0 in size:
            message = f"globalWorkSize must be workDim positive numbers, not {size}"
            raise WebCLException(cl.INVALID_GLOBAL_WORK_SIZE, message)
        if local is None and any(required := self.required_size):
            message = f"localWorkSize must be {required}, the kernel's reqd_work_group_size"
            raise WebCLException(cl.INVALID_WORK_GROUP_SIZE, message)
        return self.check_ndrange(queue, size, local, offset)

    def refuse_count(self, arguments: Sequence[object]) -> NoReturn:
        names = ", ".join(parameter.declaration.name or "?" for parameter in self.parameters)
        raise WebCLException(
            cl.INVALID_KERNEL_ARGS,
            f"{self} takes {len(self.parameters)} arguments ({names}) "
            f"after the global size, not {len(arguments)}",
        )


def create_kernel(
    program: Handle,
    name: str,
    devices: dict[int, bool],
    described: list[tuple[Declaration, Meaning]],
) -> Kernel:
    """`devices` are those that the program was built for, and whether each has uneven groups."""
    kernel = Kernel(lib.clCreateKernel, lib.clReleaseKernel, program, program, name.encode())
    kernel.name = name
    kernel.parameters = parameters = tuple(
        new_parameter(declaration, meaning, Site(name, position, program.context))
        for position, (declaration, meaning) in enumerate(described)
    )
    kernel.settings = [UNSET] * len(parameters)
    kernel.pointers = [p for p in parameters if isinstance(p, (BufferParameter, UnknownParameter))]
    kernel.limits = {device: _limits(kernel, device, devices[device]) for device in devices}

    group_sizes, item_sizes, required_sizes, local_memories, _ = zip(
        *kernel.limits.values(), strict=True
    )
    kernel.required_size = required_sizes[0]
    fields = {
        # With 0, C leaves every size to `check_ndrange`, which knows the device.
        "group_size": min(group_sizes) if len(devices) == len(program.context.devices) else 0,
        "item_sizes": [min(axis) for axis in zip(*item_sizes, strict=True)],
        "required_size": kernel.required_size,
        "local_memory": min(local_memories),
        "direct_alignment": program.context.quirks.direct_alignment,
        "max_allocation": program.context.max_allocation,
        "links_at_launch": program.context.quirks.links_at_launch,
        "aborts_without_linker": program.context.quirks.aborts_without_linker,
        "parameters": [parameter.plain_fit() for parameter in kernel.parameters],
    }
    kernel.signature = ffi.new("struct signature *", fields)
    kernel.signature_address = int(ffi.cast("intptr_t", kernel.signature))
    return kernel


def as_axes(given: Any) -> Axes:
    try:
        is_sequence = hasattr(given, "__len__") and getattr(given, "ndim", None) != 0
        return tuple(map(operator.index, given if is_sequence else [given]))
    except TypeError:
        raise TypeError(f"a work size is an int or a sequence of ints, not {given!r}") from None


def _limits(kernel: Kernel, device: int, has_uneven_groups: bool) -> Limits:
    def ask(name: int) -> bytes:
        return query(lib.clGetKernelWorkGroupInfo, kernel, device, name)

    local_memory = 2**62  # GPU drivers refuse too much by themselves, but PoCL aborts
    if device_number(device, cl.DEVICE_TYPE) & cl.DEVICE_TYPE_CPU:
        local_memory = device_number(device, cl.DEVICE_LOCAL_MEM_SIZE)
        local_memory -= number(ask(cl.KERNEL_LOCAL_MEM_SIZE))
    item_sizes = sizes(query(lib.clGetDeviceInfo, device, cl.DEVICE_MAX_WORK_ITEM_SIZES))
    required_size = sizes(ask(cl.KERNEL_COMPILE_WORK_GROUP_SIZE))
    group_size = number(ask(cl.KERNEL_WORK_GROUP_SIZE))
    return Limits(
        group_size, tuple(item_sizes[:3]), tuple(required_size), local_memory, has_uneven_groups
    )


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
    elif any(map(operator.mod, size, local)) and not limits.has_uneven_groups:
        problem = f"does not divide {size}; webclpy.utils.roundUp helps"
    else:
        return None
    return code, f"the local size {local} {problem}"

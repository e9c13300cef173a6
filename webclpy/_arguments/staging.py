"""`run`: turns the host arrays among a kernel's arguments into buffers for one launch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import constants as cl
from .._runtime._native import Command, Queue, lend, lib
from .._runtime.handles import Buffer, Context, buffer_size, new_buffer
from .._runtime.host import ALIGNMENT, Array, alignedArray, scratch_array
from .._runtime.resource import Resource, handle_of
from .parameters import Parameter
from .signature import Kernel

# OpenCL has no empty buffers.
_NOTHING = lend(alignedArray(ALIGNMENT, np.uint8, zeroed=True), False)


class Stage:
    """One host array on its way to the device and back."""

    __slots__ = "array", "buffer", "host", "is_written", "needs_copy", "parameter"

    buffer: Buffer

    def __init__(self, parameter: Parameter, array: Array, direct_alignment: int) -> None:
        flags, is_const = array.flags, parameter.is_const
        self.parameter, self.array = parameter, array
        self.is_written = is_written = not is_const and flags.writeable
        self.host = host = lend(array, is_written)
        # A parameter that is not known to be const could write to a read-only array.
        self.needs_copy = (
            not (flags.c_contiguous and (is_written or is_const))
            or host.id % parameter.alignment > 0
            or (is_written and host.id % direct_alignment > 0)
        )

    def open(self, queue: Queue, context: Context, in_place: bool) -> Buffer:
        host, size = self.host, self.array.nbytes
        if not size:
            host, size, self.is_written = _NOTHING, ALIGNMENT, False
        elif size > context.max_allocation:
            buffer_size(context, size)
        elif self.needs_copy:
            copy = scratch_array(self.array.shape, self.array.dtype)
            copy[...] = self.array
            self.host = host = lend(copy, self.is_written)
        if in_place:
            self.buffer = buffer = new_buffer(context, cl.MEM_USE_HOST_PTR, size, host)
            buffer.live_in(host, self.is_written)
        else:
            self.buffer = buffer = new_buffer(context, 0, size, 0)
            queue.enqueue(lib.clEnqueueWriteBuffer, (buffer, 0, size, host))
        buffer.size = self.array.nbytes
        return buffer

    def fetch(self, queue: Queue, kernel: Command, by_mapping: bool) -> Command:
        """Enqueues what brings the host's bytes up to date after the kernel."""
        buffer, host = self.buffer, self.host
        if not by_mapping:
            return queue.enqueue(lib.clEnqueueReadBuffer, (buffer, 0, host.size, host), (kernel,))
        mapped = queue.enqueue(
            lib.clEnqueueMapBuffer, (buffer, cl.MAP_READ, 0, host.size), (kernel,)
        )
        return queue.enqueue(lib.clEnqueueUnmapMemObject, (buffer, host), (mapped,))


def stage_arguments(
    queue: Queue, kernel: Kernel, arguments: tuple[Any, ...]
) -> tuple[tuple[Any, ...], list[Stage]]:
    """The arguments with buffers in place of host arrays, and the stages of those."""
    if (plain := kernel.in_place(arguments)) is not None:
        return plain, []
    if len(arguments) != len(kernel.parameters):
        kernel.refuse_count(arguments)
    stages = []
    for parameter in kernel.pointers:
        value = arguments[parameter.position]
        if not isinstance(value, Resource) and (array := parameter.host_array(value)) is not None:
            stages.append(Stage(parameter, array, queue.context.quirks.direct_alignment or 1))
    if not stages:
        return arguments, stages

    if len(stages) < len(kernel.pointers):
        for parameter in kernel.pointers:
            _keep_clear_of(stages, parameter, arguments[parameter.position])
    twins = _settle_overlaps(stages) if len(stages) > 1 else {}
    queue.drain()  # earlier commands may write to arrays that the host is about to copy
    context, values = queue.context, list(arguments)
    in_place = context.quirks.shares_host_memory
    for stage in stages:
        values[stage.parameter.position] = stage.open(queue, context, in_place)
    for position, stage in twins.items():
        values[position] = stage.buffer
    return tuple(values), stages


def uploaded(
    kernel: Kernel, arguments: tuple[Any, ...], upload: Callable[[Any], object]
) -> list[Any]:
    """The arguments with a copy on the device in place of each host array."""
    if len(arguments) != len(kernel.parameters):
        kernel.refuse_count(arguments)
    values = list(arguments)
    for parameter in kernel.pointers:
        value = arguments[parameter.position]
        if not isinstance(value, Resource) and parameter.host_array(value) is not None:
            values[parameter.position] = upload(value)
    return values


def collect_results(queue: Queue, kernel: Command, stages: list[Stage]) -> None:
    """Waits for the kernel, and leaves what it wrote in the arrays."""
    quirks = queue.context.quirks
    if not quirks.direct_alignment:
        by_mapping = quirks.shares_host_memory and not quirks.mistakes_mappings
        for command in [s.fetch(queue, kernel, by_mapping) for s in stages if s.is_written]:
            command.wait()
    kernel.wait()
    for stage in stages:
        if stage.needs_copy and stage.is_written:
            stage.array[...] = stage.host.host


def _settle_overlaps(stages: list[Stage]) -> dict[int, Stage]:
    """As in NumPy, an input that overlaps an output is read from a copy.

    Two outputs that are the same array share a stage: the second is removed from `stages`, and is
    returned by its position.
    """
    twins: dict[int, Stage] = {}
    for output in stages:
        if not output.is_written or output.parameter.position in twins:
            continue
        for other in stages:
            if other is output or not other.host.overlaps(output.host):
                continue
            if not other.is_written:
                other.needs_copy = True
            elif _elements(other.array) == _elements(output.array):
                twins[other.parameter.position] = output
                output.needs_copy |= other.needs_copy
            elif np.shares_memory(output.array, other.array):
                problem = f"overlaps parameter {other.parameter.position}, and both can be written"
                raise output.parameter.error(f"{problem}: declare one const")
    if twins:
        stages[:] = [stage for stage in stages if stage.parameter.position not in twins]
    return twins


def _elements(array: Array) -> tuple[object, ...]:
    """Equal for two arrays that give a kernel the very same bytes in the same order."""
    layout = array.nbytes if array.flags.c_contiguous else (array.shape, array.strides, array.dtype)
    return array.ctypes.data, layout


def _keep_clear_of(stages: list[Stage], parameter: Parameter, value: object) -> None:
    """The same for a buffer that lives in a host array. It stays in place, so the arrays move."""
    buffer = handle_of(value) if isinstance(value, Resource) else None
    if isinstance(buffer, Buffer) and (host := buffer.whole.host):
        for stage in stages:
            is_hazard = stage.is_written == parameter.is_const
            if is_hazard and stage.host.overlaps(host):
                stage.needs_copy = True

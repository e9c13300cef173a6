"""Turns the host arrays among `run`'s arguments into buffers for the length of one call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _host
from . import constants as cl
from ._handles import MemoryHandle
from ._host import Array
from ._native import ffi, lib
from ._parameters import BufferParameter, Parameter, handle_record
from .buffer import WebCLBuffer, check_size

if TYPE_CHECKING:
    from .queue.base import QueueBase


class Stage:
    """One host array on the device, for all the parameters that it was passed to."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.parameters: list[Parameter] = []
        self.is_written = False
        self.needs_copy = not array.flags.c_contiguous

    def open(self, queue: "QueueBase") -> bytes:
        """Makes the buffer, and returns its record."""
        in_place = queue._device._shares_host_memory
        self._memory = self.array
        if not self.array.nbytes:  # OpenCL has no empty buffers
            self._memory, self.is_written = (
                _host.alignedArray(_host.ALIGNMENT, np.uint8, zeroed=True),
                False,
            )
        size = check_size(queue._context, self._memory.nbytes)
        if self.needs_copy or (in_place and not self._is_safe_in_place()):
            self._memory = _host.alignedArray(self.array.shape, self.array.dtype)
            self._memory[...] = self.array
        host = ffi.from_buffer(self._memory)
        flags = cl.MEM_READ_WRITE if self._memory.flags.writeable else cl.MEM_READ_ONLY
        placement = (
            (flags | cl.MEM_USE_HOST_PTR, size, host) if in_place else (flags, size, ffi.NULL)
        )
        handle = MemoryHandle.create(lib.clCreateBuffer, queue._live().parent, *placement)
        self.needs_upload = not in_place
        self.transfer = handle, 0, size, host
        return handle_record(handle)

    def copy_back(self) -> None:
        if self._memory is not self.array:
            self.array[...] = self._memory

    def _is_safe_in_place(self) -> bool:
        address = _host.address_of(self._memory)
        return all(
            parameter.is_aligned(address)
            if isinstance(parameter, BufferParameter)
            else address % _host.ALIGNMENT == 0 and self._memory.flags.writeable
            for parameter in self.parameters
        )


def stage_arguments(
    queue: "QueueBase", parameters: Sequence[Parameter], arguments: Sequence[Any]
) -> tuple[list[bytes], list[Stage]]:
    """The arguments' records, and the stages of those that are host arrays."""
    records = [b""] * len(parameters)
    stages: list[Stage] = []
    for index, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        if (array := _pointee(parameter, value)) is None:
            records[index] = parameter.record(value)
            continue
        stage = next((stage for stage in stages if _is_same_view(stage.array, array)), None)
        if stage is None:
            stages.append(stage := Stage(array))
        stage.parameters.append(parameter)
        if array.flags.writeable and not parameter.is_const:
            stage.array, stage.is_written = array, True

    _separate(stages)
    for stage in stages:
        record = stage.open(queue)
        for parameter in stage.parameters:
            records[parameter.site.position] = record
    return records, stages


def _pointee(parameter: Parameter, value: Any) -> Array | None:
    """The checked array that a pointer should point to, if the argument is one."""
    if not isinstance(parameter, BufferParameter):
        is_undeclared = not parameter.declaration.type_name
        is_array = isinstance(value, np.ndarray | bytes | bytearray | memoryview)
        return _host.as_array(value) if is_undeclared and is_array else None
    if isinstance(value, WebCLBuffer):
        return None
    wanted = "an array or a WebCLBuffer"
    if isinstance(value, np.generic):
        raise parameter.wrong_kind(wanted, value)
    array = parameter.typed(value, wanted)
    if not _host.is_raw(value):
        parameter.check_elements(array.dtype, array.shape)
    if not array.flags.writeable:
        parameter.require_const()
    return array


def _is_same_view(first: Array, second: Array) -> bool:
    if first is second:
        return True
    if not np.may_share_memory(first, second):
        return False
    if first.flags.c_contiguous and second.flags.c_contiguous:
        return first.nbytes == second.nbytes and _host.address_of(first) == _host.address_of(second)
    return bool(first.__array_interface__ == second.__array_interface__)


def _separate(stages: list[Stage]) -> None:
    """OpenCL leaves overlapping buffers undefined, so as in NumPy an input is read from a copy."""
    for output in stages:
        for other in stages if output.is_written else ():
            if other is output or not np.may_share_memory(output.array, other.array):
                continue
            if not other.is_written:
                other.needs_copy = True
            elif np.shares_memory(output.array, other.array):
                position = other.parameters[0].site.position
                raise output.parameters[0].error(
                    f"overlaps parameter {position}, and both can be written: declare one const"
                )

"""Turns the host arrays among `run`'s arguments into buffers for the length of one call."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _host
from . import constants as cl
from ._handles import MemoryHandle
from ._host import Array
from ._native import ffi, lib
from ._parameters import BufferParameter, Parameter, handle_record
from ._waiting import PATIENCE_SECONDS
from .buffer import WebCLBuffer, check_size

if TYPE_CHECKING:
    from .queue.base import QueueBase

_NOTHING = _host.alignedArray(_host.ALIGNMENT, np.uint8, zeroed=True)  # OpenCL has no empty buffers


class Stage:
    """One host array on the device, for all the parameters that it was passed to."""

    def __init__(self, array: Array, parameter: Parameter) -> None:
        flags = array.flags
        self.array, self.parameters = array, [parameter]
        self.is_written = flags.writeable and not parameter.is_const and array.nbytes > 0
        # The bytes that the device gets: None until there is a copy, if the array will not do.
        self.host = ffi.from_buffer(array) if flags.c_contiguous else None
        self.address: int = 0 if self.host is None else lib.address_of(self.host)
        self._copy: Array | None = None

    def open(self, queue: "QueueBase") -> bytes:
        """Makes the buffer, and returns its record."""
        in_place, array = queue._device._quirks.shares_host_memory, self.array
        size = check_size(queue._context, array.nbytes or _NOTHING.nbytes)
        if not array.nbytes:
            self.host = ffi.from_buffer(_NOTHING)
        elif self.host is None or (in_place and not self._is_safe_in_place()):
            self._copy = _host.alignedArray(array.shape, array.dtype)
            self._copy[...] = array
            self.host = ffi.from_buffer(self._copy)
        placement = (cl.MEM_USE_HOST_PTR, size, self.host) if in_place else (0, size, ffi.NULL)
        handle = MemoryHandle.create(lib.clCreateBuffer, queue._live().parent, *placement)
        handle.patience = PATIENCE_SECONDS
        self.transfer = handle, 0, size, self.host
        return handle_record(handle)

    def copy_back(self) -> None:
        if self.is_written and self._copy is not None:
            self.array[...] = self._copy

    def _is_safe_in_place(self) -> bool:
        for parameter in self.parameters:
            if isinstance(parameter, BufferParameter):
                if not parameter.is_aligned(self.address):
                    return False
            elif self.address % _host.ALIGNMENT or not self.array.flags.writeable:
                return False
        return True


def stage_arguments(
    queue: "QueueBase", parameters: Sequence[Parameter], arguments: Sequence[Any]
) -> tuple[list[bytes], list[Stage]]:
    """The arguments' records, and the stages of those that are host arrays."""
    records: list[bytes] = []
    stages: list[Stage] = []
    for parameter, value in zip(parameters, arguments, strict=True):
        if isinstance(value, WebCLBuffer) or (array := _pointee(parameter, value)) is None:
            records.append(parameter.record(value))
        else:
            records.append(b"")
            stages.append(Stage(array, parameter))

    if _may_overlap(stages):
        stages = _merged(stages)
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
        is_array = is_undeclared and isinstance(value, (np.ndarray, bytes, bytearray, memoryview))
        return _host.as_array(value) if is_array else None
    wanted = "an array or a WebCLBuffer"
    if isinstance(value, np.generic):
        raise parameter.wrong_kind(wanted, value)
    array = parameter.typed(value, wanted)
    if array is value or not _host.is_raw(value):
        parameter.check_elements(array.dtype, array.shape)
    if not (parameter.is_const or array.flags.writeable):
        parameter.require_const()
    return array


def _may_overlap(stages: list[Stage]) -> bool:
    spans = sorted([(stage.address, stage.address + stage.array.nbytes) for stage in stages])
    # An array that is not contiguous has no address, so it comes first.
    return any(not start or end > later for (start, end), (later, _) in pairwise(spans))


def _merged(stages: list[Stage]) -> list[Stage]:
    """Parameters that get the very same elements share a buffer."""
    by_view: dict[object, Stage] = {}
    for stage in sorted(stages, key=lambda stage: not stage.is_written):
        array = stage.array
        view = stage.address or (array.ctypes.data, array.shape, array.strides), array.nbytes
        if (first := by_view.setdefault(view, stage)) is not stage:
            first.parameters += stage.parameters
    return list(by_view.values())


def _separate(stages: list[Stage]) -> None:
    """OpenCL leaves overlapping buffers undefined, so as in NumPy an input is read from a copy."""
    for output in stages:
        for other in stages if output.is_written else ():
            if other is output or not np.may_share_memory(output.array, other.array):
                continue
            if not other.is_written:
                other.host = None
            elif np.shares_memory(output.array, other.array):
                position = other.parameters[0].site.position
                raise output.parameters[0].error(
                    f"overlaps parameter {position}, and both can be written: declare one const"
                )

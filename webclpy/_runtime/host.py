"""Host memory: what stands for a typed array, and how it is lent to the driver."""

import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex

import numpy as np

from .. import constants as cl
from ..errors import WebCLException
from ._native import Handle, lend, lib

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class SupportsBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


Array = np.ndarray[Any, np.dtype[Any]]
HostData = Array | np.generic | SupportsBuffer | SupportsDLPack
ArrayLike = HostData | SupportsArray
Shape = SupportsIndex | Sequence[SupportsIndex]

ALIGNMENT = 128  # of OpenCL's widest type, long16
SMALL = 128 << 10  # up to this size, new memory is cheap and copying is too

_NUMPY_TYPES = np.ndarray, np.generic


def as_array(data: Any) -> Array:
    """A NumPy view of `data`, which also keeps a bytearray from being resized."""
    if type(data) is np.ndarray and not data.dtype.hasobject:
        return data
    try:
        array = np.asarray(data if isinstance(data, _NUMPY_TYPES) else memoryview(data))
    except TypeError:
        if not hasattr(data, "__dlpack__"):
            message = f"expected an array or a bytes-like object, not {type(data).__name__}"
            raise TypeError(message) from None
        array = _from_dlpack(data)
    if array.dtype.hasobject:
        raise TypeError("an array of Python objects cannot go to a device; give it a numeric dtype")
    return array


def is_raw(data: Any) -> bool:
    """Whether `data` is plain bytes, which say nothing about their elements' type."""
    is_array = hasattr(data, "__array__") or hasattr(data, "__dlpack__")
    return not is_array and memoryview(data).format in ("B", "c")


def _from_dlpack(data: Any) -> Array:
    view: Array = np.from_dlpack(data)
    # NumPy takes an export before DLPack 1.0 for read-only, though only writable arrays have one.
    with suppress(BufferError):
        if not view.flags.writeable and data.__dlpack__():
            interface = view.__array_interface__ | {"data": (view.ctypes.data, False)}
            return np.asarray(SimpleNamespace(__array_interface__=interface, owner=view))
    return view


def lend_contiguous(data: HostData, is_written: bool, code: int = cl.INVALID_VALUE) -> Handle:
    """The bytes of `data`, for a call that takes a host pointer. `.host` is their array."""
    array = as_array(data)
    flags = array.flags
    if is_written and not flags.writeable:
        raise WebCLException(code, "the host array is read-only")
    if not flags.c_contiguous:
        message = "the host array is not C-contiguous; pass numpy.ascontiguousarray(array)"
        raise WebCLException(code, message)
    return lend(array, is_written)


class Allocation(Handle):
    """Aligned memory from csrc/host_memory.c. `numpy.asarray` gives its bytes."""

    @property
    def __array_interface__(self) -> dict[str, object]:
        return {"data": (self.id, False), "shape": (self.size,), "typestr": "|u1", "version": 3}


def allocate(size: int, zeroed: bool) -> Allocation:
    memory = Allocation(lib.take_memory, lib.return_memory, None, size, zeroed)
    memory.size = size
    return memory


def scratch_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An aligned array for a copy or a result. A large one reuses memory that was freed lately."""
    size = math.prod(shape) * dtype.itemsize
    if size > SMALL:
        return np.ndarray(shape, dtype, np.asarray(allocate(size, False)))
    return _aligned_in(np.empty(size + ALIGNMENT, np.uint8), shape, dtype)


def shape_and_dtype(shape: Shape, dtype: "DTypeLike") -> tuple[tuple[int, ...], np.dtype[Any]]:
    """Checks those of a new array. As in NumPy, a subarray dtype adds its axes to the shape."""
    dtype = np.dtype(dtype)
    given: Any = shape if isinstance(shape, (tuple, list)) else [shape]
    extents = tuple(map(operator.index, given))
    while dtype.subdtype:
        dtype, extents = dtype.base, extents + dtype.shape
    if dtype.hasobject or not dtype.itemsize or (extents and min(extents) < 0):
        raise ValueError(f"no device array has dtype {dtype} and shape {shape}")
    return extents, dtype


def alignedArray(shape: Shape, dtype: "DTypeLike", *, zeroed: bool = False) -> Array:
    """Like `numpy.empty` or `numpy.zeros`, but aligned so that any kernel can use it in place."""
    extents, dtype = shape_and_dtype(shape, dtype)
    size = math.prod(extents) * dtype.itemsize + ALIGNMENT
    return _aligned_in((np.zeros if zeroed else np.empty)(size, np.uint8), extents, dtype)


def _aligned_in(memory: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    return np.ndarray(shape, dtype, memory, -lend(memory, False).id % ALIGNMENT)

"""Host memory: what stands for a typed array, and where the driver finds its bytes."""

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import constants as cl
from ._native import ffi, lib
from .errors import WebCLException

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Array = np.ndarray[Any, np.dtype[Any]]
HostData = Any  # anything with the buffer protocol, which NumPy's stubs declare only from 3.12

ALIGNMENT = 128  # of OpenCL's widest type, long16

_NUMPY_TYPES = np.ndarray, np.generic
_BYTES = ffi.typeof("char[]")


def as_array(data: HostData) -> Array:
    """A NumPy view of `data`."""
    if type(data) is np.ndarray and not data.dtype.hasobject:
        return data
    try:
        array = np.asarray(data if isinstance(data, _NUMPY_TYPES) else memoryview(data))
    except TypeError:
        raise TypeError(
            f"expected a NumPy array or another bytes-like object, not {type(data).__name__}"
        ) from None
    if array.dtype.hasobject:
        raise TypeError("an array of Python objects cannot go to a device; give it a numeric dtype")
    return array


def is_raw(data: HostData) -> bool:
    """Whether `data` is plain bytes, which say nothing about their elements' type."""
    return not isinstance(data, _NUMPY_TYPES) and memoryview(data).format in ("B", "c")


def pointer_to(data: HostData, writable: bool, code: int = cl.INVALID_VALUE) -> Any:
    """A `char[]` over `data`, which keeps it alive and at its size."""
    data = as_array(data)
    try:
        return ffi.from_buffer(_BYTES, data, writable)
    except ValueError:
        if writable and not data.flags.writeable:
            raise WebCLException(code, "the host array is read-only") from None
        message = "the host array is not C-contiguous; pass numpy.ascontiguousarray(array)"
        raise WebCLException(code, message) from None


def element_pointer(data: HostData, writable: bool, *lengths: int) -> Any:
    """The same, for a host array whose elements must divide these lengths in bytes."""
    array = as_array(data)
    for length in lengths:
        if length % (array.itemsize or 1):
            message = f"{length} bytes are not whole {array.dtype} elements"
            raise WebCLException(cl.INVALID_VALUE, message)
    return pointer_to(array, writable)


def address_of(array: Array) -> int:
    """Where a C-contiguous array starts."""
    address: int = lib.address_of(ffi.from_buffer(_BYTES, array))
    return address


def alignedArray(
    shape: int | tuple[int, ...] | list[int], dtype: "DTypeLike", *, zeroed: bool = False
) -> Array:
    """Like `numpy.empty` or `numpy.zeros`, but aligned so that any kernel can use it in place."""
    dtype = np.dtype(dtype)
    extents = (
        [*map(operator.index, shape)]
        if isinstance(shape, (tuple, list))
        else [operator.index(shape)]
    )
    if dtype.hasobject or (extents and min(extents) < 0):
        raise ValueError(f"no device array has dtype {dtype} and shape {shape}")
    allocate = np.zeros if zeroed else np.empty
    memory = allocate(math.prod(extents) * dtype.itemsize + ALIGNMENT, np.uint8)
    return np.ndarray(extents, dtype, memory, -address_of(memory) % ALIGNMENT)

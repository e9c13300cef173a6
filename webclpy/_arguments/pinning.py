"""`pinnedArray`: host memory that a GPU can copy by itself, without the CPU's help."""

import math
from typing import Any

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, ffi, lib
from .._runtime.handles import Context, new_buffer, service_queue_of
from .._runtime.host import Array, Shape, alignedArray, shape_and_dtype
from .._runtime.waiting import interruptibly


class Pinning(Handle):
    """It holds its buffer, and so its context, for as long as any view of it lives."""

    @property
    def __array_interface__(self) -> dict[str, object]:
        address = int(ffi.cast("uintptr_t", ffi.cast("struct pinning *", self.id).address))
        return {"data": (address, False), "shape": (self.size,), "typestr": "|u1", "version": 3}


def pinned_array(context: Context, shape: Shape, dtype: Any) -> Array:
    extents, element = shape_and_dtype(shape, dtype)
    size = math.prod(extents) * element.itemsize
    if context.quirks.shares_host_memory or not 0 < size <= context.max_allocation:
        return alignedArray(extents, element)
    buffer = new_buffer(context, cl.MEM_ALLOC_HOST_PTR, size, 0)
    mapping = service_queue_of(context), buffer, size
    pinning = interruptibly(Pinning, lib.pin_memory, lib.unpin_memory, buffer, *mapping)
    pinning.size = size
    return np.ndarray(extents, element, np.asarray(pinning))

"""What both directions share: kernels/base64.cl, the size of its blocks, and where results go."""

from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device, Kernels, define

_ALPHABETS = [define(SYMBOL_62=ord(a), SYMBOL_63=ord(b)) for a, b in ("+/", "-_")]


def kernels_for(device: Device, urlsafe: bool) -> Kernels:
    return device.kernels("lanes.cl", "base64.cl", macros=_ALPHABETS[bool(urlsafe)])


def block_size_for(device: Device, length: int) -> int:
    """A multiple of both 48 and 64."""
    return 192 * (min(length // (192 * 2 * device.cores), 2048) + 1 if device.on_cpu else 1)


def output_for(out: Any, most: int, source: Array) -> tuple[Array, Array]:
    """Where the result goes, and a source that does not overlap it."""
    if out is None:
        return webcl.alignedArray(most, np.uint8), source
    view = memoryview(out)
    if view.readonly or not view.c_contiguous or view.itemsize != 1:
        raise ValueError("out must be a writable, contiguous array of bytes")
    target = np.asarray(view).reshape(-1).view(np.uint8)
    return target, source.copy() if np.may_share_memory(target, source) else source


def room_in(out: Array, size: int) -> Array:
    if len(out) < size:
        raise ValueError(f"out is too small: {size - len(out)} more bytes are needed")
    return out[:size]

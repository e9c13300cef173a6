"""Bytes on the host or on the device, which the encoder and the decoder treat alike."""

from typing import Any

import numpy as np

import webclpy as webcl

from .._device import Array, Device, as_bytes

Bytes = Any  # a flat uint8 array, or a Span


class Span:
    """A range of a uint8 buffer. Like an array, it can be sliced, and give its bytes."""

    def __init__(self, device: Device, buffer: webcl.WebCLBuffer, start: int, stop: int) -> None:
        self.device, self.buffer, self.start, self.stop = device, buffer, start, stop

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, part: slice) -> "Span":
        kept = range(self.start, self.stop)[part]
        return Span(self.device, self.buffer, kept.start, kept.start + len(kept))

    def tobytes(self) -> bytes:
        if not len(self):
            return b""
        return self.device.queue.download(
            self.buffer, np.empty(len(self), "u1"), self.start
        ).tobytes()


def bytes_of(device: Device, data: Any) -> Bytes:
    if not isinstance(data, webcl.WebCLBuffer):
        return as_bytes(data)
    if (dtype := data.dtype) is not None and dtype != np.uint8:  # kernels would refuse its type
        typed, data = data, device.queue.empty(data.nbytes, np.uint8)
        device.copy(typed, 0, data, 0, typed.nbytes // dtype.itemsize)
    return Span(device, data, 0, data.nbytes)


def for_kernel(data: Bytes) -> tuple[int, Any]:
    """Where the bytes begin in their memory, and that memory."""
    return (data.start, data.buffer) if isinstance(data, Span) else (0, data)


def input_of(device: Device, data: Bytes) -> tuple[Any, int]:
    return (data.buffer, data.start) if isinstance(data, Span) else device.input(data)


def output_for(device: Device, out: Any, most: int, source: Bytes) -> tuple[Bytes, Bytes]:
    """Where the result goes, and a source that does not overlap it."""
    if isinstance(source, Span):
        if out is not None:
            raise ValueError("out is for data on the host; a buffer's result is a new buffer")
        return Span(device, device.queue.empty(most, np.uint8), 0, most), source
    if out is None:
        return webcl.alignedArray(most, np.uint8), source
    view = memoryview(out)
    if view.readonly or not view.c_contiguous or view.itemsize != 1:
        raise ValueError("out must be a writable, contiguous array of bytes")
    target: Array = np.asarray(view).reshape(-1).view(np.uint8)
    return target, source.copy() if np.may_share_memory(target, source) else source


def room_in(out: Bytes, size: int) -> Bytes:
    if len(out) < size:
        raise ValueError(f"out is too small: {size - len(out)} more bytes are needed")
    return out[:size]


def end_line(text: Bytes) -> None:
    if isinstance(text, Span):
        text.device.in_turn(
            text.device.queue.enqueueFillBuffer, text.buffer, b"\n", text.stop - 1, 1
        )
    else:
        text[-1] = ord("\n")


def as_result(data: Bytes) -> Any:
    """An array, or a buffer of exactly these bytes."""
    if not isinstance(data, Span):
        return data
    is_whole = len(data) == data.buffer.nbytes
    return data.buffer if is_whole else data.device.part(data.buffer, data.start, len(data))

"""Calling the driver: the one place where a status becomes an exception, and info queries."""

import struct
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

from .. import constants as cl
from ..errors import WebCLException
from . import _native
from ._native import ffi, lib

T = TypeVar("T")

_OUT_OF_MEMORY = "release buffers that are no longer needed, or work in smaller pieces"
_ADVICE = {
    cl.MEM_OBJECT_ALLOCATION_FAILURE: _OUT_OF_MEMORY,
    cl.OUT_OF_HOST_MEMORY: _OUT_OF_MEMORY,
    cl.OUT_OF_RESOURCES: "the device is out of memory or registers, or a kernel went out of bounds",
    cl.INVALID_CONTEXT: "it is of another context",
    cl.INVALID_KERNEL: "it is no WebCLKernel, or has been released",
    cl.INVALID_PROGRAM_EXECUTABLE: "build the program for this device first",
    cl.LINKER_NOT_AVAILABLE: "this driver needs the linker `ld` on PATH; install binutils",
    cl.PROFILING_INFO_NOT_AVAILABLE: "it needs a finished command of a queue made with "
    "QUEUE_PROFILING_ENABLE",
    cl.INVALID_BINARY: "it is no binary for this device and this version of its driver",
    cl.DEVICE_PARTITION_FAILED: "the device cannot be split in that way",
    lib.CALL_MISSING: "the OpenCL library lacks it",
    lib.FORKED: "OpenCL was in use before this process forked, and drivers do not survive that; "
    "start workers with multiprocessing.get_context('spawn')",
    lib.LOCAL_MEMORY_EXCEEDED: "it asks for more local memory than DEVICE_LOCAL_MEM_SIZE",
}
_OPENCL_CODES = {
    lib.CALL_MISSING: cl.INVALID_OPERATION,
    lib.FORKED: cl.INVALID_OPERATION,
    lib.LOCAL_MEMORY_EXCEEDED: cl.OUT_OF_RESOURCES,
}


def failure(status: int, action: object = "a call on a queue or an event") -> WebCLException:
    """The exception for a negative status. `action` is a text, a wrapper or a launch's kernel."""
    if not isinstance(action, str):
        action = getattr(action, "__name__", None) or f"launching {action!r}"
    advice = _ADVICE.get(status, f"the driver returned {status}")
    return WebCLException(_OPENCL_CODES.get(status, status), f"{action} failed: {advice}")


_native.failure = failure


def call(function: Callable[..., int], *arguments: object) -> None:
    if status := function(*arguments):
        raise failure(status, function)


def query(function: Callable[..., int], *subject_and_name: object) -> bytes:
    """The answer of a clGet...Info call, which one of the functions below decodes."""
    size = ffi.new("size_t *")
    call(function, *subject_and_name, 0, ffi.NULL, size)
    answer = ffi.new("char[]", size[0])
    if size[0]:
        call(function, *subject_and_name, size[0], answer, ffi.NULL)
    return bytes(ffi.buffer(answer))


def text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace")


def number(answer: bytes) -> int:
    return int.from_bytes(answer, sys.byteorder)


def signed(answer: bytes) -> int:
    return int.from_bytes(answer, sys.byteorder, signed=True)


def flag(answer: bytes) -> bool:
    return any(answer)


def sizes(answer: bytes) -> list[int]:
    return [size for (size,) in struct.iter_unpack("N", answer)]


def device_number(device: int, name: int) -> int:
    return number(query(lib.clGetDeviceInfo, device, name))


def opencl_version(device: int) -> tuple[int, ...]:
    """A call that is newer than this could crash, since the loader has no way to refuse it."""
    words = text(query(lib.clGetDeviceInfo, device, cl.DEVICE_VERSION)).split()
    return tuple(map(int, words[1].split(".")[:2]))


def ask(owner: object, function: object, *subject: object, name: int) -> Any:
    """The decoded answer for one of `owner`'s info keys. Their table loads on first use."""
    return import_module(f"{__package__}.info").ask(owner, function, *subject, name=name)


def look_up(table: Mapping[int, T], name: Any, owner: object) -> T:
    """A table's row for an info key."""
    try:
        return table[name]
    except (KeyError, TypeError):
        shown = hex(name) if isinstance(name, int) else repr(name)
        message = f"{shown} is not one of {type(owner).__name__}'s keys for this query"
        raise WebCLException(cl.INVALID_VALUE, message) from None

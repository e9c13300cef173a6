"""WebCL's one exception, and the one place where a status code becomes it."""

from collections.abc import Callable

from . import constants as cl
from ._native import lib

_NAMES = {
    code: name
    for name, code in vars(cl).items()
    if isinstance(code, int)
    and code < 0
    and name not in ("BUILD_NONE", "BUILD_ERROR", "BUILD_IN_PROGRESS")
}

_OUT_OF_MEMORY = "release buffers that are no longer needed, or work in smaller pieces"
_ADVICE = {
    cl.MEM_OBJECT_ALLOCATION_FAILURE: _OUT_OF_MEMORY,
    cl.OUT_OF_HOST_MEMORY: _OUT_OF_MEMORY,
    cl.OUT_OF_RESOURCES: "the device is out of memory or registers, or a kernel went out of bounds",
    cl.INVALID_PROGRAM_EXECUTABLE: "build the program for this device first",
    cl.PROFILING_INFO_NOT_AVAILABLE: "it needs a finished command of a queue made with "
    "QUEUE_PROFILING_ENABLE",
}

_SHIM_FAILURES = {
    lib.CALL_MISSING: (cl.INVALID_OPERATION, "the OpenCL library lacks it; version 1.2 is needed"),
    lib.FORKED: (
        cl.INVALID_OPERATION,
        "OpenCL was in use before this process forked, and drivers do not survive that; "
        "start workers with multiprocessing.get_context('spawn')",
    ),
    lib.LOCAL_MEMORY_EXCEEDED: (
        cl.OUT_OF_RESOURCES,
        "the kernel asks for more local memory than DEVICE_LOCAL_MEM_SIZE",
    ),
}


class WebCLException(Exception):
    """A failure: `name` is its constant, such as "INVALID_VALUE", and `code` that one's value."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.name = _NAMES.get(code, "WEBCL_IMPLEMENTATION_FAILURE")
        self.message = message

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


def failure(status: int, action: str) -> WebCLException:
    """The exception for a negative result of the shim."""
    code, advice = _SHIM_FAILURES.get(status) or (status, _ADVICE.get(status))
    return WebCLException(code, f"{action} failed: {advice or f'the driver returned {status}'}")


def call(function: Callable[..., int], *arguments: object) -> int:
    """Calls the shim, and returns the new handle if there is one."""
    result = function(*arguments)
    if result < 0:
        raise failure(result, function.__name__)
    return result

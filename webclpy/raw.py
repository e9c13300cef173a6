"""Every OpenCL 3.0 call, unchecked, with Khronos's names and signatures.

    from webclpy.raw import ffi, lib

    pointer = lib.clSVMAlloc(context.handle, lib.CL_MEM_READ_WRITE, 4096, 0)

Handles are ints, as `handle` gives them and `fromHandle` takes them, and a callback is an
`ffi.callback`. Nothing is checked or owned: a wrong call, or one that is newer than the device's
driver, can crash the process. Ctrl-C does not end a call that blocks.
"""

from typing import Any

from . import constants as cl
from ._runtime import _native
from ._runtime._native import ffi
from ._runtime.calls import call
from ._runtime.loader import system_platforms
from .errors import WebCLException
from .platform import WebCLPlatform

__all__ = ["extension", "ffi", "lib"]

_SIGNATURES = {name: field.type for name, field in ffi.typeof("struct driver").fields}


class _Library:
    """The functions of the OpenCL library, and the constants with `CL_` before their names."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("CL_") and hasattr(cl, name[3:]):
            return getattr(cl, name[3:])
        if name not in _SIGNATURES:
            raise AttributeError(f"OpenCL 3.0 has no {name}; an extension's needs `extension`")
        system_platforms()  # this opens the library
        call(_native.lib.driver_status)
        if not (function := getattr(_native.lib.driver, name)):
            message = f"the OpenCL library lacks {name}; an extension's needs `extension`"
            raise WebCLException(cl.INVALID_OPERATION, message)
        return function

    def __dir__(self) -> list[str]:
        return [*_SIGNATURES, *(f"CL_{name}" for name in dir(cl) if name.isupper())]


lib: Any = _Library()


def extension(platform: WebCLPlatform, name: str, signature: str | None = None) -> Any:
    """An extension's function on one platform. Raises INVALID_OPERATION if that lacks it.

    One that `dir(lib)` does not list needs its `signature`, such as "cl_int (*)(cl_context)".
    """
    if signature is None and name not in _SIGNATURES:
        raise TypeError(f"{name} is not declared here, so it needs a signature")
    if not (
        address := lib.clGetExtensionFunctionAddressForPlatform(platform.handle, name.encode())
    ):
        raise WebCLException(cl.INVALID_OPERATION, f"{platform} lacks {name}")
    return ffi.cast(signature or _SIGNATURES[name], address)

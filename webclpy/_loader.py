"""Opens the system's OpenCL loader and finds its platforms."""

import os
import sys
import threading
from contextlib import suppress
from functools import cache

from . import _startup
from . import constants as cl
from ._native import ffi, lib
from .errors import WebCLException, call

_LOADER_NAMES = {
    "darwin": ["/System/Library/Frameworks/OpenCL.framework/OpenCL"],
    "win32": ["OpenCL.dll"],
}.get(sys.platform, ["libOpenCL.so.1", "libOpenCL.so"])

# The loader in the `cpu` extra has no search path of its own for these.
_EXTRA_LOADER_NEEDS = ["libintlc.so.5", "libsvml.so", "libimf.so", "libirng.so"]

DRIVER_REMEDY = (
    "Install your GPU vendor's OpenCL driver, or one for the CPU: `apt install pocl-opencl-icd` "
    "or, on Linux x86-64 without root, `pip install intel-opencl-rt intel-cmplr-lib-rt` "
    "(webclpy's `cpu` extra)."
)

_opening = threading.Lock()


@cache
def system_platforms() -> list[int]:
    # Some loaders list nothing to a second thread while the first is still looking.
    with _opening, _startup.starting_devices():
        _open_loader()
        count = ffi.new("cl_uint *")
        if lib.clGetPlatformIDs(0, ffi.NULL, count) == cl.PLATFORM_NOT_FOUND_KHR:
            return []
        platforms = ffi.new("cl_platform_id[]", count[0] or 1)
        call(lib.clGetPlatformIDs, len(platforms), platforms, count)
        return list(platforms[0 : count[0]])


@cache
def extra_platforms() -> list[int]:
    """The platform of the `cpu` extra, if that is installed and no library was named."""
    listed = system_platforms()
    folder = None if os.environ.get("WEBCLPY_LIBRARY") else _extra_folder()
    if folder is None:
        return []
    with _opening, _startup.keeping_signals():
        platform = lib.open_driver(os.fsencode(os.path.join(folder, "libintelocl.so")))
    return [platform] if platform and platform not in listed else []


@cache
def _open_loader() -> None:
    if chosen := os.environ.get("WEBCLPY_LIBRARY"):
        if reason := lib.open_loader(os.fsencode(chosen)):
            raise WebCLException(
                cl.PLATFORM_NOT_FOUND_KHR,
                f"WEBCLPY_LIBRARY is {chosen}, which does not open: "
                f"{os.fsdecode(ffi.string(reason))}. Correct or unset that variable.",
            )
    elif not (any(map(_opens, _LOADER_NAMES)) or _open_extra_loader()):
        raise WebCLException(
            cl.PLATFORM_NOT_FOUND_KHR,
            f"no OpenCL loader ({_LOADER_NAMES[0]}) was found. {DRIVER_REMEDY} "
            "If a loader is installed elsewhere, set WEBCLPY_LIBRARY to its path.",
        )
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lib.disown_driver)


def _opens(path: str) -> bool:
    return not lib.open_loader(os.fsencode(path))


def _open_extra_loader() -> bool:
    import ctypes

    folder = _extra_folder()
    if folder is None:
        return False
    with suppress(OSError):
        for name in _EXTRA_LOADER_NEEDS:
            ctypes.CDLL(os.path.join(folder, name))
    return _opens(os.path.join(folder, "libOpenCL.so.1"))


def _extra_folder() -> str | None:
    """Where pip put Intel's runtime: the `lib` folder that holds `pythonX.Y/site-packages`."""
    for packages in sys.path:
        folder = os.path.dirname(os.path.dirname(packages))
        is_site = packages.endswith(("site-packages", "dist-packages"))
        if is_site and os.path.exists(os.path.join(folder, "libintelocl.so")):
            return folder
    return None

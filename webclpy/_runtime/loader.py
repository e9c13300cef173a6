"""Opens the system's OpenCL loader, and starts its drivers so that they behave."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import TypeVar

from .. import constants as cl
from ..errors import WebCLException
from . import libraries, pocl
from ._native import ffi, lib
from .callbacks import start_dispatcher
from .calls import call
from .shutdown import wind_down
from .waiting import interruptibly

T = TypeVar("T")
Platforms = dict[int, list[int]]  # the devices of each

_starting = threading.Lock()

# Registered at import, so that it comes after the exit handlers of the code that uses us.
atexit.register(wind_down)


@cache
def system_platforms() -> Platforms:
    return interruptibly(_start, _list_system)


@cache
def extra_platforms() -> Platforms:
    """The platform of the `cpu` extra, if that is installed and no library was named."""
    listed = system_platforms()
    if os.environ.get("WEBCLPY_LIBRARY") or not (folder := libraries.extra_folder()):
        return {}
    path = os.fsencode(os.path.join(folder, libraries.EXTRA_DRIVER))
    found = interruptibly(_start, lambda: _with_devices([lib.open_driver(path)]))
    return {platform: found[platform] for platform in found if platform not in listed}


def shielded(function: Callable[..., T], *arguments: object) -> T:
    """Makes a call in which a driver may start threads or its compiler; see `shield_signals`."""
    saved = lib.shield_signals()
    try:
        return function(*arguments)
    finally:
        lib.restore_signals(saved)


def _start(list_platforms: Callable[[], Platforms]) -> Platforms:
    # Some loaders list nothing to a second thread while the first is still looking.
    with _starting:
        _open_loader()
        return shielded(list_platforms)


def _list_system() -> Platforms:
    with pocl.preparing_threads():
        count = ffi.new("cl_uint *")
        if lib.clGetPlatformIDs(0, ffi.NULL, count) == cl.PLATFORM_NOT_FOUND_KHR:
            listed = []
        else:
            platforms = ffi.new("cl_platform_id[]", count[0] or 1)
            call(lib.clGetPlatformIDs, len(platforms), platforms, ffi.NULL)
            listed = list(filter(None, platforms))
        if libraries.FRAMEWORK and _open_loader() in libraries.LOADERS:
            path = os.fsencode(libraries.FRAMEWORK)
            listed.insert(0, lib.open_framework(path, listed, len(listed)))
        return _with_devices(listed)


def _with_devices(platforms: list[int]) -> Platforms:
    found: Platforms = {}
    for platform in filter(None, platforms):
        count, kind = ffi.new("cl_uint *"), cl.DEVICE_TYPE_ALL
        is_broken = lib.clGetDeviceIDs(platform, kind, 0, ffi.NULL, count)  # it must hide no others
        devices = ffi.new("cl_device_id[]", 0 if is_broken else count[0])
        if len(devices):
            call(lib.clGetDeviceIDs, platform, kind, len(devices), devices, ffi.NULL)
        found[platform] = list(devices)
    return found


@cache
def _open_loader() -> str:
    """Returns the library's name."""
    if name := os.environ.get("WEBCLPY_LIBRARY"):
        if reason := lib.open_loader(os.fsencode(name)):
            raise WebCLException(
                cl.PLATFORM_NOT_FOUND_KHR,
                f"WEBCLPY_LIBRARY is {name}, which does not open: "
                f"{os.fsdecode(ffi.string(reason)).strip().rstrip('.')}. "
                "Correct or unset that variable.",
            )
    elif not (name := next(filter(_opens, _candidates()), None)):
        raise WebCLException(
            cl.PLATFORM_NOT_FOUND_KHR,
            f"no OpenCL loader ({libraries.LOADERS[0]}) was found. {libraries.DRIVER_REMEDY} "
            "If a loader is installed elsewhere, set WEBCLPY_LIBRARY to its path.",
        )
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lib.disown_driver)
    # A worker of multiprocessing may end without running atexit's handlers.
    if (module := sys.modules.get("multiprocessing")) and module.parent_process():
        module.util.Finalize(None, wind_down, exitpriority=0)
    start_dispatcher()
    return name


def _opens(path: str) -> bool:
    return not lib.open_loader(os.fsencode(path))


def _candidates() -> Iterator[str]:
    yield from filter(None, [*libraries.LOADERS, libraries.FRAMEWORK])
    if folder := libraries.extra_folder():
        import ctypes

        with suppress(OSError):
            for name in libraries.EXTRA_LOADER_NEEDS:
                ctypes.CDLL(os.path.join(folder, name))
        yield os.path.join(folder, libraries.EXTRA_LOADER)

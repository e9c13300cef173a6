"""Opens the system's OpenCL loader, and starts its drivers so that they behave."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

from .. import constants as cl
from ..errors import WebCLException
from ._native import ffi, lib
from .callbacks import start_dispatcher
from .calls import call
from .shutdown import wind_down
from .waiting import interruptibly

T = TypeVar("T")
Platforms = dict[int, list[int]]  # the devices of each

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

_POCL_THREAD_SETTINGS = "POCL_AFFINITY", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"
_LARGEST_STACK = 1 << 30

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
    if os.environ.get("WEBCLPY_LIBRARY") or not (folder := _extra_folder()):
        return {}
    path = os.fsencode(os.path.join(folder, "libintelocl.so"))
    found = interruptibly(_start, lambda: _with_devices([lib.open_driver(path)]))
    return {platform: found[platform] for platform in found if platform not in listed}


def shielded(function: Callable[..., T], *arguments: object) -> T:
    """Makes a call in which a driver may start threads or its compiler; see `shield_signals`."""
    saved = lib.shield_signals()
    try:
        return function(*arguments)
    finally:
        lib.restore_signals(saved)


@cache
def pins_pocl() -> bool:
    """Whether PoCL's threads get a core each. It puts thread n on core n, allowed or not."""
    if not hasattr(os, "sched_getaffinity") or any(map(os.environ.get, _POCL_THREAD_SETTINGS)):
        return False
    return os.sched_getaffinity(0) == set(range(os.cpu_count() or 0))


def _start(list_platforms: Callable[[], Platforms]) -> Platforms:
    # Some loaders list nothing to a second thread while the first is still looking.
    with _starting:
        _open_loader()
        return shielded(list_platforms)


def _list_system() -> Platforms:
    """PoCL starts its threads in here, with what the process's settings are at that moment."""
    older_threads, pins = _threads(), pins_pocl()
    if pins:  # left to itself, Linux runs two of them on one core for a millisecond or so
        os.environ["POCL_AFFINITY"] = "1"
    usual_stack = lib.swap_thread_stack_size(_worker_stack_size())
    try:
        count = ffi.new("cl_uint *")
        if lib.clGetPlatformIDs(0, ffi.NULL, count) == cl.PLATFORM_NOT_FOUND_KHR:
            return {}
        platforms = ffi.new("cl_platform_id[]", count[0] or 1)
        call(lib.clGetPlatformIDs, len(platforms), platforms, ffi.NULL)
        found = _with_devices(list(platforms))
    finally:
        lib.swap_thread_stack_size(usual_stack)
        if pins:
            del os.environ["POCL_AFFINITY"]
    # A batch thread does not push aside the one that woke it, which then enqueues undisturbed.
    for thread in _threads() - older_threads if pins else ():
        with suppress(OSError):
            is_pinned = len(os.sched_getaffinity(thread)) == 1
            if is_pinned and os.sched_getscheduler(thread) == os.SCHED_OTHER:
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
    return found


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


def _threads() -> set[int]:
    with suppress(OSError):
        return set(map(int, os.listdir("/proc/self/task")))
    return set()


def _worker_stack_size() -> int:
    """PoCL keeps a whole work-group's private memory on one stack, and does not check its size.

    Only the pages in use cost memory, but the addresses may be rationed. 0 changes nothing.
    """
    if sys.platform != "linux":
        return 0
    import resource

    memory, workers = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"), os.cpu_count() or 1
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError), open("/proc/sys/vm/overcommit_memory", "rb") as policy:
        limits += [memory] * (policy.read(1) == b"2")
    size = min(_LARGEST_STACK, memory // 4, *(n // (16 * workers) for n in limits if n > 0))
    return (
        size >> 20 << 20
        if size > max(8 << 20, *resource.getrlimit(resource.RLIMIT_STACK)[:1])
        else 0
    )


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
    # A worker of multiprocessing may end without running atexit's handlers.
    if (module := sys.modules.get("multiprocessing")) and module.parent_process():
        module.util.Finalize(None, wind_down, exitpriority=0)
    start_dispatcher()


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

"""Lists the platforms, and chooses devices for those who name none."""

import os
import threading
from collections.abc import Iterator

from . import _loader
from . import constants as cl
from ._native import lib
from .device import WebCLDevice
from .errors import WebCLException, call
from .platform import WebCLPlatform

_TYPE_WORDS = {"cpu": cl.DEVICE_TYPE_CPU, "gpu": cl.DEVICE_TYPE_GPU}

_wrappers: dict[int, WebCLPlatform] = {}
_wrapping = threading.Lock()


def getPlatforms() -> list[WebCLPlatform]:
    """The installed drivers: the system's, then the `cpu` extra, then any without a device."""
    platforms = [platform for group in _groups() for platform in group]
    if not platforms:
        raise WebCLException(
            cl.PLATFORM_NOT_FOUND_KHR, f"the OpenCL loader found no driver. {_loader.DRIVER_REMEDY}"
        )
    return sorted(platforms, key=lambda platform: not platform._devices)


def all_devices() -> list[WebCLDevice]:
    return [device for platform in getPlatforms() for device in platform._devices]


def default_device() -> WebCLDevice:
    """A GPU if there is one, else a CPU device, among those that WEBCLPY_DEVICE allows."""
    wish = os.environ.get("WEBCLPY_DEVICE", "").strip()
    for group in _groups():
        if devices := [d for platform in group for d in platform._devices if matches(d, wish)]:
            return min(devices, key=_rank)
    raise _no_device(f"matches WEBCLPY_DEVICE={wish!r}" if wish else "")


def devices_matching(wishes: list[str]) -> list[WebCLDevice]:
    """Those that match any wish. Without wishes, all that WEBCLPY_DEVICE allows."""
    wishes = wishes or [os.environ.get("WEBCLPY_DEVICE", "").strip()]
    if devices := [d for d in all_devices() if any(matches(d, wish) for wish in wishes)]:
        return devices
    raise _no_device(f"matches {' or '.join(map(repr, wishes))}")


def devices_of_type(wanted: object) -> list[WebCLDevice]:
    """Those of the first platform that has any."""
    for group in _groups():
        for platform in group:
            if devices := platform._devices_of(wanted):
                return devices
    raise _no_device("is of that type")


def matches(device: WebCLDevice, wish: str) -> bool:
    """Whether `wish` is the device's type, or part of its name or its platform's."""
    wish = wish.casefold()
    if wish in _TYPE_WORDS:
        return bool(device.getInfo(cl.DEVICE_TYPE) & _TYPE_WORDS[wish])
    # The version is where PoCL goes by that name.
    names = map(device._platform.getInfo, [cl.PLATFORM_NAME, cl.PLATFORM_VERSION])
    return any(wish in name.casefold() for name in [device.getInfo(cl.DEVICE_NAME), *names])


def _groups() -> Iterator[list[WebCLPlatform]]:
    """The extra is slow to load, so only a search that gets that far loads it."""
    call(lib.driver_status)
    for find in _loader.system_platforms, _loader.extra_platforms:
        handles = find()
        with _wrapping:
            _wrappers.update({h: WebCLPlatform(h) for h in handles if h not in _wrappers})
        yield [_wrappers[handle] for handle in handles]


def _rank(device: WebCLDevice) -> tuple[bool, bool]:
    kind = device.getInfo(cl.DEVICE_TYPE)
    # A simulator claims to be of every type.
    return kind != cl.DEVICE_TYPE_GPU, kind != cl.DEVICE_TYPE_CPU


def _no_device(condition: str) -> WebCLException:
    if names := [device.getInfo(cl.DEVICE_NAME) for device in all_devices()]:
        message = f"no OpenCL device {condition}. Choose among: {'; '.join(names)}."
    else:
        drivers = ", ".join(platform.getInfo(cl.PLATFORM_NAME) for platform in getPlatforms())
        message = f"no installed OpenCL driver ({drivers}) has a device. {_loader.DRIVER_REMEDY}"
    return WebCLException(cl.DEVICE_NOT_FOUND, message)

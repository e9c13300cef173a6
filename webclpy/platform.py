"""WebCLPlatform, and the choice of devices for those who name none."""

import os
from collections.abc import Iterator
from typing import Any, NoReturn

from . import constants as cl
from ._runtime import libraries, loader
from ._runtime._native import lib
from ._runtime.calls import ask, call
from .device import WebCLDevice, common_extensions, enable_everywhere, shortcoming
from .errors import WebCLException

_DEVICE_TYPE_BITS = 2 * cl.DEVICE_TYPE_CUSTOM - 1
_TYPE_WORDS = {"cpu": cl.DEVICE_TYPE_CPU, "gpu": cl.DEVICE_TYPE_GPU}

_platforms: dict[int, "WebCLPlatform"] = {}


class WebCLPlatform:
    """One installed OpenCL driver, from `webcl.getPlatforms()`."""

    def __init__(self, handle: int, devices: list[int]) -> None:
        self.handle = handle
        self._devices = [WebCLDevice(self, device) for device in devices]

    def getDevices(self, deviceType: int | None = cl.DEVICE_TYPE_ALL) -> list[WebCLDevice]:
        """The devices of a DEVICE_TYPE_. Raises DEVICE_NOT_FOUND rather than return none."""
        if deviceType is None or (isinstance(deviceType, int) and deviceType == cl.DEVICE_TYPE_ALL):
            devices = self._devices[:]
        elif not isinstance(deviceType, int) or not 0 < deviceType <= _DEVICE_TYPE_BITS:
            message = f"{deviceType!r} is no DEVICE_TYPE_ constant"
            raise WebCLException(cl.INVALID_DEVICE_TYPE, message)
        elif deviceType == cl.DEVICE_TYPE_DEFAULT:
            devices = self._devices[:1]
        else:
            devices = [d for d in self._devices if d.getInfo(cl.DEVICE_TYPE) & deviceType]
        if not devices:
            raise WebCLException(cl.DEVICE_NOT_FOUND, f"{self} has no device of that type")
        return devices

    def getInfo(self, name: int) -> Any:
        """The property that a PLATFORM_ key names."""
        return ask(self, lib.clGetPlatformInfo, self.handle, name=name)

    def getSupportedExtensions(self) -> list[str]:
        """The WebCL extensions that all of the platform's devices support."""
        return common_extensions(self._devices)

    extensions = property(getSupportedExtensions)

    def enableExtension(self, extensionName: str) -> bool:
        """Whether all of the platform's devices have an extension. It is then always on."""
        return enable_everywhere(self._devices, extensionName)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a WebCLPlatform cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"<WebCLPlatform {self.getInfo(cl.PLATFORM_NAME)!r}>"


def getPlatforms() -> list[WebCLPlatform]:
    """The installed drivers: the system's, then the `cpu` extra, then any without a device.

    Raises PLATFORM_NOT_FOUND_KHR, with what to install, rather than return none.
    """
    platforms = [platform for group in platform_groups() for platform in group]
    if not platforms:
        raise WebCLException(
            cl.PLATFORM_NOT_FOUND_KHR,
            f"the OpenCL loader found no driver. {libraries.DRIVER_REMEDY}",
        )
    return sorted(platforms, key=lambda platform: not devices_of(platform))


def getSupportedExtensions() -> list[str]:
    """The WebCL extensions that every device supports."""
    return common_extensions(all_devices())


def enableExtension(extensionName: str) -> bool:
    """Whether every device has an extension. It is then always on."""
    return enable_everywhere(all_devices(), extensionName)


def devices_of(platform: WebCLPlatform, kind: int | None = None) -> list[WebCLDevice]:
    """Like `getDevices`, but the list may be empty."""
    try:
        return platform.getDevices(kind)
    except WebCLException as error:
        if error.code != cl.DEVICE_NOT_FOUND:
            raise
        return []


def all_devices() -> list[WebCLDevice]:
    return [device for platform in getPlatforms() for device in devices_of(platform)]


def default_device() -> WebCLDevice:
    """The best that works, among those that WEBCLPY_DEVICE allows."""
    name = os.environ.get("WEBCLPY_DEVICE", "").strip()
    for group in platform_groups():
        devices = [d for platform in group for d in devices_of(platform) if _matches(d, name)]
        if working := _working(devices):
            return min(working, key=_rank)
    raise _no_device(f"that works matches WEBCLPY_DEVICE={name!r}" if name else "works")


def devices_matching(names: list[str]) -> list[WebCLDevice]:
    """Those that match any of the names. Without names, all that WEBCLPY_DEVICE allows."""
    names = names or [os.environ.get("WEBCLPY_DEVICE", "").strip()]
    if devices := [d for d in all_devices() if any(_matches(d, name) for name in names)]:
        return devices
    raise _no_device(f"matches {' or '.join(map(repr, names))}")


def devices_of_type(kind: int) -> list[WebCLDevice]:
    """Those that work, of the first platform that has any."""
    for group in platform_groups():
        for platform in group:
            if devices := _working(devices_of(platform, kind)):
                return devices
    raise _no_device("that works is of that type")


def _matches(device: WebCLDevice, name: str) -> bool:
    """Whether `name` is the device's type, or part of its name or its platform's."""
    name = name.casefold()
    if name in _TYPE_WORDS:
        return bool(device.getInfo(cl.DEVICE_TYPE) & _TYPE_WORDS[name])
    # The version is where PoCL goes by that name.
    texts = map(device.getInfo(cl.DEVICE_PLATFORM).getInfo, [cl.PLATFORM_NAME, cl.PLATFORM_VERSION])
    return any(name in text.casefold() for text in [device.getInfo(cl.DEVICE_NAME), *texts])


def platform_groups() -> Iterator[list[WebCLPlatform]]:
    """The extra is slow to load, so only a search that gets that far loads it."""
    call(lib.driver_status)
    for find in loader.system_platforms, loader.extra_platforms:
        yield [_platforms.setdefault(p, WebCLPlatform(p, ids)) for p, ids in find().items()]


def _working(devices: list[WebCLDevice]) -> list[WebCLDevice]:
    return [device for device in devices if not shortcoming(device)]


def _rank(device: WebCLDevice) -> tuple[bool, bool, bool]:
    """A GPU with memory of its own comes first, then any GPU, and then a CPU."""
    kind = device.getInfo(cl.DEVICE_TYPE)  # a simulator claims to be of every type
    is_gpu = kind == cl.DEVICE_TYPE_GPU
    is_discrete = is_gpu and not device.getInfo(cl.DEVICE_HOST_UNIFIED_MEMORY)
    return not is_discrete, not is_gpu, kind != cl.DEVICE_TYPE_CPU


def _no_device(condition: str) -> WebCLException:
    names = {device: device.getInfo(cl.DEVICE_NAME).strip() for device in all_devices()}
    if names:
        message = f"no OpenCL device {condition}."
    else:
        drivers = ", ".join(platform.getInfo(cl.PLATFORM_NAME) for platform in getPlatforms())
        message = f"no installed OpenCL driver ({drivers}) has a device."
    for device, name in names.items():
        message += f" {name} is passed over: {reason}." if (reason := shortcoming(device)) else ""
    choices = "; ".join(names[device] for device in _working(list(names)))
    advice = f"Choose among: {choices}." if choices else libraries.DRIVER_REMEDY
    return WebCLException(cl.DEVICE_NOT_FOUND, f"{message} {advice}")

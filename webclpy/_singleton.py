"""The methods of WebCL's singleton, which the package exports as its functions."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from . import _extensions, _selection
from . import constants as cl
from ._native import lib
from .context import WebCLContext, contexts
from .device import WebCLDevice, device_list
from .errors import WebCLException, call
from .platform import WebCLPlatform
from .queue import WebCLCommandQueue

_default_queue: WebCLCommandQueue | None = None
_choosing = threading.Lock()


def createContext(
    target: int
    | WebCLPlatform
    | WebCLDevice
    | Sequence[WebCLDevice]
    | Mapping[str, Any]
    | None = None,
    /,
    deviceType: int | str | None = None,
    *unused: object,
) -> WebCLContext:
    """A context on a device type, a platform, a device or a list of devices.

    A dictionary with the keys `platform`, `deviceType` or `devices` says the same.
    node-webcl's trailing text and callback are accepted and have no effect, as there.
    """
    if isinstance(target, Mapping):
        return _context_from_properties(target)
    if isinstance(target, WebCLPlatform):
        wanted: Any = cl.DEVICE_TYPE_DEFAULT if deviceType is None else deviceType
        return WebCLContext(target.getDevices(wanted))
    if target is not None and not isinstance(target, int):
        return WebCLContext(device_list(target))
    wanted = deviceType if target is None else target
    if wanted is None or wanted == cl.DEVICE_TYPE_DEFAULT:
        return WebCLContext([_selection.default_device()])
    return WebCLContext(_selection.devices_of_type(wanted))


def _context_from_properties(properties: Mapping[str, Any]) -> WebCLContext:
    given = {key for key, value in properties.items() if value is not None}
    if unknown := given - {"platform", "deviceType", "devices"}:
        message = f"a context takes platform, deviceType or devices, not {unknown.pop()!r}"
        raise WebCLException(cl.INVALID_PROPERTY, message)
    platform = properties.get("platform")
    if "platform" in given and not isinstance(platform, WebCLPlatform):
        raise WebCLException(cl.INVALID_PLATFORM, f"expected a WebCLPlatform, not {platform!r}")
    if "devices" in given and "deviceType" not in given:
        return WebCLContext(device_list(properties["devices"]))
    return createContext(platform, properties.get("deviceType"))


def defaultQueue() -> WebCLCommandQueue:
    """The process's shared queue: on a GPU if there is one, else on a CPU device."""
    global _default_queue
    call(lib.driver_status)
    with _choosing:
        queue = _default_queue
        if queue is None or queue._handle is None or queue.context._handle is None:
            queue = _default_queue = createContext().createCommandQueue()
        return queue


def getSupportedExtensions() -> list[str]:
    """The WebCL extensions that every device supports."""
    return _extensions.supported(_selection.all_devices())


def enableExtension(extensionName: str) -> bool:
    """Enables an extension on every device, or returns False if any lacks it."""
    return _extensions.enable(_selection.all_devices(), extensionName)


def releaseAll() -> None:
    """Releases every context and everything made from it."""
    for context in contexts.members():
        context.releaseAll()

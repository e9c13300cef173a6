"""WebCLPlatform: one installed driver."""

from typing import NoReturn

from . import _extensions, _info, _startup
from . import constants as cl
from ._native import ffi, lib
from .device import WebCLDevice
from .errors import WebCLException, call

_INFO = dict.fromkeys(range(cl.PLATFORM_PROFILE, cl.PLATFORM_EXTENSIONS + 1), _info.text)
_DEVICE_TYPE_BITS = 2 * cl.DEVICE_TYPE_CUSTOM - 1


class WebCLPlatform:
    def __init__(self, handle: int) -> None:
        self.handle = handle
        self._devices = [WebCLDevice(self, device) for device in self._list_devices()]

    def getDevices(self, deviceType: int | None = cl.DEVICE_TYPE_ALL) -> list[WebCLDevice]:
        """The devices of a type. Raises DEVICE_NOT_FOUND rather than return none."""
        devices = self._devices_of(cl.DEVICE_TYPE_ALL if deviceType is None else deviceType)
        if not devices:
            raise WebCLException(cl.DEVICE_NOT_FOUND, f"{self} has no device of that type")
        return devices

    def getInfo(self, name: int) -> str:
        """The text that a PLATFORM_ key names."""
        decode = _info.look_up(_INFO, name, self)
        return decode(_info.query(lib.clGetPlatformInfo, self.handle, name))

    def getSupportedExtensions(self) -> list[str]:
        """The WebCL extensions that all of the platform's devices support."""
        return _extensions.supported(self._devices)

    def enableExtension(self, extensionName: str) -> bool:
        """Returns False if any of the platform's devices lacks it."""
        return _extensions.enable(self._devices, extensionName)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a WebCLPlatform cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"<WebCLPlatform {self.getInfo(cl.PLATFORM_NAME)!r}>"

    def _devices_of(self, wanted: object) -> list[WebCLDevice]:
        if wanted == cl.DEVICE_TYPE_ALL:
            return self._devices[:]
        if not isinstance(wanted, int) or not 0 < wanted <= _DEVICE_TYPE_BITS:
            raise WebCLException(cl.INVALID_DEVICE_TYPE, f"{wanted!r} is no DEVICE_TYPE_ constant")
        if wanted == cl.DEVICE_TYPE_DEFAULT:
            return self._devices[:1]
        return [device for device in self._devices if device.getInfo(cl.DEVICE_TYPE) & wanted]

    def _list_devices(self) -> list[int]:
        count = ffi.new("cl_uint *")
        with _startup.starting_devices():
            status = lib.clGetDeviceIDs(self.handle, cl.DEVICE_TYPE_ALL, 0, ffi.NULL, count)
        if status or not count[0]:
            return []  # one broken driver must not hide the others
        devices = ffi.new("cl_device_id[]", count[0])
        call(lib.clGetDeviceIDs, self.handle, cl.DEVICE_TYPE_ALL, count[0], devices, ffi.NULL)
        return list(devices)

"""WebCLDevice."""

import operator
from collections.abc import Sequence
from typing import Any, NoReturn, SupportsIndex

from . import constants as cl
from ._runtime._native import ffi, lib
from ._runtime.calls import ask, call, opencl_version
from ._runtime.quirks import Quirks, quirks_of
from .errors import WebCLException

_CHANGING_KEYS = cl.DEVICE_AVAILABLE, cl.DEVICE_REFERENCE_COUNT


class WebCLDevice:
    """A GPU, a CPU or another processor, from `platform.getDevices()` or `queue.device`."""

    def __init__(self, platform: object, handle: int, parent: "WebCLDevice | None" = None) -> None:
        self.handle = handle
        self._answers: dict[int, Any] = {
            cl.DEVICE_PLATFORM: platform,
            cl.DEVICE_PARENT_DEVICE: parent,
        }
        self._partitions: dict[tuple[int, ...], list[WebCLDevice]] = {}

    def getInfo(self, name: int) -> Any:
        """The property that an info key, such as `webcl.DEVICE_NAME`, names.

        Raises INVALID_VALUE for a key of a later OpenCL, or of an extension, that it lacks.
        """
        try:
            return self._answers[name]
        except TypeError:
            pass
        except KeyError:
            if name == cl.DEVICE_HALF_FP_CONFIG and "KHR_fp16" not in self.extensions:
                return 0
        answer = ask(self, lib.clGetDeviceInfo, self.handle, name=name)
        if name == cl.DEVICE_TYPE:
            answer &= ~cl.DEVICE_TYPE_DEFAULT  # programs compare the type with ==
        if name not in _CHANGING_KEYS and not isinstance(answer, list):
            self._answers[name] = answer
        return answer

    @property
    def quirks(self) -> Quirks:
        """Where its driver departs from OpenCL or promises more. The fields may change."""
        return quirks_of(self.handle)

    def getSupportedExtensions(self) -> list[str]:
        """WebCL's extensions. DEVICE_EXTENSIONS lists OpenCL's."""
        from importlib.util import find_spec

        offered = self.getInfo(cl.DEVICE_EXTENSIONS).split()
        names = [name for name in ("KHR_fp64", "KHR_fp16") if f"cl_{name.lower()}" in offered]
        return names + ["KHR_gl_sharing"] * bool(find_spec("OpenGL"))

    extensions = property(getSupportedExtensions)

    def enableExtension(self, extensionName: str) -> bool:
        """Whether the device has an extension, by WebCL's name or OpenCL's. All are always on."""
        names = [*self.extensions, *self.getInfo(cl.DEVICE_EXTENSIONS).split()]
        return _plain(extensionName) in map(_plain, names)

    def getExtension(self, extension: object) -> NoReturn:
        """node-webcl had this up to 0.6. It raises an error that says what to write instead."""
        raise WebCLException(cl.INVALID_VALUE, 'write enableExtension("KHR_fp64") or the like')

    def createSubDevices(self, properties: Sequence[SupportsIndex]) -> list["WebCLDevice"]:
        """Splits the device, as by [DEVICE_PARTITION_EQUALLY, 2] or [..._BY_COUNTS, 1, 3].

        As devices do, the parts last as long as the process. The same split gives the same ones.
        """
        numbers = tuple(map(operator.index, properties))
        while numbers[-1:] == (0,):  # C ends a list so
            numbers = numbers[:-1]
        if len(numbers) < 2 or not 0 < min(numbers) <= max(numbers) < 2**31:
            message = f"{properties} is not a DEVICE_PARTITION_ constant with positive numbers"
            raise WebCLException(cl.INVALID_VALUE, message)
        if numbers[0] not in self.getInfo(cl.DEVICE_PARTITION_PROPERTIES):
            raise WebCLException(cl.INVALID_VALUE, f"{self} lacks that way of being split")
        if numbers not in self._partitions:
            count = ffi.new("cl_uint *")
            split = (lib.clCreateSubDevices, self.handle, [*numbers, 0, 0])
            call(*split, 0, ffi.NULL, count)
            call(*split, count[0], ids := ffi.new("cl_device_id[]", count[0]), ffi.NULL)
            parts = [WebCLDevice(self.getInfo(cl.DEVICE_PLATFORM), id_, self) for id_ in ids]
            self._partitions.setdefault(numbers, parts)
        return self._partitions[numbers][:]

    def __reduce__(self) -> NoReturn:
        raise TypeError("a WebCLDevice cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"<WebCLDevice {self.getInfo(cl.DEVICE_NAME)!r}>"


def shortcoming(device: WebCLDevice, must_compile: bool = True) -> str | None:
    """Why a device cannot run a program, if it cannot."""
    try:
        if (version := opencl_version(device.handle)) < (1, 2):
            return f"it has OpenCL {version[0]}.{version[1]}, and webclpy needs 1.2"
        if not device.getInfo(cl.DEVICE_AVAILABLE):
            return "its driver says that it is unavailable"
        if must_compile and not device.getInfo(cl.DEVICE_COMPILER_AVAILABLE):
            return "it has no compiler"
    except WebCLException as error:  # a broken device must hide no others
        call(lib.driver_status)
        return error.message
    return None


def _plain(extension: object) -> str:
    return str(extension).lower().removeprefix("cl_")


def common_extensions(devices: Sequence[WebCLDevice]) -> list[str]:
    first, *others = [device.extensions for device in devices] or [[]]
    return [name for name in first if all(name in other for other in others)]


def enable_everywhere(devices: Sequence[WebCLDevice], name: str) -> bool:
    return bool(devices) and all(device.enableExtension(name) for device in devices)


def device_list(devices: object, allowed: list[WebCLDevice] | None = None) -> list[WebCLDevice]:
    """Checks one device, or a list of them."""
    chosen: list[Any] = list(devices) if isinstance(devices, list | tuple) else [devices]
    if not chosen:
        raise WebCLException(cl.INVALID_VALUE, "the list of devices is empty")
    for device in chosen:
        if not isinstance(device, WebCLDevice):
            raise WebCLException(cl.INVALID_DEVICE, f"expected a WebCLDevice, not {device!r}")
        if allowed is not None and device not in allowed:
            raise WebCLException(cl.INVALID_DEVICE, f"{device} is not in this context")
    return list(dict.fromkeys(chosen))

"""WebCL's extensions, by the devices that support them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import constants as cl

if TYPE_CHECKING:
    from .device import WebCLDevice

_OPENCL_NAMES = {"KHR_fp64": "cl_khr_fp64", "KHR_fp16": "cl_khr_fp16"}

# These read 0 until their extension is enabled.
GATED_KEYS: dict[int, str] = {
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: "KHR_fp64",
    cl.DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: "KHR_fp64",
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_HALF: "KHR_fp16",
    cl.DEVICE_NATIVE_VECTOR_WIDTH_HALF: "KHR_fp16",
}


def supported(devices: Sequence["WebCLDevice"]) -> list[str]:
    offers = [device.getInfo(cl.DEVICE_EXTENSIONS).split() for device in devices]
    return [
        name
        for name, opencl_name in _OPENCL_NAMES.items()
        if offers and all(opencl_name in offer for offer in offers)
    ]


def enable(devices: Sequence["WebCLDevice"], name: str) -> bool:
    if name not in supported(devices):
        return False
    for device in devices:
        device._enabled_extensions.add(name)
    return True

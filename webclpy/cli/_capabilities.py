"""Optional features of a device, by name, for tests that must skip without them."""

from collections.abc import Iterable

from .. import constants as cl
from ..device import WebCLDevice


def missing(device: WebCLDevice, names: Iterable[str]) -> list[str]:
    """Those that the device lacks, of: images, out_of_order, fp64, fp16, and any cl_ extension."""
    extensions = device.getInfo(cl.DEVICE_EXTENSIONS).split()
    known = {
        "images": device.getInfo(cl.DEVICE_IMAGE_SUPPORT),
        "out_of_order": device.getInfo(cl.DEVICE_QUEUE_PROPERTIES)
        & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        "fp64": "cl_khr_fp64" in extensions,
        "fp16": "cl_khr_fp16" in extensions,
    }
    for name in (names := list(names)):
        if name not in known and not name.startswith("cl_"):
            raise ValueError(f"{name!r} is not {', '.join(known)} or an extension's cl_ name")
    return [name for name in names if not known.get(name, name in extensions)]

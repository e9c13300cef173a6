"""Optional features of a device, by name, for tests that must skip without them."""

from collections.abc import Iterable

from .. import constants as cl
from ..device import WebCLDevice


def missing(device: WebCLDevice, names: Iterable[str]) -> list[str]:
    """Those that the device lacks, of the names below and any cl_ extension."""
    extensions = device.getInfo(cl.DEVICE_EXTENSIONS).split()
    queues = device.getInfo(cl.DEVICE_QUEUE_PROPERTIES)
    known = {
        "images": device.getInfo(cl.DEVICE_IMAGE_SUPPORT),
        "out_of_order": queues & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        "profiling": queues & cl.QUEUE_PROFILING_ENABLE,
        "linker": device.getInfo(cl.DEVICE_LINKER_AVAILABLE),
        "int64": device.getInfo(cl.DEVICE_PROFILE) == "FULL_PROFILE"
        or "cles_khr_int64" in extensions,
        "denormals": device.getInfo(cl.DEVICE_SINGLE_FP_CONFIG) & cl.FP_DENORM,
        "fp64": "cl_khr_fp64" in extensions,
        "fp16": "cl_khr_fp16" in extensions,
    }
    for name in (names := list(names)):
        if name not in known and not name.startswith("cl_"):
            raise ValueError(f"{name!r} is not {', '.join(known)} or an extension's cl_ name")
    return [name for name in names if not known.get(name, name in extensions)]

"""Where drivers depart from OpenCL, or promise more than it does."""

from typing import TYPE_CHECKING, NamedTuple

from . import _startup
from . import constants as cl

if TYPE_CHECKING:
    from .device import WebCLDevice


class Quirks(NamedTuple):
    # Whether kernels can work in a host array.
    shares_host_memory: bool
    # Whether the host may poll for a command's end. On a CPU that takes a core from the
    # driver's threads, and Intel's runtime puts a blocked thread to work.
    suits_polling: bool
    # Kernels write straight into an array at a multiple of this, with no mapping. 0 is never.
    direct_alignment: int = 0
    # Whether mapping a buffer that was made on a host array brings that array up to date.
    maps_in_place: bool = True
    # Rectangular and image copies must name a sub-buffer's parent.
    mistakes_sub_buffers: bool = False
    # A buffer must not be released while queued kernels may use it.
    defers_releases: bool = False


def quirks_of(device: "WebCLDevice") -> Quirks:
    driver = device._platform.getInfo(cl.PLATFORM_NAME)
    version = device.getInfo(cl.DEVICE_VERSION)
    is_cpu = bool(device.getInfo(cl.DEVICE_TYPE) & cl.DEVICE_TYPE_CPU)
    usual = Quirks(device.getInfo(cl.DEVICE_HOST_UNIFIED_MEMORY), suits_polling=not is_cpu)

    if (
        "PoCL HSTR: cpu-" in version or "PoCL HSTR: pthread-" in version
    ) and "remote" not in version:
        return usual._replace(
            suits_polling=_startup.pins_pocl(), direct_alignment=1, mistakes_sub_buffers=True
        )
    if driver.startswith("Intel") and is_cpu:  # it copies an array that is less aligned
        return usual._replace(direct_alignment=device.getInfo(cl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8)
    if driver == "rusticl":  # it frees a buffer that kernels are using
        return usual._replace(maps_in_place=False, mistakes_sub_buffers=True, defers_releases=True)
    if driver.startswith("NVIDIA"):  # its release waits for the kernels, past Ctrl-C
        return usual._replace(defers_releases=True)
    return usual

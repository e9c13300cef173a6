"""Where drivers depart from OpenCL, or promise more than it does."""

import re
from functools import cache
from typing import Any, NamedTuple

from .. import constants as cl
from ._native import lib
from .calls import device_number, query, text


class Quirks(NamedTuple):
    # Whether kernels can work in a host array.
    shares_host_memory: bool
    # Whether the host may poll for long. On a CPU that takes a core from the driver's threads.
    suits_polling: bool
    # Kernels work straight in an array at a multiple of this, with no mapping. 0 is never.
    direct_alignment: int = 0
    # Whether mapping a buffer that was made on a host array brings that array up to date.
    maps_in_place: bool = True
    # Rectangular and image copies must name a sub-buffer's parent.
    mistakes_sub_buffers: bool = False
    # Commands run only inside a flush, on the calling thread.
    runs_in_flush: bool = False
    # It runs the system's linker at a launch with new work sizes, and may abort if there is none.
    links_at_launch: bool = False
    aborts_without_linker: bool = False
    # OpenCL C to put before each source.
    preamble: str = ""
    # What its compiler calls every source, if it ignores #line.
    source_name: str = ""
    # It cuts an include folder at a space, quoted or not.
    splits_folders: bool = False
    # What a link needs in order to keep the kernels' argument info.
    link_options: str = ""
    # It keeps no builds between processes, and loads a binary much faster than it builds.
    needs_cache: bool = False


# A row applies where its pattern is found in "platform name | device version | driver version".
_ROWS: dict[str, dict[str, Any]] = {
    # Seen on PoCL 3.1 and 7.1. Without AVX-512 its own built-in functions draw ABI warnings.
    r"PoCL HSTR: (cpu|pthread)-(?!.*remote)": {
        "direct_alignment": 1,
        "mistakes_sub_buffers": True,
        "links_at_launch": True,
        "link_options": "-cl-kernel-arg-info",
        "preamble": '#pragma clang diagnostic ignored "-Wpsabi"\n',
    },
    # Seen on PoCL 3.1. Debian's build has no linker of its own, where others may.
    r"PoCL HSTR: (cpu|pthread)-.* \| [1-6]\.\d+\+debian": {"aborts_without_linker": True},
    # Seen on PoCL 3.1.
    r"PoCL HSTR: .* \| [1-6]\.\d+[^|]*$": {"splits_folders": True},
    # Seen on Intel's CPU runtime 2026.2, which copies an array that is less aligned.
    r"^Intel\(R\) (OpenCL|CPU Runtime.*) \| .*\(Build ": {
        "direct_alignment": 128,
        "needs_cache": True,
    },
    # Seen on Mesa 22.3.
    r"^rusticl": {"maps_in_place": False, "mistakes_sub_buffers": True},
    # Seen on Oclgrind 21.10.
    r"^Oclgrind": {"runs_in_flush": True, "source_name": "input.cl"},
}


@cache
def quirks_of(device: int, pocl_is_pinned: bool) -> Quirks:
    platform = device_number(device, cl.DEVICE_PLATFORM)
    answers = [
        query(lib.clGetPlatformInfo, platform, cl.PLATFORM_NAME),
        query(lib.clGetDeviceInfo, device, cl.DEVICE_VERSION),
        query(lib.clGetDeviceInfo, device, cl.DRIVER_VERSION),
    ]
    description = " | ".join(map(text, answers))
    is_cpu = device_number(device, cl.DEVICE_TYPE) & cl.DEVICE_TYPE_CPU
    quirks = Quirks(
        shares_host_memory=bool(device_number(device, cl.DEVICE_HOST_UNIFIED_MEMORY)),
        suits_polling=not is_cpu or (pocl_is_pinned and "PoCL" in description),
    )
    for pattern, row in _ROWS.items():
        if re.search(pattern, description):
            quirks = quirks._replace(**row)
    return quirks

"""Where drivers depart from OpenCL, or promise more than it does."""

import os
import re
from functools import cache
from typing import Any, NamedTuple

from .. import constants as cl
from ..errors import WebCLException
from . import pocl
from ._native import lib
from .calls import device_number, query, text


class Quirks(NamedTuple):
    """What webclpy knows of a device's driver. The fields change as drivers do."""

    # Whether kernels can work in a host array.
    shares_host_memory: bool
    # Whether the host may poll for long. On a CPU that takes a core from the driver's threads.
    suits_polling: bool
    # Kernels work straight in an array at a multiple of this, with no mapping. 0 is never.
    direct_alignment: int = 0
    # The lanes of the widest of Clang's vectors that its compiler can convert.
    most_lanes: int = 64
    # It keeps no builds between processes, and loads a binary much faster than it builds.
    needs_cache: bool = False

    # Mapping a buffer that was made on a host array does not bring that array up to date.
    mistakes_mappings: bool = False
    # A rectangular copy must name a sub-buffer's parent. Likewise a copy to or from an image.
    mistakes_sub_buffer_rectangles: bool = False
    mistakes_sub_buffer_images: bool = False
    # A copy from an image to a buffer is right only at the buffer's start.
    mistakes_image_offsets: bool = False
    # The samples are right only if they are neither optimized nor inlined.
    mistakes_optimized_code: bool = False
    # It says that the processor has no vectors, though its compiler uses them.
    hides_vectors: bool = False
    # Commands run only inside a flush, on the calling thread.
    runs_in_flush: bool = False
    # It runs the system's linker at a launch with new work sizes, and may abort if there is none.
    links_at_launch: bool = False
    aborts_without_linker: bool = False
    # It cuts an include folder at a space, quoted or not.
    splits_folders: bool = False
    # A link keeps the kernels' argument info only if it is asked to.
    forgets_linked_arguments: bool = False
    # OpenCL C to put before each source.
    preamble: str = ""
    # What its compiler calls every source, if it ignores #line.
    source_name: str = ""


# A row applies where its pattern is found, in any letter case, in
# "platform name | device version | driver version".
_POCL_CPU = r"PoCL HSTR: (cpu|pthread|basic)-(?!.*remote)"
_POCL_TO_6 = r".* \| [0-6]\.\d+"
_ROWS: dict[str, dict[str, Any]] = {
    # Seen on PoCL 3.1, 6.0 and 7.1. Without AVX-512 its own built-in functions draw ABI warnings.
    _POCL_CPU: {
        "direct_alignment": 1,
        "most_lanes": 128,
        "links_at_launch": True,
        "forgets_linked_arguments": True,
        "preamble": '#pragma clang diagnostic ignored "-Wpsabi"\n',
    },
    # Seen on PoCL 3.1.
    _POCL_CPU + "aarch64": {"hides_vectors": True},
    # Seen on PoCL 3.1 and 6.0.
    _POCL_CPU + _POCL_TO_6: {
        "mistakes_sub_buffer_rectangles": True,
        "mistakes_sub_buffer_images": True,
    },
    # Seen on PoCL 3.1. Debian's build has no linker of its own, where others may.
    _POCL_CPU + _POCL_TO_6 + r"\+debian": {"aborts_without_linker": True},
    # Seen on PoCL 3.1.
    r"PoCL HSTR: .* \| [0-5]\.\d+": {"splits_folders": True},
    # Seen on Intel's CPU runtime 2026.2, which copies an array that is less aligned.
    r"^Intel\(R\) (OpenCL|CPU Runtime.*) \| .*\(Build ": {
        "direct_alignment": 128,
        "needs_cache": True,
    },
    # Seen on Mesa 22.3 and 25.0.
    r"^rusticl": {"mistakes_sub_buffer_images": True},
    # Seen on Mesa 22.3, and not on 25.0.
    r"^rusticl .* \| 2[2-4]\.": {"mistakes_mappings": True},
    # Seen on Mesa 25.0, which multiplies the offset by the pixel's size, and not on 22.3.
    r"^rusticl .* \| (?!22\.)[^|]*$": {"mistakes_image_offsets": True},
    # Seen on Oclgrind 21.10, which cannot run all that its optimizer makes.
    r"^Oclgrind": {
        "runs_in_flush": True,
        "mistakes_optimized_code": True,
        "source_name": "input.cl",
    },
}


def quirks_of(device: int) -> Quirks:
    """WEBCLPY_WORKAROUNDS turns fields on by name, or off after a minus."""
    quirks = _from_table(device)
    for word in os.environ.get("WEBCLPY_WORKAROUNDS", "").replace(",", " ").split():
        if Quirks._field_defaults.get(name := word.removeprefix("-")) is not False:
            message = f"WEBCLPY_WORKAROUNDS has {word}, which is no workaround's name"
            raise WebCLException(cl.INVALID_VALUE, message)
        setting: dict[str, Any] = {name: name == word}
        quirks = quirks._replace(**setting)
    return quirks


def rows_for(description: str) -> dict[str, Any]:
    rows = [row for pattern, row in _ROWS.items() if re.search(pattern, description, re.IGNORECASE)]
    return {field: value for row in rows for field, value in row.items()}


@cache
def _from_table(device: int) -> Quirks:
    platform = device_number(device, cl.DEVICE_PLATFORM)
    answers = [
        query(lib.clGetPlatformInfo, platform, cl.PLATFORM_NAME),
        query(lib.clGetDeviceInfo, device, cl.DEVICE_VERSION),
        query(lib.clGetDeviceInfo, device, cl.DRIVER_VERSION),
    ]
    description = " | ".join(map(text, answers))
    is_cpu = device_number(device, cl.DEVICE_TYPE) & cl.DEVICE_TYPE_CPU
    return Quirks(
        shares_host_memory=bool(device_number(device, cl.DEVICE_HOST_UNIFIED_MEMORY)),
        suits_polling=not is_cpu or (bool(pocl.pinned_threads) and "pocl" in description.lower()),
        **rows_for(description),
    )

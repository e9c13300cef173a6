"""Writes webclpy/constants.py from the numbers in Khronos's OpenCL headers.

python utils/generate_constants.py /usr/include/CL
"""

import re
import subprocess
import sys
from pathlib import Path

TARGET = Path(__file__).parents[1] / "webclpy" / "constants.py"
PREAMBLE = '''"""OpenCL 3.0's constants without `CL_`. Written by utils/generate_constants.py."""

from typing import Final

'''
# GL sharing has a header of its own. These are the other extensions that are common.
FROM_EXTENSIONS = re.compile(
    r"""DEVICE_\w+_(NV|AMD) | DEVICE_HALF_FP_CONFIG | DEVICE_SPIR_VERSIONS
    | PLATFORM_(NOT_FOUND|ICD_SUFFIX)_KHR
    | (DEVICE_(UUID|LUID\w*|NODE_MASK|PCI_BUS_INFO)|DRIVER_UUID)_KHR
    | DEVICE_(IP_VERSION|ID|NUM_(SUB_)?SLICES\w*|NUM_EUS\w+|NUM_THREADS\w+|FEATURE_\w+)_INTEL
    | (DEVICE_\w+_MEM_CAPABILITIES|DEVICE_SUB_GROUP_SIZES|KERNEL_SPILL_MEM_SIZE)_INTEL
    | DEVICE_(COMPUTE_UNITS_BITFIELD|JOB_SLOTS)_ARM | DEVICE_(EXT_MEM_PADDING\w+|PAGE_SIZE)_QCOM
    | (\w*(PARTITION|AFFINITY|PROPERTIES_LIST)\w+|DEVICE_(PARENT_DEVICE|REFERENCE_COUNT))_EXT""",
    re.VERBOSE,
)
_CAST = r"(?:\(\w+\) ?)?"
_DEFINITION = re.compile(
    rf"^#define CL_(\w+) \(?{_CAST}(-?\d+|0x[0-9A-Fa-f]+|1 << \d+|CL_\w+)\)?$", re.M
)


def definitions(header: Path) -> dict[str, str]:
    """The numeric macros that the header itself defines for OpenCL 3.0, in its order."""
    command = ["cc", "-E", "-dM", "-DCL_TARGET_OPENCL_VERSION=300", f"-I{header.parents[1]}"]
    values = dict(_DEFINITION.findall(subprocess.check_output([*command, str(header)], text=True)))
    names = re.findall(r"^#define CL_(\w+)", header.read_text(encoding="utf-8"), re.MULTILINE)
    return {name: values.get(values[name][3:], values[name]) for name in names if name in values}


def main() -> None:
    folder = Path(sys.argv[1])
    constants = definitions(folder / "cl_version.h") | definitions(folder / "cl.h")
    constants |= definitions(folder / "cl_gl.h")
    del constants["TARGET_OPENCL_VERSION"]
    # A `long` of -1, which the pattern above does not read.
    constants["PARTITION_BY_NAMES_LIST_END_EXT"] = "-1"
    for name, value in definitions(folder / "cl_ext.h").items():
        if FROM_EXTENSIONS.fullmatch(name):
            constants[name] = value
    lines = [f"{name}: Final = {value}\n" for name, value in constants.items()]
    TARGET.write_text(PREAMBLE + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()

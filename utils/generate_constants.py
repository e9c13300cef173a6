"""Writes webclpy/constants.py from the numbers in Khronos's OpenCL headers.

python utils/generate_constants.py /usr/include/CL
"""

import re
import subprocess
import sys
from pathlib import Path

TARGET = Path(__file__).parents[1] / "webclpy" / "constants.py"
PREAMBLE = '''"""OpenCL 1.2's constants without `CL_`. Written by utils/generate_constants.py."""

from typing import Final

'''
FROM_EXTENSIONS = re.compile(
    r"DEVICE_HALF_FP_CONFIG|PLATFORM_NOT_FOUND_KHR|DEVICE_(COMPUTE_CAPABILITY_M..OR"
    r"|REGISTERS_PER_BLOCK|WARP_SIZE|GPU_OVERLAP|KERNEL_EXEC_TIMEOUT|INTEGRATED_MEMORY)_NV"
)


def definitions(header: Path) -> dict[str, str]:
    """The numeric macros that the header itself defines for OpenCL 1.2, in its order."""
    command = ["cc", "-E", "-dM", "-DCL_TARGET_OPENCL_VERSION=120", f"-I{header.parents[1]}"]
    output = subprocess.check_output([*command, str(header)], text=True)
    number = r"^#define CL_(\w+) \(?(-?\d+|0x[0-9A-Fa-f]+|1 << \d+)\)?$"
    values = dict(re.findall(number, output, re.MULTILINE))
    names = re.findall(r"^#define CL_(\w+)", header.read_text(encoding="utf-8"), re.MULTILINE)
    return {name: values[name] for name in names if name in values}


def main() -> None:
    folder = Path(sys.argv[1])
    constants = definitions(folder / "cl.h")
    constants.pop("KHRONOS_VENDOR_ID_CODEPLAY", None)  # newer than 1.2, but not guarded as such
    for name, value in definitions(folder / "cl_ext.h").items():
        if FROM_EXTENSIONS.fullmatch(name):
            constants[name] = value
    lines = [f"{name}: Final = {value}\n" for name, value in constants.items()]
    TARGET.write_text(PREAMBLE + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()

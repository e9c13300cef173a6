"""Builds meddler.c, with a forwarding function for each call in csrc/opencl.h."""

import re
import runpy
import subprocess
from pathlib import Path

import webclpy as webcl
from webclpy._runtime import loader

HERE = Path(__file__).parent
CSRC = HERE.parent / "csrc"
parse_header = runpy.run_path(CSRC / "build.py")["parse_header"]
INCLUDES = "#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>"

# Comes first in a script that uses the meddler.
PRELUDE = """
    import ctypes, gc, os, time
    meddler = ctypes.CDLL(os.environ["WEBCLPY_LIBRARY"])
    live, bad_releases, calls_until_failure = (
        ctypes.c_long.in_dll(meddler, name) for name in ("live", "bad_releases", "calls_until_failure")
    )
    def settled_count(expected):
        deadline = time.monotonic() + 5
        while live.value != expected and time.monotonic() < deadline:
            time.sleep(0.01)
        return live.value
"""


def forwarder(call, hooks):
    names = call.types
    before, after = (
        f"{when}_{call.name}" * (f"{when}_{call.name} " in hooks) for when in ("BEFORE", "AFTER")
    )
    forward = f"((__typeof__({call.name}) *)real(__func__))({', '.join(names)})"
    if call.name.startswith("clRelease"):
        body = f"{before} return releasing({next(iter(names))}) ? {forward} : 0;"
    else:
        fail = "*errcode_ret = refusal; return 0;" if "errcode_ret" in names else "return refusal;"
        status = "*errcode_ret" if "errcode_ret" in names else "result"
        makes = call.result != "cl_int" and call.name.startswith(("clCreate", "clLink"))
        note = "created(result);" if makes else ""
        note += "if (event) created(*event);" if call.name.startswith("clEnqueue") else ""
        body = f"""cl_int refusal = injected(); {before} if (refusal) {{ {fail} }}
            {call.result} result = {forward}; if (!{status}) {{ {note} {after} }} return result;"""
    return f"{call.result} {call.name}({call.parameters}) {{ {body} }}"


def build(folder):
    webcl.defaultQueue()
    maps = Path("/proc/self/maps").read_text()
    types, calls = parse_header((CSRC / "opencl.h").read_text())
    hooks = (HERE / "meddler.c").read_text()
    source = "\n".join(
        [INCLUDES, types, hooks, *(forwarder(call, hooks) for call in calls if call.is_wrapped)]
    )
    library = folder / "libmeddler.so"
    command = ["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", library, "-ldl", "-lpthread"]
    subprocess.run(command, input=source, text=True, check=True)
    path = re.search(r"/\S*libOpenCL\.so\S*", maps)[0]
    environment = {"WEBCLPY_LIBRARY": str(library), "MEDDLER_LOADER": path, "WEBCLPY_CACHE": "0"}
    if (
        extra := loader._extra_folder()
    ):  # naming a library hides the extra, so its loader must list it
        environment |= {"LD_LIBRARY_PATH": extra, "OCL_ICD_FILENAMES": f"{extra}/libintelocl.so"}
    return environment

"""Builds meddler.c, with a forwarding function for each call in csrc/opencl.h."""

import re
import runpy
import subprocess
from itertools import pairwise
from pathlib import Path

import webclpy as webcl
from webclpy._runtime import libraries

HERE = Path(__file__).parent
CSRC = HERE.parent / "csrc"
parse_header = runpy.run_path(CSRC / "build.py")["parse_header"]
HEADERS = ["dlfcn", "pthread", "search", "stdint", "stdlib", "string", "unistd"]
OBJECT = "cl_(context|command_queue|mem|sampler|program|kernel|event)"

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


def untagging(call):
    """Takes the tags off the handles that a call is given, alone or in a counted list."""
    for (count, _), (name, type_) in pairwise([("", ""), *call.types.items()]):
        if re.fullmatch(OBJECT, type_):
            yield f"{name} = UNTAG({name});"
        elif re.fullmatch(rf"const {OBJECT} \*", type_):
            yield f"""uintptr_t plain_{name}[{count} + 1];
                for (cl_uint i = 0; {name} && i < {count}; i++) plain_{name}[i] = UNTAG({name}[i]);
                if ({name}) {name} = plain_{name};"""


def forwarder(call, hooks):
    names = call.types
    before, instead, after = (
        f"{when}_{call.name}" * (f"{when}_{call.name} " in hooks)
        for when in ("BEFORE", "INSTEAD", "AFTER")
    )
    forward = f"REAL({call.name})({', '.join(names)})"
    if call.name.startswith("clRelease"):
        body = f"{before} return releasing({next(iter(names))}) ? {forward} : 0;"
    else:
        fail = "*errcode_ret = refusal; return 0;" if "errcode_ret" in names else "return refusal;"
        status = "*errcode_ret" if "errcode_ret" in names else "result"
        makes = call.result != "cl_int" and call.name.startswith(("clCreate", "clLink"))
        note = "created(result), result = TAG(result);" * makes
        note += "if (event) created(*event), *event = TAG(*event);" * ("Enqueue" in call.name)
        body = f"""cl_int refusal = injected(); {before} if (refusal) {{ {fail} }}
            {call.result} result; {instead} result = {forward};
            if (!{status}) {{ {after} {note} }} return result;"""
    return f"{call.result} {call.name}({call.parameters}) {{ {''.join(untagging(call))} {body} }}"


def build(folder):
    webcl.defaultQueue()
    types, calls = parse_header((CSRC / "opencl.h").read_text())
    calls, hooks = [call for call in calls if call.is_wrapped], (HERE / "meddler.c").read_text()
    source = [f"#include <{header}.h>" for header in HEADERS]
    source += [types, *(f"{call.result} {call.name}({call.parameters});" for call in calls), hooks]
    source += [forwarder(call, hooks) for call in calls]
    library = folder / "libmeddler.so"
    command = ["cc", "-O1", "-shared", "-fPIC", "-I", HERE, "-xc", "-", "-o", library, "-ldl"]
    subprocess.run([*command, "-lpthread"], input="\n".join(source), text=True, check=True)
    path = re.search(r"/\S*libOpenCL\.so\S*", Path("/proc/self/maps").read_text())[0]
    environment = {"WEBCLPY_LIBRARY": str(library), "MEDDLER_LOADER": path, "WEBCLPY_CACHE": "0"}
    # Naming a library hides the extra, so its loader must list it.
    if extra := libraries.extra_folder():
        environment |= {"LD_LIBRARY_PATH": extra, "OCL_ICD_FILENAMES": f"{extra}/libintelocl.so"}
    return environment

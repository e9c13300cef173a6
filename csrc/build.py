"""Describes the extension `webclpy._native` to cffi.

Every call in opencl.h gets a wrapper of the same name, which goes through a table
that is filled at run time and returns an `outcome` (see shim.h). Wrappers drop the
parameters that Python would have to allocate for: `error`, and an enqueue's
`blocking`, wait list and event, for which they take one packed `order`.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from cffi import FFI

HERE = Path(__file__).parent
NOT_FROM_PYTHON = {"error", "blocking", "waits", "wait_list", "event"}


class Call(NamedTuple):
    result: str
    name: str
    parameters: str

    @property
    def declarations(self) -> dict[str, str]:
        """Each parameter's declaration, by its name."""
        return {re.split(r"\W", text)[-1]: text for text in self.parameters.split(", ")}


def read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def split_header() -> tuple[str, list[Call]]:
    """The types of opencl.h, as C, and its calls."""
    prototype = re.compile(r"^(\w+ \*?)(cl[A-Z]\w+)\((.*)\);\n", re.MULTILINE)
    header = read("opencl.h")
    return prototype.sub("", header), [Call(*parts) for parts in prototype.findall(header)]


def wrap(call: Call) -> tuple[str, str]:
    """The prototype and the body of a call's wrapper."""
    declarations = call.declarations
    enqueues = call.name.startswith("clEnqueue")
    hidden = NOT_FROM_PYTHON if enqueues else {"error"}
    parameters = [text for name, text in declarations.items() if name not in hidden]
    invocation = f"driver.{call.name}({', '.join(declarations)})"

    body = "cl_int status = 0, *error = &status; (void)error;"
    if enqueues:
        invocation = invocation.replace("blocking", "0")
        invocation = invocation.replace("waits, wait_list, event", "ORDERED(order, &event)")
        parameters.append("const char *packed_order")
        body += f"""
            const struct order *order = (const void *)packed_order;
            cl_event event = 0;
            {"" if "error" in declarations else "status = "}{invocation};
            return conclude(status, queue, event, order);"""
    elif "error" in declarations:
        body += f"outcome handle = {invocation}; return status ? status : handle;"
    else:
        body = f"return {invocation};"
    guard = f"if (!driver.{call.name}) return absence;"
    return f"outcome {call.name}({', '.join(parameters)})", guard + body


def describe() -> FFI:
    types, calls = split_header()
    wrappers = [wrap(call) for call in calls]
    pointers = [f"{call.result}(CL_CALL *{call.name})({call.parameters});" for call in calls]
    names = [f'"{call.name}",' for call in calls]
    source = [
        *(read("os.h"), types, read("shim.h")),
        *("static struct {", *pointers, "} driver;"),
        *("static const char *const call_names[] = {", *names, "};"),
        *(read("shim.c"), read("hot_calls.c")),
        *(f"static {prototype} {{ {body} }}" for prototype, body in wrappers),
    ]
    ffi = FFI()
    ffi.cdef(f"typedef ... mutex; {types} {read('shim.h')}")
    ffi.cdef("".join(f"{prototype};" for prototype, _ in wrappers))
    ffi.set_source(
        "webclpy._native",
        "\n".join(source),
        libraries=["dl", "pthread"] if sys.platform == "linux" else [],
        extra_compile_args=[] if sys.platform == "win32" else ["-fvisibility=hidden"],
        define_macros=[("Py_LIMITED_API", "0x030A0000")],
        py_limited_api=True,
    )
    return ffi

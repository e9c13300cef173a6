"""Describes the extension `webclpy._runtime._native` to cffi.

The table `driver` has every call in opencl.h, and is filled at run time. Each call of the header's
first part also gets a wrapper of the same name, which returns an `outcome` (see shim.h). A wrapper
has no `errcode_ret`, and takes host memory as an address. An enqueue never blocks, and its outcome
is its event. That of a retain is its handle.
"""

import re
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from cffi import FFI, CDefError

HERE = Path(__file__).parent
C_FILES = ["locking", "driver", "framework", "termination", "host_memory", "mapped_files"]
C_FILES += ["handles", "commands", "waiting", "launch", "module"]
HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")  # without one there is no limited API
HOST_POINTERS = "ptr", "host_ptr", "mapped_ptr"
RAW_PART = "/* Only for webclpy.raw"

_DECORATION = re.compile(r"/\*.*?\*/|//[^\n]*|\bextern\b|\bCL_(API|EXT)_\w+", re.DOTALL)
_STATEMENT = re.compile(r"(?:\{[^}]*\}|[^;])+")
_CALLBACK = re.compile(r"void ?\( ?CL_CALLBACK ?\* ?(\w+) ?\) ?\([^()]*\)")
_PROTOTYPE = re.compile(r"(\w+[ *]+)(cl[A-Z]\w+) ?\(([^()]*)\)")
_HANDLE = r"cl_(platform_id|device_id|context|command_queue|mem|sampler|program|kernel|event)"
_PARAMETER = re.compile(r" ?(.+[ *])(\w+)(\[\])? ?")


class Call(NamedTuple):
    result: str
    name: str
    types: dict[str, str]  # of the parameters, by name
    is_wrapped: bool

    @property
    def parameters(self) -> str:
        return ", ".join(f"{type_} {name}" for name, type_ in self.types.items()) or "void"


def read(name: str) -> str:
    return (HERE / name).read_text(encoding="utf-8")


def parse_header(header: str) -> tuple[str, list[Call]]:
    """A header's types, as C, and its calls. Raises ValueError for what cannot be wrapped."""
    statements, wrapped = _statements(header), _statements(header.partition(RAW_PART)[0])
    types = "".join(f"{text};\n" for text in statements if text.startswith("typedef"))
    ffi, calls = FFI(), []
    ffi.cdef(types)
    for text in statements:
        if not text.startswith("typedef"):
            try:
                calls.append(_parse_call(text, ffi, text in wrapped))
            except ValueError as error:
                raise ValueError(f"opencl.h: cannot wrap `{text}`: {error}") from None
    return types, calls


def _statements(header: str) -> list[str]:
    return [
        text.strip() for text in _STATEMENT.findall(" ".join(_DECORATION.sub(" ", header).split()))
    ]


def _parse_call(text: str, ffi: FFI, is_wrapped: bool) -> Call:
    if not (prototype := _PROTOTYPE.fullmatch(_CALLBACK.sub(r"void *\1", text))):
        raise ValueError("it is neither a typedef nor the prototype of a cl... function")
    call = Call(prototype[1].strip(), prototype[2], {}, is_wrapped)
    for declaration in prototype[3].split(",") if prototype[3].strip() != "void" else []:
        if not (parameter := _PARAMETER.fullmatch(declaration)):
            raise ValueError(f"the parameter `{declaration.strip()}` needs a name")
        call.types[parameter[2]] = parameter[1].strip() + "*" * bool(parameter[3])
    for type_ in call.result, *call.types.values():
        try:
            ffi.typeof(f"{type_} *")
        except CDefError:
            raise ValueError(f"the type `{type_}` needs a typedef") from None
    if is_wrapped and call.result != "cl_int" and "errcode_ret" not in call.types:
        raise ValueError("it gives no status, as its result or in `errcode_ret`")
    return call


def wrap(call: Call) -> tuple[str, str]:
    """The prototype and the body of a call's wrapper."""
    names = [name for name in call.types if name != "errcode_ret"]
    enqueues = call.name.startswith("clEnqueue") and names[-1] == "event"
    parameters, arguments = [], []
    for name in names[:-3] if enqueues else names:
        if enqueues and name.startswith("blocking"):
            arguments.append("0")
        else:
            parameters.append(
                f"{'uintptr_t' if name in HOST_POINTERS else call.types[name]} {name}"
            )
            arguments.append(f"({call.types[name]}){name}")
    if enqueues:
        parameters.append("uintptr_t wait_list")
        arguments.append("WAITS((struct wait_list *)wait_list), &made")
    if "errcode_ret" in call.types:
        arguments.append("&failure")
        target = "" if enqueues else "made = (uintptr_t)"
    else:
        target = "failure = "
    # A link that fails may still make a program, which has the log.
    has_failed = "failure && !made" if call.name == "clLinkProgram" else "failure"
    body = f"""
        uintptr_t made = {names[0] if call.name.startswith("clRetain") else 0};
        cl_int failure = 0;
        if (!driver.{call.name}) return missing_call;
        {target}driver.{call.name}({", ".join(arguments)});
        return {has_failed} ? (outcome)failure : (outcome)made;"""
    return f"outcome {call.name}({', '.join(parameters) or 'void'})", body


def route(call: Call) -> str | None:
    """A function that makes the call in the library of its first handle; see framework.c."""
    for name, type_ in call.types.items():
        if re.fullmatch(rf"{_HANDLE}|const {_HANDLE} \*", type_):
            handle = f"{name} ? *{name} : 0" if "*" in type_ else name
            break
    else:
        return None
    forward = f"library->{call.name}({', '.join(call.types)});"
    if call.result == "void":
        body = f"if (library->{call.name}) {forward}"
    else:
        refusal = "if (errcode_ret) *errcode_ret = INVALID_OPERATION;" * (
            "errcode_ret" in call.types
        )
        body = f"""if (library->{call.name}) return {forward}
            {refusal} return {"INVALID_OPERATION" if call.result == "cl_int" else 0};"""
    return f"""static {call.result} CL_CALL route_{call.name}({call.parameters}) {{
        const struct driver *library = library_of({handle}); {body} }}"""


def describe() -> FFI:
    types, calls = parse_header(read("opencl.h"))
    wrappers = [wrap(call) for call in calls if call.is_wrapped]
    pointers = [f"{call.result} (CL_CALL *{call.name})({call.parameters});" for call in calls]
    routes = {call.name: text for call in calls if (text := route(call))}
    source = [
        *(read("os.h"), types, read("shim.h")),
        *("static struct driver {", *pointers, "} driver;"),
        *("static const char *const call_names[] = {", *(f'"{c.name}",' for c in calls), "};"),
        *(f'#line 1 "{name}.c"\n' + read(f"{name}.c") for name in C_FILES),
        *(f"static {prototype} {{ {body} }}" for prototype, body in wrappers),
        *routes.values(),
        *("static void install_routes(void) {", *(f"driver.{n} = route_{n};" for n in routes), "}"),
    ]
    ffi = FFI()
    ffi.cdef(types + read("shim.h") + "".join(f"{prototype};" for prototype, _ in wrappers))
    ffi.cdef(f"extern struct driver {{ {''.join(pointers).replace('CL_CALL', '')} }} driver;")
    ffi.set_source(
        "webclpy._runtime._native",
        "\n".join(source),
        libraries=["dl", "pthread"] if sys.platform == "linux" else [],
        extra_compile_args=[] if sys.platform == "win32" else ["-fvisibility=hidden", "-fno-plt"],
        define_macros=[("Py_LIMITED_API", "0x030A0000")] * HAS_GIL,
        py_limited_api=HAS_GIL,
    )
    return ffi

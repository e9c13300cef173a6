"""Giving a source to the driver's compiler, and reading what that says."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from importlib import import_module
from types import MappingProxyType

from .. import constants as cl
from .._arguments.declarations import Declaration, read_declarations
from .._runtime._native import Handle, ffi, lib
from .._runtime.calls import call, device_number, number, opencl_version, query, sizes, text
from .._runtime.handles import Context
from .._runtime.loader import shielded
from ..errors import WebCLException
from .options import allow_uneven_groups, without_spaces
from .sources import Source, read

# A compiler's warning names a line of the source. A driver's chatter does not.
_WARNING = r"(?m)^(?:warning: .*:\d+:\d+\b.*|.*\d+\)?: warning\b.*)"
_ERROR = r"(?m)^(?=.*\berror: )(?:error: )?(.+?):(\d+):\d+\b.*"
_SPIRV_MAGIC = b"\x03\x02\x23\x07", b"\x07\x23\x02\x03"
_SPIRV_HEADER_BYTES = 20


class Program(Handle):
    source = Source("")  # it is empty unless the program was made from text
    true_names: Mapping[str, str] = MappingProxyType(
        {}
    )  # of the files and folders that its log calls otherwise
    # A program from the build cache has what the driver told of the original.
    cached_log: str | None = None
    cached_declarations: Mapping[str, list[Declaration]] | None = None


def create_program(context: Context, source: Source) -> Program:
    quirks, name = context.quirks, _escaped(source.name)
    head = "" if quirks.source_name else f'{quirks.preamble}#line 1 "{name}"\n'
    data = ffi.new("char[]", (head + source.anchored()).encode(errors="surrogateescape"))
    program = _new(lib.clCreateProgramWithSource, context, 1, [data], ffi.NULL)
    program.source = source
    return program


def load_binaries(context: Context, devices: list[int], binaries: list[bytes]) -> Program:
    data = [ffi.from_buffer("unsigned char[]", binary) for binary in binaries]
    arguments = len(devices), devices, [*map(len, binaries)], data, ffi.NULL
    return shielded(_new, lib.clCreateProgramWithBinary, context, *arguments)


def load_spirv(context: Context, module: bytes) -> Program:
    if module[:4] not in _SPIRV_MAGIC or len(module) % 4 or len(module) <= _SPIRV_HEADER_BYTES:
        raise WebCLException(cl.INVALID_VALUE, "those bytes are no SPIR-V module")
    for device in context.devices:
        is_old = opencl_version(device) < (2, 1)
        if is_old or "SPIR-V" not in text(query(lib.clGetDeviceInfo, device, cl.DEVICE_IL_VERSION)):
            raise WebCLException(cl.INVALID_OPERATION, "the device's driver lacks SPIR-V")
    return shielded(_new, lib.clCreateProgramWithIL, context, module, len(module))


def binaries_of(program: Program) -> list[bytes]:
    lengths = sizes(query(lib.clGetProgramInfo, program, cl.PROGRAM_BINARY_SIZES))
    rooms = [ffi.new("unsigned char[]", length) for length in lengths]
    pointers = ffi.new("unsigned char *[]", rooms)
    call(
        lib.clGetProgramInfo, program, cl.PROGRAM_BINARIES, ffi.sizeof(pointers), pointers, ffi.NULL
    )
    return [bytes(ffi.buffer(room)) for room in rooms]


def build(
    program: Program, devices: list[int], options: str, headers: Mapping[str, Source] | None = None
) -> int:
    """Returns the driver's status. Given `headers`, even none, it only compiles."""
    context, quirks = program.context, program.context.quirks
    if program.source.text:
        options = f"-cl-kernel-arg-info {program.source.folder_option}{options}"
    unchanged = nullcontext((options, dict[str, str]()))
    with without_spaces(options) if quirks.splits_folders else unchanged as (options, names):
        if quirks.source_name:
            names[f"{quirks.source_name}:"] = f"{program.source.name}:"
        # On Windows a compiler may leave the escapes in.
        program.true_names = names | {_escaped(program.source.name): program.source.name}
        arguments: list[object] = [program, len(devices), devices, os.fsencode(options)]
        if headers is not None:
            texts = [create_program(context, source) for source in headers.values()]
            titles = [ffi.new("char[]", os.fsencode(name)) for name in headers]
            arguments += len(texts), texts or ffi.NULL, titles or ffi.NULL
        action = lib.clBuildProgram if headers is None else lib.clCompileProgram
        started = time.perf_counter()
        status: int = shielded(action, *arguments, ffi.NULL, ffi.NULL)
    if context.monitor:
        context.monitor.note_build(time.perf_counter() - started)
    return status


def build_or_load(program: Program, devices: list[int], options: str) -> tuple[int, Program]:
    """Like `build`, but the built program may be another, from the cache."""
    context = program.context
    is_own = program.source.text and not program.is_shared  # another library would get it unbuilt
    if not (context.quirks.needs_cache and is_own and len(context.devices) == 1):
        return build(program, devices, options), program
    built: tuple[int, Program] = import_module(f"{__package__}.cache").build(
        program, devices[0], options
    )
    return built


def link(context: Context, devices: list[int], options: str, inputs: list[Program]) -> Program:
    extra = " -cl-kernel-arg-info" * context.quirks.forgets_linked_arguments
    flags = os.fsencode(f"{options}{extra}".strip())
    arguments = len(devices), devices, flags, len(inputs), inputs, ffi.NULL, ffi.NULL
    try:
        program = shielded(_new, lib.clLinkProgram, context, *arguments)
    except WebCLException as error:
        if error.code not in (cl.LINK_PROGRAM_FAILURE, cl.BUILD_PROGRAM_FAILURE):
            raise
        log = "the driver gives no log; is a function missing, or defined twice?"
    else:
        subject = lib.clGetProgramBuildInfo, program
        if not any(number(query(*subject, device, cl.PROGRAM_BUILD_STATUS)) for device in devices):
            return program
        log = "\n".join(log_of(program, device) for device in devices)
    raise WebCLException(cl.LINK_PROGRAM_FAILURE, f"the programs did not link:\n{log}")


def has_uneven_groups(device: int, options: str) -> bool:
    """Whether a local size need not divide the global size. OpenCL 3.0 made that optional."""
    if not allow_uneven_groups(options) or (version := opencl_version(device)) < (2, 0):
        return False
    return version < (3, 0) or bool(device_number(device, cl.DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT))


def declarations_of(program: Program, name: str) -> list[Declaration]:
    if program.cached_declarations is not None:
        return program.cached_declarations[name]
    kernel = Handle(lib.clCreateKernel, lib.clReleaseKernel, program, program, name.encode())
    return read_declarations(kernel)


def kernel_names(program: Program) -> list[str]:
    try:
        names = text(query(lib.clGetProgramInfo, program, cl.PROGRAM_KERNEL_NAMES))
    except WebCLException as error:
        if error.code != cl.INVALID_PROGRAM_EXECUTABLE:
            raise
        return []  # that is how Intel's runtime says that there are none
    return [name for name in names.split(";") if name]


def log_of(program: Program, device: int) -> str:
    if program.cached_log is not None:
        return program.cached_log
    log = text(query(lib.clGetProgramBuildInfo, program, device, cl.PROGRAM_BUILD_LOG))
    for name, true_name in program.true_names.items():
        log = re.sub(rf"(?<![\w/\\]){re.escape(name)}", true_name.replace("\\", r"\\"), log)
    return log


def warnings_in(log: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_WARNING, log))) if log else []


def with_source_lines(log: str, source: Source) -> str:
    """Puts the line under each error, where the compiler has not."""

    def show(error: re.Match[str]) -> str:
        with suppress(OSError, IndexError):
            whole = source.text if error[1] == source.name else read(error[1])
            line = whole.split("\n")[int(error[2]) - 1].strip()[:200]
            if line not in log[error.end() : error.end() + 400]:
                return f"{error[0]}\n    {line.encode(errors='replace').decode()}"
        return error[0]

    return re.sub(_ERROR, show, log)


def _escaped(name: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", name).replace("\n", " ")


def _new(create: object, context: Context, *arguments: object) -> Program:
    return Program(create, lib.clReleaseProgram, context, context, *arguments)

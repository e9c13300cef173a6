"""Giving a source to the driver's compiler, and reading what that says."""

import os
import re
from contextlib import nullcontext, suppress

from .. import constants as cl
from .._runtime._native import Handle, ffi, lib
from .._runtime.calls import device_number, query, text
from .._runtime.handles import Context
from .._runtime.loader import shielded
from ..errors import WebCLException
from .options import allow_uneven_groups, without_spaces
from .sources import Source, read

# A compiler's warning names a line of the source. A driver's chatter does not.
_WARNING = re.compile(r"^(?:warning: .*:\d+:\d+\b.*|.*\d+\)?: warning\b.*)", re.MULTILINE)
_ERROR = re.compile(r"^(?=.*\berror: )(?:error: )?(.+?):(\d+):\d+\b.*", re.MULTILINE)
_HAS_UNEVEN_GROUPS = 0x1065


class Program(Handle):
    source: Source
    true_names: dict[str, str]  # of the files and folders that its log calls otherwise


def create_program(context: Context, source: Source) -> Program:
    quirks, name = context.quirks, re.sub(r'["\\]', r"\\\g<0>", source.name).replace("\n", " ")
    head = "" if quirks.source_name else f'{quirks.preamble}#line 1 "{name}"\n'
    data = ffi.new("char[]", (head + source.anchored()).encode(errors="surrogateescape"))
    arguments = context, 1, [data], ffi.NULL
    program = Program(lib.clCreateProgramWithSource, lib.clReleaseProgram, context, *arguments)
    program.source = source
    return program


def build(program: Program, devices: list[int], options: str) -> int:
    """Returns the driver's status."""
    quirks = program.context.quirks
    options = f"-cl-kernel-arg-info {program.source.folder_option}{options}"
    unchanged = nullcontext((options, dict[str, str]()))
    with without_spaces(options) if quirks.splits_folders else unchanged as (options, names):
        if quirks.source_name:
            names[f"{quirks.source_name}:"] = f"{program.source.name}:"
        program.true_names = names
        arguments = len(devices), devices, os.fsencode(options), ffi.NULL, ffi.NULL
        status: int = shielded(lib.clBuildProgram, program, *arguments)
    return status


def has_uneven_groups(device: int, options: str) -> bool:
    """Whether a local size need not divide the global size. OpenCL 3.0 made that optional."""
    if not allow_uneven_groups(options):
        return False
    version = text(query(lib.clGetDeviceInfo, device, cl.DEVICE_VERSION)).split()[1]
    return version >= "2" and (version < "3" or bool(device_number(device, _HAS_UNEVEN_GROUPS)))


def kernel_names(program: Program) -> list[str]:
    try:
        names = text(query(lib.clGetProgramInfo, program, cl.PROGRAM_KERNEL_NAMES))
    except WebCLException as error:
        if error.code != cl.INVALID_PROGRAM_EXECUTABLE:
            raise
        return []  # that is how Intel's runtime says that there are none
    return [name for name in names.split(";") if name]


def log_of(program: Program, device: int) -> str:
    log = text(query(lib.clGetProgramBuildInfo, program, device, cl.PROGRAM_BUILD_LOG))
    for name, true_name in program.true_names.items():
        log = re.sub(rf"(?<![\w/\\]){re.escape(name)}", true_name.replace("\\", r"\\"), log)
    return log


def warnings_in(log: str) -> list[str]:
    return list(dict.fromkeys(_WARNING.findall(log)))


def with_source_lines(log: str, source: Source) -> str:
    """Puts the line under each error, where the compiler has not."""

    def show(error: re.Match[str]) -> str:
        with suppress(OSError, IndexError):
            whole = source.text if error[1] == source.name else read(error[1])
            line = whole.split("\n")[int(error[2]) - 1].strip()[:200]
            if line not in log[error.end() : error.end() + 400]:
                return f"{error[0]}\n    {line.encode(errors='replace').decode()}"
        return error[0]

    return _ERROR.sub(show, log)

"""Keeps built programs on disk, for a driver that builds anew in every process.

An entry is a checksum, one line of JSON with what the binary does not tell, and the binary. Any
trouble with it, or with the folder, only costs a build.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from .. import constants as cl
from .._arguments.declarations import Declaration
from .._runtime._native import lib
from .._runtime.calls import query
from ..errors import WebCLException
from . import build as compiler
from .build import Program

MOST_BYTES = 256 << 20

_FORMAT = 1
_SUFFIX = ".build"
_CHECKSUM_BYTES = 32
# Whatever makes a build depend on more than its text and options.
_READS_MORE = re.compile(
    r"(#|%:|\?\?=)(\s|/\*.*?\*/)*(include|import|embed)|__has_(include|embed)|__DATE__|__TIME", re.S
)
_PLAIN_OPTIONS = re.compile(r"""(\s*(-[DI]\s*("[^"]*"|[^\s"])+|-cl-\S+|-w|-Werror)(?!\S))*\s*""")
# A CPU's binary is machine code, and a home folder may serve several machines.
_DEVICE_KEYS = (
    *(cl.DEVICE_NAME, cl.DEVICE_VERSION, cl.DRIVER_VERSION, cl.DEVICE_EXTENSIONS),
    *(cl.DEVICE_NATIVE_VECTOR_WIDTH_CHAR, cl.DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
)


def build(program: Program, device: int, options: str) -> tuple[int, Program]:
    """The status, and either the program itself or one from the cache that stands for it."""
    path = _path_of(program, device, options)
    if path and (cached := _load(path, program, device, options)):
        return 0, cached
    status = compiler.build(program, [device], options)
    if path and not status:
        with suppress(OSError, WebCLException):
            _store(path, program, device)
    return status, program


def _path_of(program: Program, device: int, options: str) -> Path | None:
    source = program.source
    spliced = re.sub(r"(\\|\?\?/)\s*\n", "", f"{source.text} {options}")
    if (
        _READS_MORE.search(spliced)
        or not _PLAIN_OPTIONS.fullmatch(options)
        or not (folder := _folder())
    ):
        return None
    answers = [query(lib.clGetDeviceInfo, device, key) for key in _DEVICE_KEYS]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("CL_CONFIG_"))
    key = ascii((_FORMAT, source.name, source.text, options, answers, settings))
    return folder / (hashlib.sha256(key.encode()).hexdigest() + _SUFFIX)


def _folder() -> Path | None:
    """None unless it is the user's alone, since its files are run."""
    if (chosen := os.environ.get("WEBCLPY_CACHE")) == "0":
        return None
    with suppress(OSError, RuntimeError):
        if not chosen:
            from platformdirs import user_cache_dir

            chosen = user_cache_dir("webclpy", appauthor=False)
        folder = Path(chosen, "builds")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.lstat()
        if not hasattr(os, "getuid") or (
            status.st_uid == os.getuid() and not status.st_mode & 0o077
        ):
            return folder
    return None


def _load(path: Path, program: Program, device: int, options: str) -> Program | None:
    with suppress(OSError, WebCLException):
        entry = path.read_bytes()
        checksum, body = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, body):
            return None
        line, _, binary = body.partition(b"\n")
        cached = compiler.load_binaries(program.context, [device], [binary])
        if compiler.build(cached, [device], options):
            return None
        cached.cached_log, kernels = json.loads(line)
        cached.cached_declarations = {
            name: [Declaration(*row) for row in kernels[name]] for name in kernels
        }
        with suppress(OSError):
            path.touch()  # the least recently used go first
        return cached
    return None


def _store(path: Path, program: Program, device: int) -> None:
    kernels = {
        name: compiler.declarations_of(program, name) for name in compiler.kernel_names(program)
    }
    [binary] = compiler.binaries_of(program)
    body = b"\n".join([json.dumps([compiler.log_of(program, device), kernels]).encode(), binary])
    # One that a crash leaves behind has the suffix too, and so is removed in its turn.
    draft = path.with_name(os.urandom(8).hex() + _SUFFIX)
    try:
        draft.write_bytes(_checksum(path, body) + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _trim(path.parent)


def _checksum(path: Path, body: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + body).digest()


def _trim(folder: Path) -> None:
    entries = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):  # another process may be trimming too
            entries.append(((status := path.stat()).st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        if (total := total + size) > MOST_BYTES:
            path.unlink(missing_ok=True)

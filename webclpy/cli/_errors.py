"""How a command tells of a failure that is not a bug of ours."""

import errno
import importlib
import sys
from types import ModuleType

import webclpy as webcl

EXPECTED = OSError, ValueError, MemoryError, webcl.WebCLException


def is_closed_pipe(error: BaseException) -> bool:
    """Windows calls a write to one invalid, as it does a bad file name."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def report(error: BaseException) -> None:
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        message = getattr(error, "message", None) or str(error) or "out of memory"
    print(f"webclpy: {message}", file=sys.stderr)


def from_cli_extra(module: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ValueError(f"this needs webclpy's `cli` extra: pip install {package}") from None

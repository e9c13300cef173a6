"""Asks the driver's clGet...Info calls, and decodes their answers."""

import struct
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from . import constants as cl
from ._native import ffi
from .errors import WebCLException, call

T = TypeVar("T")


def query(function: Callable[..., int], *subject_and_name: int) -> bytes:
    size = ffi.new("size_t *")
    call(function, *subject_and_name, 0, ffi.NULL, size)
    answer = ffi.new("char[]", size[0])
    if size[0]:
        call(function, *subject_and_name, size[0], answer, ffi.NULL)
    return bytes(ffi.buffer(answer))


def text(answer: bytes) -> str:
    return answer.rstrip(b"\0").decode(errors="replace")


def number(answer: bytes) -> int:
    return int.from_bytes(answer, sys.byteorder)


def signed(answer: bytes) -> int:
    return int.from_bytes(answer, sys.byteorder, signed=True)


def flag(answer: bytes) -> bool:
    return any(answer)


def sizes(answer: bytes) -> list[int]:
    return [size for (size,) in struct.iter_unpack("N", answer)]


def look_up(table: dict[int, T], name: Any, owner: object) -> T:
    """A table's row for an info key."""
    try:
        return table[name]
    except (KeyError, TypeError):
        shown = hex(name) if isinstance(name, int) else repr(name)
        message = f"{shown} is not one of {type(owner).__name__}'s keys for this query"
        raise WebCLException(cl.INVALID_VALUE, message) from None


class Fields(dict[str, Any]):
    """A WebCL dictionary. As in JavaScript, its keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

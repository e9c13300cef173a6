"""Output files that are whole or absent."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .._runtime._native import ffi, lib


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is also an input; choose another name for the output")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():  # a pipe or a device must stay what it is
        with path.open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    with _removed_afterwards(draft):
        try:
            file = draft.open("x+b")  # Pillow reads back a TIFF of several pages
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
        draft.replace(target)


@contextmanager
def _removed_afterwards(draft: Path) -> Iterator[None]:
    """That holds too if a plain `kill` ends the process."""
    name = ffi.new("char[]", os.fsencode(draft))
    try:
        lib.swap_draft(ffi.NULL, name)
        yield
    finally:
        with suppress(OSError):  # it has taken its place, or was never made
            draft.unlink()
        lib.swap_draft(name, ffi.NULL)

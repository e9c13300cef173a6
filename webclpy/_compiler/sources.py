"""A program's text: reading it from a file, and keeping its headers as a build saw them."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .. import constants as cl
from ..errors import WebCLException
from .options import as_text

_INCLUDE = r'(?m)^([ \t]*#[ \t]*include\b)[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)?'
_NUMBERED = r'(#[ \t]*include) "(\d+\.h)"'


class Source(NamedTuple):
    text: str
    path: str = ""  # absolute, if the text came from a file

    @property
    def name(self) -> str:
        return self.path or "<source>"

    @property
    def folder_option(self) -> str:
        """The build option, with a space after it, that searches the file's folder for headers."""
        return as_text(["-I", os.path.dirname(self.path)]) + " " if self.path else ""

    def anchored(self) -> str:
        """The text, with headers beside its file named in full. A driver looks in "." first."""

        def anchor(include: re.Match[str]) -> str:
            path = os.path.join(os.path.dirname(self.path), include[2] or "")
            return (
                f'{include[1]} "{path}"' if os.path.isfile(path) and '"' not in path else include[0]
            )

        text = self.text.removeprefix("\N{BYTE ORDER MARK}")
        return re.sub(_INCLUDE, anchor, text) if self.path else text


def as_source(given: str | os.PathLike[str]) -> Source:
    if isinstance(given, os.PathLike):
        source = Source(read(given), os.path.abspath(given))
    elif isinstance(given, str):
        source = Source(given)
    else:
        raise TypeError(f"a program's source is a str or a Path, not {type(given).__name__}")
    if not source.text or "\0" in source.text:
        message = f"{source.path or 'the source'} is empty, or has a NUL character as UTF-16 does"
        raise WebCLException(cl.INVALID_VALUE, message)
    return source


def read(path: str | os.PathLike[str]) -> str:
    """Bytes that are not UTF-8, as in an old comment, reach the compiler as they are."""
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


class Snapshot:
    """A text and the headers that it includes. File n is `files[n]`, and is included as "n.h"."""

    def __init__(self, text: str, folders: list[str], headers: Mapping[str, Source]) -> None:
        """`headers` were given by name, and come before any file."""
        self.files = [text]
        self.is_complete = True  # whether every header was found
        self._folders, self._headers, self._numbers = folders, headers, dict[object, int]()
        self._homes = [""]  # the folder of each file
        for number, home in enumerate(self._homes):  # the list grows as headers are found
            self.files[number] = self._renumbered(self.files[number], home)

    @contextmanager
    def laid_out(self, files: list[str]) -> Iterator[str]:
        """Writes versions of the headers to a new folder, and gives the text that uses them."""
        if len(files) == 1:
            yield files[0]
            return
        from pathlib import Path
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(prefix="webclpy-") as name:
            folder = Path(name)
            texts = [
                re.sub(_NUMBERED, lambda n: f'{n[1]} "{folder.as_posix()}/{n[2]}"', f)
                for f in files
            ]
            for number, text in enumerate(texts):
                (folder / f"{number}.h").write_bytes(text.encode(errors="surrogateescape"))
            yield texts[0]

    def _renumbered(self, text: str, home: str) -> str:
        def renumber(include: re.Match[str]) -> str:
            name = include[2] or include[3] or ""
            if found := self._headers.get(name) or self._find(name, home if include[2] else ""):
                with suppress(OSError):
                    return f'{include[1]} "{self._number_of(found)}.h"'
            self.is_complete = False
            return include[0]

        return re.sub(_INCLUDE, renumber, text) if "include" in text else text

    def _find(self, name: str, home: str) -> str | None:
        if home and os.path.isfile(beside := os.path.join(home, name)):
            return beside
        paths = (os.path.join(folder, name) for folder in self._folders)
        listed = next(filter(os.path.isfile, paths), None)
        if not os.path.isfile(name):
            return listed
        # Drivers differ on whether the working folder comes first, so a clash is left to them.
        return name if listed is None or os.path.samefile(listed, name) else None

    def _number_of(self, header: Source | str) -> int:
        if (
            key := os.path.realpath(header) if isinstance(header, str) else header
        ) not in self._numbers:
            self.files.append(read(header) if isinstance(header, str) else header.anchored())
            self._homes.append(
                os.path.dirname(header) or os.curdir if isinstance(header, str) else ""
            )
            self._numbers[key] = len(self.files) - 1
        return self._numbers[key]

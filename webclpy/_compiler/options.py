"""Build options, which a driver takes as one text in which only double quotes group words."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from .. import constants as cl
from ..errors import WebCLException

Options = str | Sequence[str | os.PathLike[str]]

_FOLDER = r'(?<!\S)-I\s*(?:"([^"]*)"|(\S+))'


def as_text(options: Options | None) -> str:
    if isinstance(options, (list, tuple)):
        items = [os.fspath(item) for item in options]
        options = " ".join(map(_quoted, items, ["", *items]))
    if not isinstance(options := "" if options is None else options, str):
        raise TypeError(f"build options are a str or a list of str, not {type(options).__name__}")
    if "\0" in options or options.split()[-1:] in (["-D"], ["-I"]):
        raise WebCLException(cl.INVALID_BUILD_OPTIONS, f"the options {options!r} are incomplete")
    return options


def include_folders(options: str) -> list[str]:
    return (
        [quoted or bare for quoted, bare in re.findall(_FOLDER, options)] if "-I" in options else []
    )


def allow_uneven_groups(options: str) -> bool:
    """From OpenCL C 2.0 on, a local size need not divide the global size, if the device agrees."""
    is_recent = re.search(r"(?<!\S)-cl-std=(CL[2-9]|CLC\+\+)", options)
    return bool(is_recent) and "-cl-uniform-work-group-size" not in options.split()


@contextmanager
def without_spaces(options: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The options with another name for each folder that has a space, and the folders by those."""
    folders: dict[str, str] = {}

    def rename(option: re.Match[str]) -> str:
        folder = option[1] or ""
        if " " not in folder or not (os.path.isdir(folder) and os.path.isdir("/proc/self/fd")):
            return option[0]
        cleanup.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        folders[f"/proc/self/fd/{descriptor}/"] = os.path.join(folder, "")
        return f"-I /proc/self/fd/{descriptor}"

    with ExitStack() as cleanup:
        yield re.sub(_FOLDER, rename, options), folders


def _quoted(item: str, previous: str) -> str:
    """One item of a list. A folder or a macro with spaces gets the form that all drivers take."""
    is_value = previous in ("-I", "-D")
    parts = re.fullmatch(rf'({"" if is_value else "-[ID]"})\s*([^"\s][^"]*\s[^"]*)', item)
    is_several = not is_value and re.search(r"\s-([DIW]|cl-|w\b)", item)
    return f'{parts[1]} "{parts[2]}"'.lstrip() if parts and not is_several else item

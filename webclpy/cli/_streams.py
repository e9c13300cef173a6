"""Standard streams that are closed or cannot be written."""

import errno
import io
import sys
from typing import Any, NoReturn


class _Closed(io.BytesIO):
    """Fails only when it is used, since a command may have no need of the stream."""

    def __init__(self, title: str) -> None:
        self._title = title

    def _fail(self, *_: Any) -> NoReturn:
        raise OSError(errno.EBADF, f"{self._title} is closed")

    read = read1 = write = _fail


def replace_closed_streams() -> None:
    """Python has None for a stream that was closed when it started."""
    sys.stdin = sys.stdin or io.TextIOWrapper(_Closed("standard input"))
    sys.stdout = sys.stdout or io.TextIOWrapper(_Closed("standard output"))
    sys.stderr = sys.stderr or io.StringIO()  # else `print` would complain into the output


def drop_unwritable_output() -> None:
    """Keeps the flush at exit from failing again, which would change the status."""
    try:
        sys.stdout.flush()
    except OSError:
        sys.stdout = io.StringIO()

"""WebCL's one exception, and the warning for a doubtful build."""

from typing import Final

from . import constants as cl

OUT_OF_BOUNDS: Final = -100100  # the checker's own, clear of OpenCL's codes and its vendors'

_NAMES = {OUT_OF_BOUNDS: "OUT_OF_BOUNDS"} | {
    code: name
    for name, code in vars(cl).items()
    if isinstance(code, int)
    and code < 0
    and name not in ("BUILD_NONE", "BUILD_ERROR", "BUILD_IN_PROGRESS")
    and "LIST_END" not in name
}


class WebCLException(Exception):
    """A failure: `name` is its constant, such as "INVALID_VALUE", and `code` that one's value.

    `message` says what was wrong. A Python value of the wrong type raises TypeError instead.
    """

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.name = _NAMES.get(code, "WEBCL_IMPLEMENTATION_FAILURE")
        self.message = message

    @property
    def description(self) -> str:
        """node-webcl's name for `message`."""
        return self.message

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


class BuildWarning(UserWarning):
    """A program was built, but its compiler gave warnings. The option `-w` turns them off."""

"""What the objects that can be released have in common."""

import weakref
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, TypeVar

from ._handles import Handle
from ._info import look_up
from .errors import WebCLException

if TYPE_CHECKING:
    from .context import WebCLContext

H = TypeVar("H", bound=Handle)
R = TypeVar("R", bound="Resource[Any]")
InfoTable = dict[int, Callable[[Any], Any]]


class Registry(set["weakref.ref[R]"]):
    """Objects for as long as they live. Unlike a WeakSet, any thread may list it."""

    def enrol(self, member: R) -> None:
        self.add(weakref.ref(member, self.discard))

    def members(self) -> list[R]:
        return [member for reference in list(self) if (member := reference()) is not None]


class Resource(Generic[H]):
    _INVALID: ClassVar[int]  # the error for use after release
    _INFO: ClassVar[InfoTable]

    _retentions = 0
    _handle: H | None
    _context: "WebCLContext"
    # What earlier checks found this object fit for. Release empties it.
    _fits: dict[Hashable, Any]

    def __init__(self, context: "WebCLContext", handle: H) -> None:
        self._context = context
        self._fits = {}
        self._handle = handle
        context._children.enrol(self)

    def getInfo(self, name: int) -> Any:
        """The property that an info key, such as `webcl.MEM_SIZE`, names."""
        self._live()
        return look_up(self._INFO, name, self)(self)

    @property
    def handle(self) -> int:
        """The OpenCL handle, for other libraries. They must retain it to outlive this object."""
        return int(self._live())

    def retain(self) -> None:
        """As in node-webcl, cancels one later `release()`."""
        self._live()
        self._retentions += 1

    def release(self) -> None:
        """Frees the object now rather than when it is collected. Queued work is not affected."""
        if self._retentions:
            self._retentions -= 1
        else:
            self._free()

    def _free(self) -> None:
        self._handle = None
        self._fits = {}

    def __enter__(self: R) -> R:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")

    def __repr__(self) -> str:
        handle = self._handle
        state = "released" if handle is None else f"{self._describe()} at {handle:#x}"
        return f"<{type(self).__name__} {state}>"

    def _describe(self) -> str:
        raise NotImplementedError

    def _live(self) -> H:
        handle = self._handle
        if handle is None:
            raise WebCLException(self._INVALID, f"this {type(self).__name__} has been released")
        return handle

"""What WebCL's objects have in common, and the only way from one of them to its handle."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, TypeVar
from weakref import ref

from .. import constants as cl
from ..errors import WebCLException
from ._native import Command, Handle, Holder
from .calls import ask
from .handles import Context

if TYPE_CHECKING:
    from typing_extensions import Self

H = TypeVar("H", bound=Handle | Command)
T = TypeVar("T")
InfoTable = dict[int, Callable[[Any], Any]]

WITHHELD = "belongs to GL until enqueueAcquireGLObjects"

published: dict[int, ref["Resource[Any]"]] = {}  # the objects whose handles have been given out


class Resource(Holder, Generic[H]):
    """An object that can be released. That only drops its handle, which commands may still hold."""

    _INVALID: ClassVar[int]  # the error for use after release
    _INFO: ClassVar[InfoTable]  # the keys that it answers by itself
    _GET_INFO: ClassVar[object]  # the driver's call for the others

    _retentions = 0
    _handle: H | None

    def __init__(self, context: Any, handle: H) -> None:
        self._context = context
        self._handle = handle
        members = handle.context.members
        members.add(ref(self, members.discard))  # a WeakSet's callback would be Python code

    def getInfo(self, name: int) -> Any:
        """The property that an info key, such as `webcl.MEM_SIZE`, names."""
        handle = self._handle or self._live()
        try:
            answer = self._INFO[name]
        except (KeyError, TypeError):
            return ask(self, self._GET_INFO, handle.id or self.handle, name=name)
        return answer(self)

    @property
    def handle(self) -> int:
        """The OpenCL handle, for other libraries. They must retain it to outlive this object."""
        handle = self._live()
        shared: Handle | None = handle if isinstance(handle, Handle) else None
        while shared:
            shared.is_shared, shared = True, shared.parent
        return self._publish(handle.id)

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

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")

    def __repr__(self) -> str:
        handle = self._handle
        state = "released" if handle is None else f"{self._describe(handle)} at {handle.id:#x}"
        return f"<{type(self).__name__} {state}>"

    def _free(self) -> None:
        self._handle = None

    def _relatives(self) -> list["Resource[Any] | None"]:
        """The objects whose handles another library can ask the driver for, given this one's."""
        return [self._context]

    def _publish(self, id_: int) -> int:
        """Lets `fromHandle` find this object, now that its handle may come back."""
        published[id_] = ref(self, partial(published.pop, id_))
        for relative in self._relatives():
            if relative and relative._handle:
                relative._publish(relative._handle.id)
        return id_

    def _describe(self, handle: H) -> str:
        raise NotImplementedError

    def _live(self) -> H:
        handle = self._handle
        if handle is None:
            raise WebCLException(self._INVALID, f"this {type(self).__name__} has been released")
        return handle


def handle_of(resource: Resource[H]) -> H | None:
    """None once it has been released."""
    return resource._handle


def invalid_code(resource: Resource[Any] | type[Resource[Any]]) -> int:
    return resource._INVALID


def unwrap(operand: object, kind: type[Resource[H]], context: Context) -> H:
    """Checks that a command's operand is a live `kind` of this context, and returns its handle."""
    if type(operand) is not kind:
        message = f"expected a {kind.__name__}, not {type(operand).__name__}"
        raise WebCLException(kind._INVALID, message)
    handle = operand._handle or operand._live()
    if handle.context is not context:
        raise WebCLException(cl.INVALID_CONTEXT, f"{operand} is of another context")
    if handle.is_withheld:  # type: ignore[union-attr]
        raise WebCLException(cl.INVALID_OPERATION, f"{operand} {WITHHELD}")
    return handle


def adopt(kind: str, *arguments: object) -> Any:
    """`fromHandle`. Its module needs every public class, and loads on first use."""
    return import_module("webclpy._foreign").ADOPTERS[kind](*arguments)


def gl_sharing() -> Any:
    """The module webclpy.gl, which loads on first use."""
    try:
        return import_module("webclpy.gl")
    except ImportError as error:
        message = f"GL sharing needs PyOpenGL, from webclpy's `gl` extra, and a GL library: {error}"
        raise WebCLException(cl.INVALID_OPERATION, message) from error


def alive(references: Iterable[ref[T]]) -> list[T]:
    return [member for reference in list(references) if (member := reference()) is not None]


def release_members(members: Iterable[ref[Resource[Any]]]) -> None:
    for member in alive(members):
        member._free()


class Dictionary(dict[str, Any]):
    """A WebCL dictionary. As in JavaScript, its keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

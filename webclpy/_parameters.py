"""A kernel's parameters: each kind checks an argument and turns it into a record.

A record is one argument as hot_calls.c wants it: its size, then its bytes.
"""

import operator
import struct
import sys
from typing import Any, NamedTuple

import numpy as np

from . import _host
from . import constants as cl
from ._handles import Handle
from ._host import Array
from ._probe import TypeProbe
from ._resource import Resource
from ._types import NUMERIC, Numeric
from .buffer import WebCLBuffer
from .errors import WebCLException
from .image import WebCLImage
from .sampler import WebCLSampler

_SIZE, _HANDLE = struct.Struct("q"), struct.Struct("qP")
_OBJECTS = WebCLBuffer, WebCLImage, WebCLSampler
_NUMBERS = int, float, np.integer, np.floating
_IMAGE_TYPES = {"image2d_t": cl.MEM_OBJECT_IMAGE2D, "image3d_t": cl.MEM_OBJECT_IMAGE3D}


class LocalMemory:
    """The argument for a `local` pointer: so many bytes for each work-group."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = operator.index(nbytes)
        if not 0 < self.nbytes < 2**32:
            message = f"local memory takes 1 to 2**32 - 1 bytes, not {nbytes}"
            raise WebCLException(cl.INVALID_ARG_SIZE, message)
        self._record = _SIZE.pack(-self.nbytes)

    def __repr__(self) -> str:
        return f"local({self.nbytes})"


def value_record(data: bytes) -> bytes:
    return _SIZE.pack(len(data)) + data


class HandleRecord(bytes):
    """A record that keeps its handle from being released."""

    handle: Handle


def handle_record(handle: Handle) -> HandleRecord:
    record = HandleRecord(_HANDLE.pack(_HANDLE.size - _SIZE.size, handle))
    record.handle = handle
    return record


class Declaration(NamedTuple):
    """What the driver tells of a parameter. Each field is empty where it does not."""

    name: str = ""
    type_name: str = ""  # without a pointer's star
    address: str = ""
    access: str = ""
    qualifiers: str = ""


class Site(NamedTuple):
    """Where a parameter is."""

    kernel_name: str
    position: int
    context_serial: int
    types: TypeProbe


class Parameter:
    """The base class is for one that the driver does not describe: typed values go unchecked."""

    def __init__(self, declaration: Declaration, site: Site) -> None:
        self.declaration, self.site = declaration, site
        self.numeric = NUMERIC.get(declaration.type_name)
        self.is_const = "const" in declaration.qualifiers or declaration.address == "constant"
        # Parameters with one key accept the same objects. Only a typedef's meaning can vary.
        meaning = (
            declaration.type_name
            if self.numeric
            else f"{declaration.type_name} {site.types.serial}"
        )
        self.key = sys.intern(f"{site.context_serial} {meaning} {declaration[2:]}")

    def record(self, value: Any) -> bytes:
        if not isinstance(value, _OBJECTS):
            return self._value_record(value)
        fits = value._fits  # taken first: a release meanwhile replaces it
        if record := fits.get(self.key):
            return record  # type: ignore[no-any-return]
        if (handle := value._handle) is None:
            raise self.error(f"cannot take {value!r}", value._INVALID)
        self._check_object(value)
        if value._context._serial != self.site.context_serial:
            raise self.error("cannot take an object of another context", cl.INVALID_CONTEXT)
        record = fits[self.key] = handle_record(handle)
        return record

    def record_after_set(self, kept: Any) -> bytes:
        return kept if isinstance(kept, bytes) else self.record(kept)

    def error(self, problem: str, code: int = cl.INVALID_ARG_VALUE) -> WebCLException:
        name, type_name, address, _, qualifiers = self.declaration
        if address in ("global", "constant", "local"):
            type_name = " ".join([address, *["const"] * ("const" in qualifiers), f"{type_name}*"])
        shown = f" ({f'{type_name} {name}'.strip()})" if type_name else ""
        where = f"kernel {self.site.kernel_name!r}, parameter {self.site.position}{shown}"
        return WebCLException(code, f"{where} {problem}")

    def wrong_kind(self, wanted: str, value: object) -> WebCLException:
        shown = repr(value) if isinstance(value, (*_NUMBERS, LocalMemory)) else type(value).__name__
        return self.error(f"needs {wanted}, not {shown}")

    def typed(self, value: object, wanted: str) -> Array:
        """`value` as an array, if it has the buffer protocol."""
        try:
            return _host.as_array(value)
        except TypeError:
            raise self.wrong_kind(wanted, value) from None

    def _check_object(self, value: Resource[Any]) -> None:
        pass

    def _value_record(self, value: Any) -> bytes:
        if isinstance(value, LocalMemory):
            return value._record
        wanted = "a typed value such as numpy.float32(2), since the driver does not tell its type"
        if not (array := self.typed(value, wanted)).nbytes:
            raise self.error("cannot take an empty array", cl.INVALID_ARG_SIZE)
        return value_record(array.tobytes())


class NumberParameter(Parameter):
    """A built-in scalar or vector."""

    numeric: Numeric

    def __init__(self, declaration: Declaration, site: Site) -> None:
        super().__init__(declaration, site)
        code, width, lane = self.numeric
        padding = (self.numeric.lanes - width) * lane.itemsize
        self.size = self.numeric.size
        self._pack = struct.Struct(f"=q{width}{code}{padding}x").pack
        self._wanted = "a number" if width == 1 else f"{width} numbers"

    def _check_object(self, value: Resource[Any]) -> None:
        raise self.wrong_kind(self._wanted, value)

    def _value_record(self, value: Any) -> bytes:
        if isinstance(value, _NUMBERS):
            return self._numbers_record(value)
        if isinstance(value, (tuple, list)):
            lanes = [bool(lane) if type(lane) is np.bool_ else lane for lane in value]
            if not all(isinstance(lane, _NUMBERS) for lane in lanes):
                raise self.wrong_kind(self._wanted, value)
            has_padding = self.numeric.width == 3 and len(lanes) == 4
            return self._numbers_record(*lanes[:3] if has_padding else lanes)
        array = self.typed(value, self._wanted)
        if array.ndim == 0 and array.dtype.kind in "biuf":
            return self._numbers_record(array.item())
        return self._array_record(array, _host.is_raw(value))

    def _numbers_record(self, *lanes: Any) -> bytes:
        try:
            return self._pack(self.size, *lanes)
        except (struct.error, OverflowError, TypeError):
            pass
        if len(lanes) != self.numeric.width:
            raise self.error(f"needs {self._wanted}, not {len(lanes)}", cl.INVALID_ARG_SIZE)
        try:
            if self.numeric.lane.kind != "f" and all(int(lane) == lane for lane in lanes):
                return self._pack(self.size, *map(int, lanes))
        except (struct.error, OverflowError, ValueError):
            pass
        raise self.error(f"cannot hold {', '.join(map(str, lanes))}")

    def _array_record(self, array: Array, is_raw: bool) -> bytes:
        _, width, lane = self.numeric
        dtype = array.dtype
        # JavaScript passes a 64-bit integer as two 32-bit words.
        is_split = lane.kind in "iu" and lane.itemsize == 8 and dtype in (np.int32, np.uint32)
        has_right_type = is_raw or is_split or self.numeric.has_lanes_of(dtype)
        if array.nbytes in (width * lane.itemsize, self.size) and has_right_type:
            data = array.tobytes()
            changes_sign = not is_raw and {dtype.kind, lane.kind} == {"i", "u"}
            if changes_sign and (np.frombuffer(data, f"i{lane.itemsize}") < 0).any():
                raise self.error(f"cannot hold {dtype} {array}")
            return value_record(data.ljust(self.size, b"\0"))
        # As in WebCL, a length that some vector has is a wrong size, and any other a wrong value.
        has_wrong_length = array.size != width and (
            has_right_type or array.size in (2, 3, 4, 8, 16)
        )
        code = cl.INVALID_ARG_SIZE if has_wrong_length and not is_split else cl.INVALID_ARG_VALUE
        raise self.error(f"needs {width} of {lane}, not {array.size} of {dtype}", code)


class NamedTypeParameter(Parameter):
    """A struct or a typedef, of which the driver tells only the name."""

    _WANTED = "a typed value, such as a NumPy scalar, since its type is a typedef or a struct"

    def _check_object(self, value: Resource[Any]) -> None:
        # A typedef of sampler_t is the one such type that has no layout.
        if not isinstance(value, WebCLSampler) or self.site.types.layout(
            self.declaration.type_name
        ):
            raise self.wrong_kind(self._WANTED, value)

    def _value_record(self, value: Any) -> bytes:
        array = self.typed(value, self._WANTED)
        layout = self.site.types.layout(self.declaration.type_name)
        if layout is None:
            raise self.error("has a type that the device cannot measure; give it a plain name")
        if array.nbytes != layout.size:
            problem = f"takes {layout.size} bytes on this device, not {array.nbytes}"
            raise self.error(problem + _padding_advice(array.dtype), cl.INVALID_ARG_SIZE)
        _require_native(self, array.dtype)
        return value_record(array.tobytes())


class BufferParameter(Parameter):
    """A `global` or `constant` pointer."""

    def check_elements(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        type_name = self.declaration.type_name
        if self.numeric:
            if dtype is not self.numeric.lane and not self.numeric.has_lanes_of(dtype):
                raise self.error(f"needs {self.numeric.lane} data, not {dtype}")
            if (
                self.numeric.width == 3
                and not dtype.names
                and (shape[-1:] == (3,) or np.prod(shape) % 4)
            ):
                raise self.error(
                    f"needs shape (n, 4), not {shape}: a {type_name} is stored as four"
                )
        elif type_name != "void" and (layout := self.site.types.layout(type_name)):
            row_size = dtype.itemsize * (shape[-1] if len(shape) > 1 else 1)
            if layout.size not in (dtype.itemsize, row_size):
                problem = (
                    f"has elements of {layout.size} bytes on this device, not {dtype.itemsize}"
                )
                raise self.error(problem + _padding_advice(dtype))
            _require_native(self, dtype)

    def is_aligned(self, address: int) -> bool:
        if address % _host.ALIGNMENT == 0:
            return True
        if self.numeric:
            return address % self.numeric.size == 0
        type_name = self.declaration.type_name
        layout = None if type_name == "void" else self.site.types.layout(type_name)
        return layout is not None and address % layout.alignment == 0

    def require_const(self) -> None:
        if not self.is_const:
            raise self.error("could write to a read-only array: declare it const, or pass a copy")

    def _check_object(self, value: Resource[Any]) -> None:
        if not isinstance(value, WebCLBuffer):
            raise self.wrong_kind("a WebCLBuffer", value)
        if value.dtype is not None and value.shape is not None:
            self.check_elements(value.dtype, value.shape)
        if value._frozen:
            self.require_const()
        storage = value._live().storage
        if storage is not None and not self.is_aligned(_host.address_of(storage)):
            raise self.error(
                "cannot take a MEM_USE_HOST_PTR buffer whose array is not aligned for the type: "
                "make the array with webcl.alignedArray, or drop the flag to have it copied"
            )

    def _value_record(self, value: Any) -> bytes:
        raise self.wrong_kind("a WebCLBuffer (`upload` makes one, and `run` takes arrays)", value)


class LocalParameter(Parameter):
    _WANTED = "webcl.local(nbytes), or one uint32 that holds the byte count"

    def _check_object(self, value: Resource[Any]) -> None:
        raise self.wrong_kind(self._WANTED, value)

    def _value_record(self, value: Any) -> bytes:
        if not isinstance(value, LocalMemory):
            array = self.typed(value, self._WANTED)
            if array.dtype != np.uint32 or array.size > 1:
                raise self.wrong_kind(self._WANTED, value)
            if not array.any():
                raise self.error("needs at least one byte", cl.INVALID_ARG_SIZE)
            return LocalMemory(array.item())._record
        return value._record


class ImageParameter(Parameter):
    def _check_object(self, value: Resource[Any]) -> None:
        if not isinstance(value, WebCLImage):
            raise self.wrong_kind("a WebCLImage", value)
        type_name, access = self.declaration.type_name, self.declaration.access
        is_built_in = type_name.startswith("image") and type_name.endswith("_t")
        if is_built_in and _IMAGE_TYPES.get(type_name) != value._type:
            raise self.error(f"cannot take an image {value._describe()}")
        if value._flags & (cl.MEM_WRITE_ONLY if access == "read_only" else cl.MEM_READ_ONLY):
            raise self.error(f"is {access}, which the image's memFlags forbid")

    def _value_record(self, value: Any) -> bytes:
        raise self.wrong_kind("a WebCLImage", value)


class SamplerParameter(Parameter):
    def _check_object(self, value: Resource[Any]) -> None:
        if not isinstance(value, WebCLSampler):
            raise self.wrong_kind("a WebCLSampler", value)

    def _value_record(self, value: Any) -> bytes:
        raise self.wrong_kind("a WebCLSampler", value)


def parameter_for(declaration: Declaration, site: Site) -> Parameter:
    kind: type[Parameter]
    if not declaration.type_name:
        kind = Parameter
    elif declaration.access != "none":
        kind = ImageParameter
    elif declaration.type_name == "sampler_t":
        kind = SamplerParameter
    elif declaration.address == "private":
        kind = NumberParameter if declaration.type_name in NUMERIC else NamedTypeParameter
    else:
        kind = LocalParameter if declaration.address == "local" else BufferParameter
    return kind(declaration, site)


def _padding_advice(dtype: np.dtype[Any]) -> str:
    return "; make the dtype with align=True" if dtype.names and not dtype.isalignedstruct else ""


def _require_native(parameter: Parameter, dtype: np.dtype[Any]) -> None:
    if not dtype.isnative:
        raise parameter.error(f"needs this machine's byte order, not {dtype}")

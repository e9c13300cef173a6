"""A kernel's parameters. Each kind has the one rule that checks and converts its arguments."""

import itertools
import operator
import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final, NamedTuple, NoReturn, SupportsIndex

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, lib
from .._runtime.handles import Buffer, Image, Sampler
from .._runtime.host import ALIGNMENT, Array, HostData, as_array, is_raw
from .._runtime.resource import WITHHELD, Resource, handle_of, invalid_code
from ..errors import WebCLException
from .declarations import Declaration
from .dtypes import array_misfit, value_misfit
from .types import Aggregate, DeviceType, Numeric

Converted = Handle | bytes | int  # an object, a value's bytes, or a size of local memory
# What a parameter's type stands for: a type without a size is a built-in name. None is unknown.
Meaning = DeviceType | str | None

UNSET = object()  # stands for an argument that `setArg` has not been given

_NUMBERS = int, float, np.integer, np.floating
_NULL_POINTER = bytes(struct.calcsize("P"))

_keys: defaultdict[object, int] = defaultdict(itertools.count(1).__next__)


class LocalMemory:
    """`webcl.local(nbytes)`: the argument for a `local` pointer, in bytes for each work-group."""

    def __init__(self, nbytes: SupportsIndex) -> None:
        self.nbytes = operator.index(nbytes)
        if not 0 < self.nbytes < 2**32:
            message = f"local memory takes 1 to 2**32 - 1 bytes, not {nbytes}"
            raise WebCLException(cl.INVALID_ARG_SIZE, message)

    def __repr__(self) -> str:
        return f"local({self.nbytes})"


class Null:
    """The type of `webcl.NULL`, the argument for a `global` or `constant` pointer to nothing."""

    def __repr__(self) -> str:
        return "NULL"

    def __reduce__(self) -> str:
        return "NULL"


NULL: Final = Null()

Number = SupportsIndex | float | complex
Argument = Resource[Any] | LocalMemory | Null | HostData | Number | Sequence[Number]


class Site(NamedTuple):
    """Where a parameter is."""

    kernel_name: str
    position: int
    context: Handle


class Parameter:
    """What the kinds have in common."""

    wanted: str  # what it takes, for an error's message
    plain_dtype: np.dtype[Any] | None = (
        None  # C takes a value of this and of the right size as it is
    )

    def __init__(self, declaration: Declaration, meaning: Meaning, site: Site) -> None:
        self.declaration, self.meaning = declaration, meaning
        self.site, self.position = site, site.position
        self.is_const = "const" in declaration.qualifiers or declaration.address == "constant"
        self.alignment = ALIGNMENT

    def convert(self, value: Any) -> Converted:
        if value is UNSET:
            raise self.error("has not been set: call setArg", cl.INVALID_KERNEL_ARGS)
        if not isinstance(value, Resource):
            return self._convert_value(value)
        if (handle := handle_of(value)) is None:
            raise self.error(f"cannot take {value!r}", invalid_code(value))
        if not isinstance(handle, (Buffer, Image, Sampler)) or not self._takes_object(handle):
            raise self.wrong_kind(value)
        if handle.context is not self.site.context:
            raise self.error("cannot take an object of another context", cl.INVALID_CONTEXT)
        return handle

    def plain_fit(self) -> dict[str, Any]:
        """The `struct parameter` of csrc/shim.h, which says what C may take without `convert`."""
        key = _keys[type(self), self.meaning, self.is_const, self.declaration.access]
        return {"takes": lib.TAKES_OBJECT, "key": key}

    def host_array(self, value: Any) -> Array | None:
        """For `run`: the checked array that a pointer is to point to, if the argument is one."""
        return None

    def error(self, problem: str, code: int = cl.INVALID_ARG_VALUE) -> WebCLException:
        name, type_name, address, _, qualifiers = self.declaration
        if address in ("global", "constant", "local"):
            type_name = " ".join([address, *["const"] * ("const" in qualifiers), f"{type_name}*"])
        shown = f" ({f'{type_name} {name}'.strip()})" if type_name else ""
        where = f"kernel {self.site.kernel_name!r}, parameter {self.position}{shown}"
        return WebCLException(code, f"{where} {problem}")

    def refuse_withheld(self) -> NoReturn:
        raise self.error(f"was given an object that {WITHHELD}", cl.INVALID_OPERATION)

    def wrong_kind(self, value: object) -> WebCLException:
        is_brief = value is None or isinstance(value, (*_NUMBERS, LocalMemory, Null))
        problem = f"needs {self.wanted}, not {repr(value) if is_brief else type(value).__name__}"
        if value is None and self.declaration.address in ("global", "constant", ""):
            problem += "; a null pointer is webcl.NULL"
        return self.error(problem)

    def _typed(self, value: object) -> Array:
        """`value` as an array, if it has the buffer protocol."""
        try:
            return as_array(value)
        except TypeError:
            raise self.wrong_kind(value) from None

    def _takes_object(self, handle: Handle) -> bool:
        """Whether it is of the right kind. One that is, but does not fit, raises."""
        return False

    def _convert_value(self, value: Any) -> Converted:
        raise self.wrong_kind(value)

    def _misfit(self, problem: str, code: int = cl.INVALID_ARG_VALUE) -> WebCLException:
        if isinstance(self.meaning, Aggregate):
            problem += f"; program.dtype({self.declaration.type_name!r}) gives the right dtype"
        return self.error(problem, code)


class UnknownParameter(Parameter):
    """One whose type the driver does not tell, or the device cannot. Typed values go unchecked."""

    wanted = "a typed value such as numpy.float32(2), since the driver does not tell its type"

    def host_array(self, value: Any) -> Array | None:
        is_array = isinstance(value, (bytes, bytearray, memoryview)) or hasattr(value, "__dlpack__")
        may_point = not (self.declaration.address or isinstance(value, np.generic))
        return as_array(value) if is_array and may_point else None

    def _takes_object(self, handle: Handle) -> bool:
        return not self.declaration.address or isinstance(handle, Sampler)

    def _convert_value(self, value: Any) -> Converted:
        if isinstance(value, (LocalMemory, Null)) and not self.declaration.address:
            return _NULL_POINTER if isinstance(value, Null) else value.nbytes
        if not (array := self._typed(value)).nbytes:
            raise self.error("cannot take an empty array", cl.INVALID_ARG_SIZE)
        return array.tobytes()


class NumberParameter(Parameter):
    """A scalar or a vector."""

    def __init__(self, declaration: Declaration, numeric: Numeric, site: Site) -> None:
        super().__init__(declaration, numeric, site)
        code, width, lane = self.numeric = numeric
        self._pack = struct.Struct(f"={width}{code}{numeric.size - width * lane.itemsize}x").pack
        self.wanted = "a number" if width == 1 else f"{width} numbers"

    def plain_fit(self) -> dict[str, int]:
        _, width, lane = self.numeric
        fit = {"size": self.numeric.size, "width": width, "lane_size": lane.itemsize}
        fit["numpy_type"] = id(lane.type)
        if lane.kind in "iu":
            least, most = np.iinfo(lane).min, min(np.iinfo(lane).max, 2**63 - 1)
            return fit | {"takes": lib.TAKES_INTEGER, "least": least, "most": most}
        return fit | {"takes": lib.TAKES_REAL} if lane.itemsize >= 4 else fit

    def without_surplus(self, array: Array) -> Array:
        """For `setArg`: only the first elements of a longer array of this type's lanes."""
        numeric = self.numeric
        is_longer = array.size > numeric.lanes and array.itemsize == numeric.lane.itemsize
        return (
            array.flat[: numeric.width]
            if is_longer and numeric.has_lanes_of(array.dtype)
            else array
        )

    def _convert_value(self, value: Any) -> bytes:
        if isinstance(value, _NUMBERS):
            return self._pack_numbers(value)
        is_pair = self.numeric.width == 2 and self.numeric.lane.kind == "f"
        if is_pair and isinstance(value, (complex, np.complexfloating)):
            return self._pack_numbers(value.real, value.imag)
        if isinstance(value, (tuple, list)):
            lanes = list(map(_as_number, value))
            if any(lane is None for lane in lanes):
                raise self.wrong_kind(value)
            has_padding = self.numeric.width == 3 and len(lanes) == 4
            return self._pack_numbers(*lanes[:3] if has_padding else lanes)
        if (scalar := _as_number(value)) is not None:
            return self._pack_numbers(scalar)
        return self._pack_array(self._typed(value), is_raw(value))

    def _pack_numbers(self, *lanes: Any) -> bytes:
        try:
            return self._pack(*lanes)
        except (struct.error, OverflowError, TypeError):
            pass
        if len(lanes) != self.numeric.width:
            raise self.error(f"needs {self.wanted}, not {len(lanes)}", cl.INVALID_ARG_SIZE)
        try:
            if self.numeric.lane.kind != "f" and all(int(lane) == lane for lane in lanes):
                return self._pack(*map(int, lanes))
        except (struct.error, OverflowError, ValueError):
            pass
        raise self.error(f"cannot hold {', '.join(map(str, lanes))}")

    def _pack_array(self, array: Array, is_bytes: bool) -> bytes:
        _, width, lane = self.numeric
        dtype = array.dtype
        if array.ndim == 0 and dtype.kind in "biuf":
            return self._pack_numbers(array.item())
        # NumPy's default types say nothing more than the numbers that the array was made of.
        if width > 1 and dtype in (np.float64, np.int64) and dtype != lane and array.size <= 16:
            return self._convert_value(array.ravel().tolist())
        # JavaScript passes a 64-bit integer as two 32-bit words.
        is_split = lane.kind in "iu" and lane.itemsize == 8 and dtype in (np.int32, np.uint32)
        has_right_type = is_bytes or is_split or self.numeric.has_lanes_of(dtype)
        if array.nbytes in (width * lane.itemsize, self.numeric.size) and has_right_type:
            data = array.tobytes()
            changes_sign = not is_bytes and {dtype.kind, lane.kind} == {"i", "u"}
            if changes_sign and (np.frombuffer(data, f"i{lane.itemsize}") < 0).any():
                raise self.error(f"cannot hold {dtype} {array}")
            if width > 1 and not (is_bytes or changes_sign):
                self.plain_dtype = dtype
            return data.ljust(self.numeric.size, b"\0")
        # As in WebCL, a length that some vector has is a wrong size, and any other a wrong value.
        has_wrong_length = array.size != width and (
            has_right_type or array.size in (2, 3, 4, 8, 16)
        )
        code = cl.INVALID_ARG_SIZE if has_wrong_length and not is_split else cl.INVALID_ARG_VALUE
        raise self.error(f"needs {width} of {lane}, not {array.size} of {dtype}", code)


class StructParameter(Parameter):
    """A struct or a union, by value."""

    meaning: Aggregate
    wanted = "a NumPy value, such as numpy.zeros((), program.dtype(name)) with its fields set"

    def plain_fit(self) -> dict[str, int]:
        return {"size": self.meaning.size}

    def _convert_value(self, value: Any) -> bytes:
        array, size = self._typed(value), self.meaning.size
        problem = value_misfit(self.meaning, array.dtype) if array.nbytes else None
        if array.nbytes != size:
            problem = problem or f"takes {size} bytes on this device, not {array.nbytes}"
            raise self._misfit(problem, cl.INVALID_ARG_SIZE)
        if problem:
            raise self._misfit(problem)
        self.plain_dtype = array.dtype
        return array.tobytes()


class BufferParameter(Parameter):
    """A `global` or `constant` pointer."""

    wanted = "a WebCLBuffer, which `upload` makes, or in `run` an array"

    def __init__(self, declaration: Declaration, meaning: Meaning, site: Site) -> None:
        super().__init__(declaration, meaning, site)
        self.element = None if isinstance(meaning, str) else meaning
        if self.element:
            self.alignment = self.element.alignment

    def plain_fit(self) -> dict[str, Any]:
        fit = super().plain_fit() | {"numpy_type": id(np.ndarray), "is_const": self.is_const}
        if isinstance(self.element, Numeric) and self.element.width != 3:
            kind, size = self.element.lane.kind.encode(), self.element.lane.itemsize
            fit |= {"kind": kind, "lane_size": size, "alignment": self.alignment}
        return fit

    def host_array(self, value: Any) -> Array | None:
        if value is NULL or isinstance(value, np.generic):
            return None
        array = self._typed(value)
        if array is value or not is_raw(value):
            self._check_elements(array.dtype, array.shape)
        if not (self.is_const or array.flags.writeable):
            raise self._read_only_error()
        return array

    def _convert_value(self, value: Any) -> bytes:
        if value is not NULL:
            raise self.wrong_kind(value)
        return _NULL_POINTER

    def _takes_object(self, handle: Handle) -> bool:
        if not isinstance(handle, Buffer):
            return False
        if handle.dtype is not None and handle.shape is not None:
            self._check_elements(handle.dtype, handle.shape)
        if handle.is_frozen and not self.is_const:
            raise self._read_only_error()
        if handle.address % self.alignment:
            raise self.error(
                "cannot take a MEM_USE_HOST_PTR buffer whose array is not aligned for the type: "
                "make the array with webcl.alignedArray, or drop the flag to have it copied"
            )
        return True

    def _check_elements(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        if self.element and (problem := array_misfit(self.element, dtype, shape)):
            raise self._misfit(problem)

    def _read_only_error(self) -> WebCLException:
        return self.error("could write to a read-only array: declare it const, or pass a copy")


class LocalParameter(Parameter):
    wanted = "webcl.local(nbytes), or one uint32 that holds the byte count"

    def plain_fit(self) -> dict[str, int]:
        return {"takes": lib.TAKES_NOTHING}

    def _convert_value(self, value: Any) -> int:
        if isinstance(value, LocalMemory):
            return value.nbytes
        array = self._typed(value)
        if array.dtype != np.uint32 or array.size > 1:
            raise self.wrong_kind(value)
        if not array.any():
            raise self.error("needs at least one byte", cl.INVALID_ARG_SIZE)
        return int(array.item())


class ImageParameter(Parameter):
    wanted = "a WebCLImage"

    def _takes_object(self, handle: Handle) -> bool:
        if not isinstance(handle, Image):
            return False
        access = self.declaration.access
        type_name = handle.type_name
        if isinstance(self.meaning, str) and self.meaning.replace("_depth", "") != type_name:
            raise self.error(f"cannot take an {type_name}")
        forbidding = cl.MEM_WRITE_ONLY * ("read" in access) | cl.MEM_READ_ONLY * ("write" in access)
        if handle.flags & forbidding:
            raise self.error(f"is {access}, which the image's memFlags forbid")
        return True


class SamplerParameter(Parameter):
    wanted = "a WebCLSampler"

    def _takes_object(self, handle: Handle) -> bool:
        return isinstance(handle, Sampler)


def new_parameter(declaration: Declaration, meaning: Meaning, site: Site) -> Parameter:
    kind: type[Parameter]
    if declaration.access not in ("none", ""):
        kind = ImageParameter
    elif declaration.address not in ("private", ""):
        kind = LocalParameter if declaration.address == "local" else BufferParameter
    elif isinstance(meaning, Numeric):
        return NumberParameter(declaration, meaning, site)
    elif isinstance(meaning, Aggregate):
        kind = StructParameter
    else:
        kind = SamplerParameter if meaning == "sampler_t" else UnknownParameter
    return kind(declaration, meaning, site)


def _as_number(value: Any) -> Any:
    """A number, or what `__index__` gives. None for anything else, arrays included."""
    if isinstance(value, _NUMBERS):
        return value
    if type(value) is np.bool_:
        return bool(value)
    has_index = hasattr(value, "__index__") and not hasattr(value, "__dlpack__")
    return operator.index(value) if has_index else None

"""A kernel's parameters. Each kind has the one rule that checks and converts its arguments."""

import itertools
import operator
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from .. import constants as cl
from .._runtime._native import Handle, lib
from .._runtime.calls import number, query, text
from .._runtime.handles import Buffer, Image, Sampler
from .._runtime.host import ALIGNMENT, Array, HostData, as_array, is_raw
from .._runtime.resource import Resource, handle_of, invalid_code
from ..errors import WebCLException
from .types import NUMERIC, Numeric, TypeLayout

Converted = Handle | bytes | int  # an object, a value's bytes, or a size of local memory
Measure = Callable[[str], TypeLayout | None]  # gives the layout of a program's own type

UNSET = object()  # stands for an argument that `setArg` has not been given

_NUMBERS = int, float, np.integer, np.floating
_IMAGE_TYPES = {"image2d_t": cl.MEM_OBJECT_IMAGE2D, "image3d_t": cl.MEM_OBJECT_IMAGE3D}
_QUALIFIERS: dict[int, str] = {
    cl.KERNEL_ARG_ADDRESS_GLOBAL: "global",
    cl.KERNEL_ARG_ADDRESS_LOCAL: "local",
    cl.KERNEL_ARG_ADDRESS_CONSTANT: "constant",
    cl.KERNEL_ARG_ADDRESS_PRIVATE: "private",
    cl.KERNEL_ARG_ACCESS_READ_ONLY: "read_only",
    cl.KERNEL_ARG_ACCESS_WRITE_ONLY: "write_only",
    cl.KERNEL_ARG_ACCESS_READ_WRITE: "read_write",
    cl.KERNEL_ARG_ACCESS_NONE: "none",
}
_TYPE_QUALIFIERS = {
    cl.KERNEL_ARG_TYPE_CONST: "const",
    cl.KERNEL_ARG_TYPE_RESTRICT: "restrict",
    cl.KERNEL_ARG_TYPE_VOLATILE: "volatile",
}

_new_key = itertools.count(1).__next__
_built_in_keys: defaultdict[object, int] = defaultdict(_new_key)


class LocalMemory:
    """`webcl.local(nbytes)`: the argument for a `local` pointer, in bytes for each work-group."""

    def __init__(self, nbytes: SupportsIndex) -> None:
        self.nbytes = operator.index(nbytes)
        if not 0 < self.nbytes < 2**32:
            message = f"local memory takes 1 to 2**32 - 1 bytes, not {nbytes}"
            raise WebCLException(cl.INVALID_ARG_SIZE, message)

    def __repr__(self) -> str:
        return f"local({self.nbytes})"


Argument = (
    Resource[Any] | LocalMemory | HostData | SupportsIndex | float | Sequence[SupportsIndex | float]
)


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
    context: Handle
    measure: Measure


class Parameter:
    """The base class is for one that the driver does not describe: typed values go unchecked."""

    wanted = "a typed value such as numpy.float32(2), since the driver does not tell its type"

    def __init__(self, declaration: Declaration, site: Site) -> None:
        self.declaration, self.site, self.position = declaration, site, site.position
        self.numeric = NUMERIC.get(declaration.type_name)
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
        # A built-in type means the same in every program, so their parameters share a verdict.
        key = _built_in_keys[self.declaration[1:]] if self.numeric else _new_key()
        return {"takes": lib.TAKES_OBJECT, "key": key}

    def host_array(self, value: Any) -> Array | None:
        """For `run`: the checked array that a pointer is to point to, if the argument is one."""
        is_array = isinstance(value, (np.ndarray, bytes, bytearray, memoryview))
        return as_array(value) if is_array else None

    def error(self, problem: str, code: int = cl.INVALID_ARG_VALUE) -> WebCLException:
        name, type_name, address, _, qualifiers = self.declaration
        if address in ("global", "constant", "local"):
            type_name = " ".join([address, *["const"] * ("const" in qualifiers), f"{type_name}*"])
        shown = f" ({f'{type_name} {name}'.strip()})" if type_name else ""
        where = f"kernel {self.site.kernel_name!r}, parameter {self.position}{shown}"
        return WebCLException(code, f"{where} {problem}")

    def wrong_kind(self, value: object) -> WebCLException:
        shown = repr(value) if isinstance(value, (*_NUMBERS, LocalMemory)) else type(value).__name__
        return self.error(f"needs {self.wanted}, not {shown}")

    def _typed(self, value: object) -> Array:
        """`value` as an array, if it has the buffer protocol."""
        try:
            return as_array(value)
        except TypeError:
            raise self.wrong_kind(value) from None

    def _takes_object(self, handle: Handle) -> bool:
        """Whether it is of the right kind. One that is, but does not fit, raises."""
        return not self.declaration.type_name

    def _convert_value(self, value: Any) -> Converted:
        if self.declaration.type_name:
            raise self.wrong_kind(value)
        if isinstance(value, LocalMemory):
            return value.nbytes
        if not (array := self._typed(value)).nbytes:
            raise self.error("cannot take an empty array", cl.INVALID_ARG_SIZE)
        return array.tobytes()

    def _require_native(self, dtype: np.dtype[Any]) -> None:
        if not dtype.isnative:
            raise self.error(f"needs this machine's byte order, not {dtype}")


class NumberParameter(Parameter):
    """A built-in scalar or vector."""

    numeric: Numeric

    def __init__(self, declaration: Declaration, site: Site) -> None:
        super().__init__(declaration, site)
        code, width, lane = self.numeric
        padding = (self.numeric.lanes - width) * lane.itemsize
        self._pack = struct.Struct(f"={width}{code}{padding}x").pack
        self.wanted = "a number" if width == 1 else f"{width} numbers"

    def plain_fit(self) -> dict[str, int]:
        _, width, lane = self.numeric
        if width > 1 or lane == np.float16:
            return {"takes": lib.TAKES_NOTHING}
        fit = {"takes": lib.TAKES_REAL, "size": lane.itemsize, "numpy_type": id(lane.type)}
        if lane.kind == "f":
            return fit
        least, most = np.iinfo(lane).min, min(np.iinfo(lane).max, 2**63 - 1)
        return fit | {"takes": lib.TAKES_INTEGER, "least": least, "most": most}

    def without_surplus(self, array: Array) -> Array:
        """For `setArg`: only the first element, if this is a scalar of the array's type."""
        is_longer = self.numeric.width == 1 and array.size > 1
        return array.flat[:1] if is_longer and self.numeric.has_lanes_of(array.dtype) else array

    def _convert_value(self, value: Any) -> bytes:
        if isinstance(value, _NUMBERS):
            return self._pack_numbers(value)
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
        # JavaScript passes a 64-bit integer as two 32-bit words.
        is_split = lane.kind in "iu" and lane.itemsize == 8 and dtype in (np.int32, np.uint32)
        has_right_type = is_bytes or is_split or self.numeric.has_lanes_of(dtype)
        if array.nbytes in (width * lane.itemsize, self.numeric.size) and has_right_type:
            data = array.tobytes()
            changes_sign = not is_bytes and {dtype.kind, lane.kind} == {"i", "u"}
            if changes_sign and (np.frombuffer(data, f"i{lane.itemsize}") < 0).any():
                raise self.error(f"cannot hold {dtype} {array}")
            return data.ljust(self.numeric.size, b"\0")
        # As in WebCL, a length that some vector has is a wrong size, and any other a wrong value.
        has_wrong_length = array.size != width and (
            has_right_type or array.size in (2, 3, 4, 8, 16)
        )
        code = cl.INVALID_ARG_SIZE if has_wrong_length and not is_split else cl.INVALID_ARG_VALUE
        raise self.error(f"needs {width} of {lane}, not {array.size} of {dtype}", code)


class NamedTypeParameter(Parameter):
    """A struct or a typedef, of which the driver tells only the name."""

    wanted = "a typed value, such as a NumPy scalar, since its type is a typedef or a struct"

    def plain_fit(self) -> dict[str, int]:
        return {"takes": lib.TAKES_NOTHING}

    def _takes_object(self, handle: Handle) -> bool:
        # A typedef of sampler_t is the one such type that has no layout.
        return isinstance(handle, Sampler) and not self.site.measure(self.declaration.type_name)

    def _convert_value(self, value: Any) -> bytes:
        array = self._typed(value)
        layout = self.site.measure(self.declaration.type_name)
        if layout is None:
            raise self.error("has a type that the device cannot measure; give it a plain name")
        if array.nbytes != layout.size:
            problem = f"takes {layout.size} bytes on this device, not {array.nbytes}"
            raise self.error(problem + _padding_advice(array.dtype), cl.INVALID_ARG_SIZE)
        self._require_native(array.dtype)
        return array.tobytes()


class BufferParameter(Parameter):
    """A `global` or `constant` pointer."""

    wanted = "a WebCLBuffer, which `upload` makes, or in `run` an array"

    def __init__(self, declaration: Declaration, site: Site) -> None:
        super().__init__(declaration, site)
        if self.numeric:
            self.alignment = self.numeric.size

    def plain_fit(self) -> dict[str, Any]:
        fit = super().plain_fit() | {"numpy_type": id(np.ndarray), "is_const": self.is_const}
        if self.numeric and self.numeric.width != 3:
            kind, size = self.numeric.lane.kind.encode(), self.numeric.lane.itemsize
            fit |= {"kind": kind, "size": size, "alignment": self.alignment}
        return fit

    def host_array(self, value: Any) -> Array | None:
        if isinstance(value, np.generic):
            return None
        array = self._typed(value)
        if array is value or not is_raw(value):
            self._check_elements(array.dtype, array.shape)
        if not (self.is_const or array.flags.writeable):
            raise self._read_only_error()
        return array

    def _takes_object(self, handle: Handle) -> bool:
        if not isinstance(handle, Buffer):
            return False
        if handle.dtype is not None and handle.shape is not None:
            self._check_elements(handle.dtype, handle.shape)
        if handle.is_frozen and not self.is_const:
            raise self._read_only_error()
        if handle.address % self.alignment and handle.address % self._measured_alignment():
            raise self.error(
                "cannot take a MEM_USE_HOST_PTR buffer whose array is not aligned for the type: "
                "make the array with webcl.alignedArray, or drop the flag to have it copied"
            )
        return True

    def _check_elements(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> None:
        numeric, type_name = self.numeric, self.declaration.type_name
        if numeric:
            if not numeric.has_lanes_of(dtype):
                raise self.error(f"needs {numeric.lane} data, not {dtype}")
            is_triples = numeric.width == 3 and not dtype.names
            if is_triples and (shape[-1:] == (3,) or np.prod(shape) % 4):
                problem = f"needs shape (n, 4), not {shape}: a {type_name} is stored as four"
                raise self.error(problem)
        elif type_name != "void" and (layout := self.site.measure(type_name)):
            self.alignment = layout.alignment
            row_size = dtype.itemsize * (shape[-1] if len(shape) > 1 else 1)
            if layout.size not in (dtype.itemsize, row_size):
                problem = f"has {layout.size}-byte elements on this device, not {dtype.itemsize}"
                raise self.error(problem + _padding_advice(dtype))
            self._require_native(dtype)

    def _measured_alignment(self) -> int:
        """Measuring takes a build, so a program's own type is taken to need the most until then."""
        name = self.declaration.type_name
        layout = None if self.numeric or name == "void" else self.site.measure(name)
        return layout.alignment if layout else self.alignment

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
        type_name, access = self.declaration.type_name, self.declaration.access
        is_built_in = type_name.startswith("image") and type_name.endswith("_t")
        if is_built_in and _IMAGE_TYPES.get(type_name) != handle.kind:
            dimensions = 3 if handle.kind == cl.MEM_OBJECT_IMAGE3D else 2
            raise self.error(f"cannot take an image of {dimensions} dimensions")
        if handle.flags & (cl.MEM_WRITE_ONLY if access == "read_only" else cl.MEM_READ_ONLY):
            raise self.error(f"is {access}, which the image's memFlags forbid")
        return True


class SamplerParameter(Parameter):
    wanted = "a WebCLSampler"

    def _takes_object(self, handle: Handle) -> bool:
        return isinstance(handle, Sampler)


def read_parameter(kernel: Handle, kernel_name: str, index: int, measure: Measure) -> Parameter:
    declaration = _read_declaration(kernel, index)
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
    return kind(declaration, Site(kernel_name, index, kernel.context, measure))


def _read_declaration(kernel: Handle, index: int) -> Declaration:
    def ask(name: int) -> bytes:
        try:
            return query(lib.clGetKernelArgInfo, kernel, index, name)
        except WebCLException as error:
            if error.code != cl.KERNEL_ARG_INFO_NOT_AVAILABLE:
                raise
            return b""

    name, spelling = text(ask(cl.KERNEL_ARG_NAME)), text(ask(cl.KERNEL_ARG_TYPE_NAME))
    address = _QUALIFIERS.get(number(ask(cl.KERNEL_ARG_ADDRESS_QUALIFIER)))
    access = _QUALIFIERS.get(number(ask(cl.KERNEL_ARG_ACCESS_QUALIFIER)))
    if not (spelling and address and access):
        return Declaration(name)
    type_name = spelling.removesuffix("*").strip()
    if access != "none" or type_name == "sampler_t":
        address = "private"  # drivers disagree; this is WebCL's answer
    bits = number(ask(cl.KERNEL_ARG_TYPE_QUALIFIER))
    qualifiers = " ".join(word for bit, word in _TYPE_QUALIFIERS.items() if bits & bit)
    return Declaration(name, type_name, address, access, qualifiers or "none")


def _as_number(value: Any) -> Any:
    """A number, or what `__index__` gives. None for anything else, arrays included."""
    if isinstance(value, _NUMBERS):
        return value
    if type(value) is np.bool_:
        return bool(value)
    has_index = hasattr(value, "__index__") and not isinstance(value, np.ndarray)
    return operator.index(value) if has_index else None


def _padding_advice(dtype: np.dtype[Any]) -> str:
    return "; make the dtype with align=True" if dtype.names and not dtype.isalignedstruct else ""

"""What a driver tells of a kernel's parameters."""

from typing import NamedTuple

from .. import constants as cl
from .._runtime._native import Handle, lib
from .._runtime.calls import number, query, text
from ..errors import WebCLException
from .types import NUMERIC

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


class Declaration(NamedTuple):
    """What the driver tells of a parameter. Each field is empty where it does not."""

    name: str = ""
    type_name: str = ""  # without a pointer's star
    address: str = ""
    access: str = ""
    qualifiers: str = ""

    @property
    def has_own_type(self) -> bool:
        """Whether the type is one that the program defines, of which this has only the name."""
        name = self.type_name
        return (
            bool(name) and name not in NUMERIC and not is_sizeless(name) and self.address != "local"
        )


def is_sizeless(type_name: str) -> bool:
    is_image = type_name.startswith(("image1d", "image2d", "image3d")) and type_name.endswith("_t")
    return is_image or type_name in ("void", "sampler_t")


def read_declarations(kernel: Handle) -> list[Declaration]:
    count = number(query(lib.clGetKernelInfo, kernel, cl.KERNEL_NUM_ARGS))
    return [_read_declaration(kernel, index) for index in range(count)]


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

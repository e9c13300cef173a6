"""WebCLKernel."""

import operator
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import _info
from . import constants as cl
from ._handles import KernelHandle
from ._native import ffi, lib
from ._parameters import (
    Declaration,
    HandleRecord,
    LocalMemory,
    NumberParameter,
    Parameter,
    Site,
    parameter_for,
)
from ._resource import InfoTable, Resource
from ._types import BY_ARG_TYPE, NUMERIC, ArgType
from .device import WebCLDevice, device_list
from .errors import WebCLException
from .sampler import WebCLSampler

if TYPE_CHECKING:
    from .program import WebCLProgram

_WORK_GROUP_INFO: dict[int, Callable[[bytes], Any]] = {
    cl.KERNEL_WORK_GROUP_SIZE: _info.number,
    cl.KERNEL_COMPILE_WORK_GROUP_SIZE: _info.sizes,
    cl.KERNEL_LOCAL_MEM_SIZE: _info.number,
    cl.KERNEL_PRIVATE_MEM_SIZE: _info.number,
    cl.KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: _info.number,
}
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


class WebCLKernelArgInfo(_info.Fields):
    """A parameter's declaration. Fields are empty where the driver does not tell."""

    name: str
    typeName: str
    addressQualifier: str
    accessQualifier: str
    typeQualifier: str


class WebCLKernel(Resource[KernelHandle]):
    _INVALID = cl.INVALID_KERNEL
    _INFO: ClassVar[InfoTable] = {
        cl.KERNEL_FUNCTION_NAME: attrgetter("_name"),
        cl.KERNEL_NUM_ARGS: lambda kernel: len(kernel._arguments),
        cl.KERNEL_CONTEXT: attrgetter("_context"),
        cl.KERNEL_PROGRAM: attrgetter("_program"),
    }

    def __init__(self, program: "WebCLProgram", handle: KernelHandle, name: str) -> None:
        self._program, self._name = program, name
        self._devices = program._built_for
        count = _info.number(_info.query(lib.clGetKernelInfo, handle, cl.KERNEL_NUM_ARGS))
        # What setArg was given: records for values; objects as they are, so that release works.
        self._arguments: list[bytes | Resource[Any] | None] = [None] * count
        self._mutex = ffi.gc(lib.new_mutex(), lib.free_mutex)
        if not self._mutex:
            raise MemoryError
        super().__init__(program._context, handle)

    def setArg(self, index: int, value: Any, type: int | None = None) -> None:
        """Sets an argument for `enqueueNDRangeKernel`, converted to its parameter's type."""
        if self._handle is None and isinstance(value, WebCLSampler):
            value._live()  # if both are released, the Khronos suite wants to hear of the sampler
        parameter = self._parameter(index)
        record = parameter.record(value if type is None else _typed(parameter, value, type))
        self._arguments[index] = value if isinstance(record, HandleRecord) else record

    def getArgInfo(self, index: int) -> WebCLKernelArgInfo:
        """A parameter's name, type and qualifiers."""
        keys = "name", "typeName", "addressQualifier", "accessQualifier", "typeQualifier"
        return WebCLKernelArgInfo(zip(keys, self._parameter(index).declaration, strict=True))

    def getWorkGroupInfo(self, device: WebCLDevice | None, name: int) -> Any:
        """`device` may be None in a context that has only one."""
        handle, devices = self._live(), self._context._devices
        [device] = device_list(
            [devices[0] if device is None and len(devices) == 1 else device], devices
        )
        decode = _info.look_up(_WORK_GROUP_INFO, name, self)
        return decode(_info.query(lib.clGetKernelWorkGroupInfo, handle, device.handle, name))

    def _free(self) -> None:
        super()._free()
        self._arguments = [None] * len(self._arguments)

    def _describe(self) -> str:
        return repr(self._name)

    def _parameter(self, index: int) -> Parameter:
        self._live()
        if not 0 <= operator.index(index) < len(self._arguments):
            message = (
                f"kernel {self._name!r} has {len(self._arguments)} parameters, so none at {index}"
            )
            raise WebCLException(cl.INVALID_ARG_INDEX, message)
        return self._parameters[index]

    @cached_property
    def _parameters(self) -> list[Parameter]:
        serial, types = self._context._serial, self._program._types
        return [
            parameter_for(self._declaration(index), Site(self._name, index, serial, types))
            for index in range(len(self._arguments))
        ]

    def _declaration(self, index: int) -> Declaration:
        def ask(key: int) -> bytes:
            try:
                return _info.query(lib.clGetKernelArgInfo, self._live(), index, key)
            except WebCLException as error:
                if error.code != cl.KERNEL_ARG_INFO_NOT_AVAILABLE:
                    raise
                return b""

        name, spelling = map(_info.text, map(ask, (cl.KERNEL_ARG_NAME, cl.KERNEL_ARG_TYPE_NAME)))
        address = _QUALIFIERS.get(_info.number(ask(cl.KERNEL_ARG_ADDRESS_QUALIFIER)))
        access = _QUALIFIERS.get(_info.number(ask(cl.KERNEL_ARG_ACCESS_QUALIFIER)))
        if not (spelling and address and access):
            return Declaration(name)
        type_name = spelling.removesuffix("*").strip()
        if access != "none" or type_name == "sampler_t":
            address = "private"  # drivers disagree; this is WebCL's answer
        bits = _info.number(ask(cl.KERNEL_ARG_TYPE_QUALIFIER))
        qualifiers = " ".join(word for bit, word in _TYPE_QUALIFIERS.items() if bits & bit)
        return Declaration(name, type_name, address, access, qualifiers or "none")


def _typed(parameter: Parameter, value: Any, arg_type: int) -> object:
    """The typed value that webcl-nodep's `value, type` pair stands for."""
    if arg_type == ArgType.LOCAL_MEMORY_SIZE:
        return LocalMemory(value)
    if arg_type not in BY_ARG_TYPE:
        raise parameter.error(f"was given {arg_type!r}, which is not in webcl.type")
    type_name = BY_ARG_TYPE[arg_type]
    stated = NumberParameter(Declaration(parameter.declaration.name, type_name), parameter.site)
    numeric = NUMERIC[type_name]
    return np.frombuffer(stated.record(value), numeric.lane, numeric.lanes, offset=8)

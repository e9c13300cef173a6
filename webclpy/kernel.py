"""WebCLKernel."""

import operator
from operator import attrgetter
from typing import Any, ClassVar, SupportsIndex

import numpy as np

from . import constants as cl
from ._arguments.declarations import Declaration
from ._arguments.parameters import UNSET, Argument, LocalMemory, NumberParameter, Parameter
from ._arguments.signature import Kernel, Sizes, as_axes
from ._arguments.types import BY_ARG_TYPE, NUMERIC, ArgType
from ._runtime import calls
from ._runtime._native import Handle, ffi, lib
from ._runtime.resource import Dictionary, InfoTable, Resource
from .device import WebCLDevice, device_list
from .errors import WebCLException
from .sampler import WebCLSampler

_SUB_GROUP_KEYS = {  # and whether each takes an input
    cl.KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: True,
    cl.KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: True,
    cl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: True,
    cl.KERNEL_MAX_NUM_SUB_GROUPS: False,
    cl.KERNEL_COMPILE_NUM_SUB_GROUPS: False,
}


class WebCLKernelArgInfo(Dictionary):
    """A parameter's declaration. Fields are empty where the driver does not tell."""

    name: str
    typeName: str
    addressQualifier: str
    accessQualifier: str
    typeQualifier: str


class WebCLKernel(Resource[Kernel]):
    """A function of a built program, from `program.createKernel(name)`.

    Run it with `queue.run` or `queue.launch`, which take its arguments; or, as in WebCL, with
    `setArg` and `queue.enqueueNDRangeKernel`.
    """

    _INVALID = cl.INVALID_KERNEL
    _GET_INFO = lib.clGetKernelInfo
    _INFO: ClassVar[InfoTable] = {
        cl.KERNEL_FUNCTION_NAME: attrgetter("_handle.name"),
        cl.KERNEL_NUM_ARGS: attrgetter("_count"),
        cl.KERNEL_CONTEXT: attrgetter("_context"),
        cl.KERNEL_PROGRAM: attrgetter("_program"),
    }

    def __init__(
        self, context: object, handle: Kernel, program: object, devices: list[WebCLDevice]
    ) -> None:
        self._program, self._devices, self._count = program, devices, len(handle.parameters)
        super().__init__(context, handle)

    def setArg(self, index: SupportsIndex, value: Argument, type: int | None = None) -> None:
        """Sets an argument for `enqueueNDRangeKernel`, converted to its parameter's type.

        It takes what `queue.launch` takes, and a misfit raises INVALID_ARG_VALUE or
        INVALID_ARG_SIZE. As in node-webcl, surplus elements of an array of the right type are left
        out. `type` is webcl-nodep's, such as `webcl.type.UINT`, and is never needed.
        """
        if self._handle is None and isinstance(value, WebCLSampler):
            value.getInfo(cl.SAMPLER_CONTEXT)  # if both are released, WebCL names the sampler
        kernel = self._live()
        parameter = self._parameter(kernel, index)
        if type is not None:
            value = _typed(parameter, value, type)
        elif isinstance(value, np.ndarray) and isinstance(parameter, NumberParameter):
            value = parameter.without_surplus(value)
        converted = parameter.convert(value)
        # An object is kept as it is, so that a launch notices its release.
        kernel.settings[index] = value if isinstance(converted, Handle) else converted

    def getArgInfo(self, index: SupportsIndex) -> WebCLKernelArgInfo:
        """A parameter's name, type and qualifiers."""
        declaration = self._parameter(self._live(), index).declaration
        keys = "name", "typeName", "addressQualifier", "accessQualifier", "typeQualifier"
        return WebCLKernelArgInfo(zip(keys, declaration, strict=True))

    def getWorkGroupInfo(self, device: WebCLDevice | None, name: int) -> Any:
        """What a KERNEL_ key names on a device, which may be None in a context of only one."""
        subject = self._live(), self._chosen(device).handle
        return calls.ask(self, lib.clGetKernelWorkGroupInfo, *subject, name=name)

    def getSubGroupInfo(
        self, device: WebCLDevice | None, name: int, input: Sizes | None = None
    ) -> Any:
        """What a sub-group key names. Raises INVALID_OPERATION on a device without sub-groups.

        The two _FOR_NDRANGE keys take a local size. KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT takes a
        count, and gives three sizes.
        """
        kernel, device = self._live(), self._chosen(device)
        given = () if input is None else as_axes(input)
        takes_input = calls.look_up(_SUB_GROUP_KEYS, name, self)
        is_count = name == cl.KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT
        if (
            bool(given) != takes_input
            or len(given) > (1 if is_count else 3)
            or not all(0 < n < 2**32 for n in given)
        ):
            raise WebCLException(cl.INVALID_VALUE, f"that key cannot take the input {input!r}")
        if calls.opencl_version(device.handle) < (2, 1) or not device.getInfo(
            cl.DEVICE_MAX_NUM_SUB_GROUPS
        ):
            raise WebCLException(cl.INVALID_OPERATION, f"{device} lacks sub-groups")
        asked, answer = ffi.new("size_t[]", given), ffi.new("size_t[]", 3 if is_count else 1)
        arguments = (
            ffi.sizeof(asked),
            asked if given else ffi.NULL,
            ffi.sizeof(answer),
            answer,
            ffi.NULL,
        )
        calls.call(lib.clGetKernelSubGroupInfo, kernel, device.handle, name, *arguments)
        return list(answer) if is_count else answer[0]

    def _chosen(self, device: WebCLDevice | None) -> WebCLDevice:
        devices = self._devices
        return device_list(
            [devices[0] if device is None and len(devices) == 1 else device], devices
        )[0]

    def _free(self) -> None:
        if kernel := self._handle:  # commands may hold it for a while yet
            kernel.settings[:] = [UNSET] * self._count
        super()._free()

    def _describe(self, handle: Kernel) -> str:
        return repr(handle.name)

    def _parameter(self, kernel: Kernel, index: SupportsIndex) -> Parameter:
        if not 0 <= operator.index(index) < self._count:
            message = f"{kernel} has {self._count} parameters, so none at {index}"
            raise WebCLException(cl.INVALID_ARG_INDEX, message)
        return kernel.parameters[index]


def _typed(parameter: Parameter, value: Any, arg_type: int) -> Argument:
    """The typed value that webcl-nodep's `value, type` pair stands for."""
    if not isinstance(arg_type, int) or arg_type not in (*BY_ARG_TYPE, ArgType.LOCAL_MEMORY_SIZE):
        raise parameter.error(f"was given {arg_type!r}, which is not in webcl.type")
    if arg_type == ArgType.LOCAL_MEMORY_SIZE:
        return LocalMemory(value)
    declaration = Declaration(parameter.declaration.name, BY_ARG_TYPE[arg_type])
    stated = NumberParameter(declaration, NUMERIC[declaration.type_name], parameter.site)
    data: Any = stated.convert(value)
    return np.frombuffer(data, stated.numeric.lane)

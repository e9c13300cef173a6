"""The info keys that go straight to the driver, and how each one's answer is decoded."""

import struct
from collections.abc import Callable
from typing import Any

from .. import constants as cl
from ..errors import WebCLException
from ._native import lib
from .calls import flag, look_up, number, query, signed, sizes, text

Decoder = Callable[[bytes], Any]

# The last is for a key that only a queue on the device has.
_REFUSALS = cl.INVALID_VALUE, cl.INVALID_OPERATION, cl.INVALID_COMMAND_QUEUE


def _version(answer: bytes) -> tuple[int, int, int]:
    packed = number(answer)
    return packed >> 22, packed >> 12 & 1023, packed & 4095


def _named_versions(answer: bytes) -> list[tuple[str, tuple[int, int, int]]]:
    pairs = struct.iter_unpack("4s64s", answer)
    return [(text(name.partition(b"\0")[0]), _version(version)) for version, name in pairs]


def _list_of(code: str) -> Decoder:
    return lambda answer: [item for (item,) in struct.iter_unpack(code, answer)]


def _keys(prefix: str, decode: Decoder, names: str) -> dict[int, Decoder]:
    return {getattr(cl, f"{prefix}_{name}"): decode for name in names.split()}


_DEVICE = {
    # Most are numbers: those of OpenCL itself, and all of these vendors'.
    **dict.fromkeys(range(cl.DEVICE_TYPE, cl.DEVICE_LATEST_CONFORMANCE_VERSION_PASSED), number),
    **{
        key: number
        for name, key in vars(cl).items()
        if name.startswith("DEVICE_")
        and name.endswith(("NV", "AMD", "INTEL", "ARM", "QCOM"))
        and key > cl.DEVICE_TYPE
    },
    cl.DEVICE_NODE_MASK_KHR: number,
    cl.DRIVER_VERSION: text,
    cl.DRIVER_UUID_KHR: bytes,
    **_keys("DEVICE", bytes, "UUID_KHR LUID_KHR TOPOLOGY_AMD"),
    **_keys(
        "DEVICE",
        text,
        """NAME VENDOR EXTENSIONS PROFILE VERSION OPENCL_C_VERSION BUILT_IN_KERNELS IL_VERSION
        LATEST_CONFORMANCE_VERSION_PASSED SPIR_VERSIONS BOARD_NAME_AMD""",
    ),
    **_keys(
        "DEVICE",
        flag,
        """AVAILABLE COMPILER_AVAILABLE LINKER_AVAILABLE IMAGE_SUPPORT ERROR_CORRECTION_SUPPORT
        HOST_UNIFIED_MEMORY ENDIAN_LITTLE PREFERRED_INTEROP_USER_SYNC PIPE_SUPPORT LUID_VALID_KHR
        SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS NON_UNIFORM_WORK_GROUP_SUPPORT
        WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT GENERIC_ADDRESS_SPACE_SUPPORT
        GPU_OVERLAP_NV KERNEL_EXEC_TIMEOUT_NV INTEGRATED_MEMORY_NV THREAD_TRACE_SUPPORTED_AMD""",
    ),
    **_keys("DEVICE", sizes, "MAX_WORK_ITEM_SIZES SUB_GROUP_SIZES_INTEL GLOBAL_FREE_MEMORY_AMD"),
    **_keys("DEVICE", _list_of("n"), "PARTITION_PROPERTIES PARTITION_TYPE"),
    cl.DEVICE_PCI_BUS_INFO_KHR: _list_of("I"),
    cl.DEVICE_NUMERIC_VERSION: _version,
    **_keys(
        "DEVICE",
        _named_versions,
        """EXTENSIONS_WITH_VERSION ILS_WITH_VERSION BUILT_IN_KERNELS_WITH_VERSION
        OPENCL_C_ALL_VERSIONS OPENCL_C_FEATURES""",
    ),
}
_PLATFORM = {
    **_keys("PLATFORM", text, "PROFILE VERSION NAME VENDOR EXTENSIONS ICD_SUFFIX_KHR"),
    cl.PLATFORM_HOST_TIMER_RESOLUTION: number,
    cl.PLATFORM_NUMERIC_VERSION: _version,
    cl.PLATFORM_EXTENSIONS_WITH_VERSION: _named_versions,
}
_PROGRAM = {
    **_keys("PROGRAM", number, "REFERENCE_COUNT NUM_KERNELS"),
    **_keys("PROGRAM", flag, "SCOPE_GLOBAL_CTORS_PRESENT SCOPE_GLOBAL_DTORS_PRESENT"),
    cl.PROGRAM_KERNEL_NAMES: text,
    cl.PROGRAM_BINARY_SIZES: sizes,
    cl.PROGRAM_IL: bytes,
}
_WORK_GROUP = {
    **_keys(
        "KERNEL",
        number,
        """WORK_GROUP_SIZE LOCAL_MEM_SIZE PRIVATE_MEM_SIZE PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        SPILL_MEM_SIZE_INTEL""",
    ),
    **_keys("KERNEL", sizes, "COMPILE_WORK_GROUP_SIZE GLOBAL_WORK_SIZE"),
}
_KEYS: dict[object, dict[int, Decoder]] = {
    lib.clGetPlatformInfo: _PLATFORM,
    lib.clGetDeviceInfo: _DEVICE,
    lib.clGetContextInfo: {
        cl.CONTEXT_REFERENCE_COUNT: number,
        cl.CONTEXT_PROPERTIES: _list_of("n"),
    },
    lib.clGetCommandQueueInfo: {
        **_keys("QUEUE", number, "REFERENCE_COUNT SIZE DEVICE_DEFAULT"),
        cl.QUEUE_PROPERTIES_ARRAY: _list_of("Q"),
    },
    lib.clGetMemObjectInfo: {
        cl.MEM_REFERENCE_COUNT: number,
        cl.MEM_USES_SVM_POINTER: flag,
        cl.MEM_PROPERTIES: _list_of("Q"),
    },
    lib.clGetSamplerInfo: {
        cl.SAMPLER_REFERENCE_COUNT: number,
        cl.SAMPLER_PROPERTIES: _list_of("Q"),
    },
    lib.clGetProgramInfo: _PROGRAM,
    lib.clGetProgramBuildInfo: {
        **_keys("PROGRAM", number, "BINARY_TYPE BUILD_GLOBAL_VARIABLE_TOTAL_SIZE"),
        cl.PROGRAM_BUILD_STATUS: signed,
    },
    lib.clGetKernelInfo: {cl.KERNEL_REFERENCE_COUNT: number, cl.KERNEL_ATTRIBUTES: text},
    lib.clGetKernelWorkGroupInfo: _WORK_GROUP,
    lib.clGetEventInfo: {cl.EVENT_REFERENCE_COUNT: number},
}


def ask(owner: object, function: Any, *subject: object, name: int) -> Any:
    decode = look_up(_KEYS[function], name, owner)
    try:
        return decode(query(function, *subject, name))
    except WebCLException as error:
        is_lacking = error.code in _REFUSALS and not lib.driver_status()
        if not is_lacking:
            raise
    known_as = next((key for key, value in vars(cl).items() if value == name), hex(name))
    raise WebCLException(
        cl.INVALID_VALUE, f"the driver has no {known_as} for this {type(owner).__name__}"
    )

"""WebCLDevice."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import constants as cl
from ._runtime import calls
from ._runtime._native import lib
from .errors import WebCLException

_EXTENSIONS = {"KHR_fp64": "cl_khr_fp64", "KHR_fp16": "cl_khr_fp16"}

# These read 0 until their extension is enabled.
_GATED_KEYS: dict[int, str] = {
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE: "KHR_fp64",
    cl.DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: "KHR_fp64",
    cl.DEVICE_PREFERRED_VECTOR_WIDTH_HALF: "KHR_fp16",
    cl.DEVICE_NATIVE_VECTOR_WIDTH_HALF: "KHR_fp16",
}


def _keys(decode: Callable[[bytes], Any], names: str) -> dict[int, Callable[[bytes], Any]]:
    return {getattr(cl, f"DEVICE_{name}"): decode for name in names.split()}


_INFO = {
    cl.DRIVER_VERSION: calls.text,
    **_keys(calls.text, "NAME VENDOR EXTENSIONS PROFILE VERSION OPENCL_C_VERSION BUILT_IN_KERNELS"),
    **_keys(calls.sizes, "MAX_WORK_ITEM_SIZES"),
    **_keys(
        calls.flag,
        """AVAILABLE COMPILER_AVAILABLE LINKER_AVAILABLE IMAGE_SUPPORT ERROR_CORRECTION_SUPPORT
        HOST_UNIFIED_MEMORY ENDIAN_LITTLE PREFERRED_INTEROP_USER_SYNC
        GPU_OVERLAP_NV KERNEL_EXEC_TIMEOUT_NV INTEGRATED_MEMORY_NV""",
    ),
    **_keys(
        calls.number,
        """TYPE VENDOR_ID MAX_COMPUTE_UNITS MAX_CLOCK_FREQUENCY ADDRESS_BITS
        MAX_WORK_ITEM_DIMENSIONS MAX_WORK_GROUP_SIZE MAX_PARAMETER_SIZE PARTITION_MAX_SUB_DEVICES
        MAX_READ_IMAGE_ARGS MAX_WRITE_IMAGE_ARGS MAX_SAMPLERS MAX_CONSTANT_ARGS
        IMAGE2D_MAX_WIDTH IMAGE2D_MAX_HEIGHT IMAGE3D_MAX_WIDTH IMAGE3D_MAX_HEIGHT IMAGE3D_MAX_DEPTH
        IMAGE_MAX_BUFFER_SIZE IMAGE_MAX_ARRAY_SIZE MEM_BASE_ADDR_ALIGN MIN_DATA_TYPE_ALIGN_SIZE
        MAX_MEM_ALLOC_SIZE MAX_CONSTANT_BUFFER_SIZE LOCAL_MEM_TYPE LOCAL_MEM_SIZE PRINTF_BUFFER_SIZE
        GLOBAL_MEM_SIZE GLOBAL_MEM_CACHE_TYPE GLOBAL_MEM_CACHE_SIZE GLOBAL_MEM_CACHELINE_SIZE
        SINGLE_FP_CONFIG DOUBLE_FP_CONFIG HALF_FP_CONFIG EXECUTION_CAPABILITIES QUEUE_PROPERTIES
        PROFILING_TIMER_RESOLUTION REGISTERS_PER_BLOCK_NV WARP_SIZE_NV
        COMPUTE_CAPABILITY_MAJOR_NV COMPUTE_CAPABILITY_MINOR_NV""",
    ),
    **{key: calls.number for name, key in vars(cl).items() if "_VECTOR_WIDTH_" in name},
}


class WebCLDevice:
    """A GPU, a CPU or another processor, from `platform.getDevices()` or `queue.device`."""

    def __init__(self, platform: object, handle: int) -> None:
        self.handle = handle
        self._enabled_extensions: set[str] = set()
        self._answers: dict[int, Any] = {cl.DEVICE_PLATFORM: platform}

    def getInfo(self, name: int) -> Any:
        """The property that an info key, such as `webcl.DEVICE_NAME`, names."""
        try:
            return self._answers[name]
        except (KeyError, TypeError):
            pass
        decode = calls.look_up(_INFO, name, self)
        if (gate := _GATED_KEYS.get(name)) and gate not in self._enabled_extensions:
            return 0
        if name == cl.DEVICE_HALF_FP_CONFIG and "KHR_fp16" not in self.getSupportedExtensions():
            return 0
        answer = decode(calls.query(lib.clGetDeviceInfo, self.handle, name))
        if name == cl.DEVICE_TYPE:
            answer &= ~cl.DEVICE_TYPE_DEFAULT  # programs compare the type with ==
        if name not in (cl.DEVICE_AVAILABLE, cl.DEVICE_MAX_WORK_ITEM_SIZES):  # changes; a list
            self._answers[name] = answer
        return answer

    def getSupportedExtensions(self) -> list[str]:
        """WebCL's extensions. DEVICE_EXTENSIONS lists OpenCL's."""
        offered = self.getInfo(cl.DEVICE_EXTENSIONS).split()
        return [name for name, opencl_name in _EXTENSIONS.items() if opencl_name in offered]

    def enableExtension(self, extensionName: str) -> bool:
        """Enables "KHR_fp64" or "KHR_fp16", or returns False if the device lacks it."""
        if is_supported := extensionName in self.getSupportedExtensions():
            self._enabled_extensions.add(extensionName)
        return is_supported

    def __reduce__(self) -> NoReturn:
        raise TypeError("a WebCLDevice cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"<WebCLDevice {self.getInfo(cl.DEVICE_NAME)!r}>"


def common_extensions(devices: Sequence[WebCLDevice]) -> list[str]:
    offers = [device.getSupportedExtensions() for device in devices]
    return [name for name in _EXTENSIONS if offers and all(name in offer for offer in offers)]


def enable_everywhere(devices: Sequence[WebCLDevice], name: str) -> bool:
    return name in common_extensions(devices) and all(d.enableExtension(name) for d in devices)


def device_list(devices: object, allowed: list[WebCLDevice] | None = None) -> list[WebCLDevice]:
    """Checks one device, or a list of them."""
    chosen: list[Any] = list(devices) if isinstance(devices, list | tuple) else [devices]
    if not chosen:
        raise WebCLException(cl.INVALID_VALUE, "the list of devices is empty")
    for device in chosen:
        if not isinstance(device, WebCLDevice):
            raise WebCLException(cl.INVALID_DEVICE, f"expected a WebCLDevice, not {device!r}")
        if allowed is not None and device not in allowed:
            raise WebCLException(cl.INVALID_DEVICE, f"{device} is not in this context")
    return list(dict.fromkeys(chosen))

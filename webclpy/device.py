"""WebCLDevice."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from . import _extensions, _info
from . import constants as cl
from ._native import lib
from ._quirks import Quirks, quirks_of
from .errors import WebCLException

if TYPE_CHECKING:
    from .platform import WebCLPlatform


def _keys(decode: Callable[[bytes], Any], names: str) -> dict[int, Callable[[bytes], Any]]:
    return {getattr(cl, f"DEVICE_{name}"): decode for name in names.split()}


_INFO = {
    cl.DRIVER_VERSION: _info.text,
    **_keys(_info.text, "NAME VENDOR EXTENSIONS PROFILE VERSION OPENCL_C_VERSION BUILT_IN_KERNELS"),
    **_keys(_info.sizes, "MAX_WORK_ITEM_SIZES"),
    **_keys(
        _info.flag,
        """AVAILABLE COMPILER_AVAILABLE LINKER_AVAILABLE IMAGE_SUPPORT ERROR_CORRECTION_SUPPORT
        HOST_UNIFIED_MEMORY ENDIAN_LITTLE PREFERRED_INTEROP_USER_SYNC
        GPU_OVERLAP_NV KERNEL_EXEC_TIMEOUT_NV INTEGRATED_MEMORY_NV""",
    ),
    **_keys(
        _info.number,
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
    **{key: _info.number for name, key in vars(cl).items() if "_VECTOR_WIDTH_" in name},
}


class WebCLDevice:
    def __init__(self, platform: "WebCLPlatform", handle: int) -> None:
        self.handle = handle
        self._platform = platform
        self._enabled_extensions: set[str] = set()
        self._answers: dict[int, Any] = {cl.DEVICE_PLATFORM: platform}

    def getInfo(self, name: int) -> Any:
        """The property that an info key, such as `webcl.DEVICE_NAME`, names."""
        try:
            return self._answers[name]
        except (KeyError, TypeError):
            pass
        decode = _info.look_up(_INFO, name, self)
        if (gate := _extensions.GATED_KEYS.get(name)) and gate not in self._enabled_extensions:
            return 0
        if name == cl.DEVICE_HALF_FP_CONFIG and "KHR_fp16" not in self.getSupportedExtensions():
            return 0
        answer = decode(_info.query(lib.clGetDeviceInfo, self.handle, name))
        if name == cl.DEVICE_TYPE:
            answer &= ~cl.DEVICE_TYPE_DEFAULT  # programs compare the type with ==
        if name not in (cl.DEVICE_AVAILABLE, cl.DEVICE_MAX_WORK_ITEM_SIZES):  # changes; a list
            self._answers[name] = answer
        return answer

    def getSupportedExtensions(self) -> list[str]:
        """WebCL's extensions. DEVICE_EXTENSIONS lists OpenCL's."""
        return _extensions.supported([self])

    def enableExtension(self, extensionName: str) -> bool:
        """Returns False if the device lacks it."""
        return _extensions.enable([self], extensionName)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a WebCLDevice cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"<WebCLDevice {self.getInfo(cl.DEVICE_NAME)!r}>"

    @cached_property
    def _quirks(self) -> Quirks:
        return quirks_of(self)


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

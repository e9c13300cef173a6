"""OpenCL with WebCL's object API.

    import numpy as np, webclpy as webcl

    queue = webcl.defaultQueue()
    source = "kernel void scale(global float *y, float a) { y[get_global_id(0)] *= a; }"
    scale = queue.context.buildProgram(source).createKernel("scale")
    y = np.arange(4, dtype=np.float32)
    queue.run(scale, len(y), y, 2)  # waits, and updates y in place

To keep data on the device, use a WebCLCommandQueue's `upload`, `launch` and `download`.
A WebCLContext makes everything else. Constants have OpenCL's names without `CL_`.
"""

from . import constants
from ._arguments.parameters import NULL
from ._arguments.parameters import LocalMemory as local
from ._arguments.types import ArgSize as size
from ._arguments.types import ArgType as type
from ._runtime.host import alignedArray
from .buffer import WebCLBuffer
from .constants import *  # noqa: F403
from .context import WebCLContext, createContext, defaultQueue, releaseAll
from .device import WebCLDevice
from .errors import OUT_OF_BOUNDS, BuildWarning, WebCLException
from .event import WebCLEvent, WebCLUserEvent, waitForEvents
from .image import WebCLImage, WebCLImageDescriptor
from .kernel import WebCLKernel, WebCLKernelArgInfo
from .memory import WebCLMemoryObject
from .platform import WebCLPlatform, enableExtension, getPlatforms, getSupportedExtensions
from .program import WebCLProgram
from .queue import WebCLCommandQueue
from .sampler import WebCLSampler

__version__ = "0.2.0"

__all__ = [
    "NULL",
    "OUT_OF_BOUNDS",
    "BuildWarning",
    "WebCLBuffer",
    "WebCLCommandQueue",
    "WebCLContext",
    "WebCLDevice",
    "WebCLEvent",
    "WebCLException",
    "WebCLImage",
    "WebCLImageDescriptor",
    "WebCLKernel",
    "WebCLKernelArgInfo",
    "WebCLMemoryObject",
    "WebCLPlatform",
    "WebCLProgram",
    "WebCLSampler",
    "WebCLUserEvent",
    "alignedArray",
    "createContext",
    "defaultQueue",
    "enableExtension",
    "getPlatforms",
    "getSupportedExtensions",
    "local",
    "releaseAll",
    "size",
    "type",
    "waitForEvents",
]  # fmt: skip
__all__ += [name for name in dir(constants) if name[0].isalpha() and name != "Final"]


def __getattr__(name: str) -> object:
    """Loads `webcl.utils`, `webcl.raw` and `webcl.files` on first use."""
    if name in ("utils", "raw", "files"):
        return __import__(f"{__name__}.{name}", fromlist=[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

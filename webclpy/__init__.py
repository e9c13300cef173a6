"""OpenCL with WebCL's object API: `import webclpy as webcl`."""

import atexit as _atexit

from . import _exit
from ._host import alignedArray as alignedArray
from ._parameters import LocalMemory as _LocalMemory
from ._selection import getPlatforms as getPlatforms
from ._singleton import createContext as createContext
from ._singleton import defaultQueue as defaultQueue
from ._singleton import enableExtension as enableExtension
from ._singleton import getSupportedExtensions as getSupportedExtensions
from ._singleton import releaseAll as releaseAll
from ._types import ArgSize as _ArgSize
from ._types import ArgType as _ArgType
from .buffer import WebCLBuffer as WebCLBuffer
from .constants import *  # noqa: F403
from .context import WebCLContext as WebCLContext
from .device import WebCLDevice as WebCLDevice
from .errors import WebCLException as WebCLException
from .event import WebCLEvent as WebCLEvent
from .event import WebCLUserEvent as WebCLUserEvent
from .event import waitForEvents as waitForEvents
from .image import WebCLImage as WebCLImage
from .image import WebCLImageDescriptor as WebCLImageDescriptor
from .kernel import WebCLKernel as WebCLKernel
from .kernel import WebCLKernelArgInfo as WebCLKernelArgInfo
from .memory import WebCLMemoryObject as WebCLMemoryObject
from .platform import WebCLPlatform as WebCLPlatform
from .program import WebCLProgram as WebCLProgram
from .queue import WebCLCommandQueue as WebCLCommandQueue
from .sampler import WebCLSampler as WebCLSampler

__version__ = "0.1.1"

local = _LocalMemory
size = _ArgSize
type = _ArgType

_atexit.register(_exit.wind_down)

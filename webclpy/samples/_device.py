"""What the samples share: a device's work shape, its built kernels, and getting arrays to it."""

import threading
import weakref
from collections.abc import Iterable, Sequence
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import numpy as np

import webclpy as webcl

Array = np.ndarray[Any, np.dtype[Any]]
Queue = webcl.WebCLCommandQueue | None
Kernels = dict[str, webcl.WebCLKernel]

ALIGNMENT = 128
MOST_GROUP_SIZE = 128
_BYTE = np.dtype(np.uint8)
_WORTH_ALIGNING = 1 << 17  # bytes
_LARGEST_PIECE = 1 << 29  # in bytes; it keeps every count within a piece to 32 bits

# What `Device` has learnt of each queue. None of it refers to the queue, which can thus be freed.
# A WeakKeyDictionary would run Python code as that happens, in which a Ctrl-C would be lost.
_known: dict[weakref.ref[webcl.WebCLCommandQueue], dict[str, Any]] = {}
_building = threading.Lock()


class Device:
    """A queue, and how the samples work on it."""

    def __init__(self, queue: Queue) -> None:
        if queue is None:
            queue = webcl.defaultQueue()
        elif not isinstance(queue, webcl.WebCLCommandQueue):
            raise TypeError(f"queue must be a WebCLCommandQueue, not {type(queue).__name__}")
        if known := _known.get(weakref.ref(queue)):
            self.__dict__ = known.copy()
        else:
            self._examine(queue.device)
            _known[weakref.ref(queue, _known.pop)] = vars(self).copy()
        self.queue = queue

    def _examine(self, device: webcl.WebCLDevice) -> None:
        info, quirks = device.getInfo, device.quirks
        # Mesa's llvmpipe is a CPU device that works like a GPU, and says so by having no vectors.
        has_vectors = info(webcl.DEVICE_NATIVE_VECTOR_WIDTH_CHAR) > 1
        self.on_cpu: bool = info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_CPU and has_vectors
        self.cores: int = info(webcl.DEVICE_MAX_COMPUTE_UNITS)
        self.has_doubles = "cl_khr_fp64" in info(webcl.DEVICE_EXTENSIONS)
        self.most_lanes = quirks.most_lanes
        self.shares_memory = quirks.shares_host_memory
        self.largest_buffer: int = info(webcl.DEVICE_MAX_MEM_ALLOC_SIZE)
        self.piece_bytes = min(_LARGEST_PIECE, self.largest_buffer // 2)
        self._copies_unaligned = quirks.direct_alignment != 1
        self._most_group_size = (
            MOST_GROUP_SIZE if info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_GPU else 32
        )
        self._options = " -cl-opt-disable -DNO_INLINING" * quirks.mistakes_optimized_vectors
        self._built: dict[object, Kernels] = {}

    def group_size(self, kernel: webcl.WebCLKernel) -> int:
        """A kernel that needs many registers may allow less than its device does."""
        if self.on_cpu:
            return 1
        allowed: int = kernel.getWorkGroupInfo(self.queue.device, webcl.KERNEL_WORK_GROUP_SIZE)
        return min(self._most_group_size, allowed)

    def kernels(self, *sources: str, macros: str = "") -> Kernels:
        """The kernels of these files of webclpy/kernels, built once for each set of macros."""
        key = sources, macros, self.on_cpu
        if kernels := self._built.get(key):
            return kernels
        with _building:
            if key not in self._built:
                options = f"-w {define(ON_CPU=self.on_cpu)} {macros}{self._options}"
                source = "".join(map(_source, ["common.cl", *sources]))
                built = self.queue.context.buildProgram(source, options).createKernelsInProgram()
                self._built[key] = {k.getInfo(webcl.KERNEL_FUNCTION_NAME): k for k in built}
        return self._built[key]

    def input(self, array: Array) -> tuple[Any, int]:
        """A contiguous array as a kernel's `const uchar *`, and the offset of its first byte."""
        data = array if array.dtype is _BYTE else array.ravel().view(_BYTE)
        if not self.shares_memory:
            return self.queue.upload(data), 0
        if not self._copies_unaligned or data.size < _WORTH_ALIGNING:
            return data, 0
        # The bytes before this array are in the same page, and no kernel reads them.
        address = data.ctypes.data
        skip = address % ALIGNMENT
        layout = {"data": (address - skip, True), "shape": (skip + data.size,), "typestr": "|u1"}
        return np.asarray(SimpleNamespace(__array_interface__=layout, owner=data)), skip

    def scratch(self, count: int, dtype: type[np.generic]) -> Any:
        """Room for a result that only other kernels read."""
        if self.shares_memory:
            return webcl.alignedArray(count, dtype)
        size = count * np.dtype(dtype).itemsize
        return self.queue.context.createBuffer(webcl.MEM_READ_WRITE, size or ALIGNMENT)

    def run(
        self, kernel: webcl.WebCLKernel, items: int, *arguments: Any, outputs: Sequence[Any] = ()
    ) -> None:
        """Runs at least so many work-items. The kernel's last parameters are `outputs`, to fill."""
        group = self.group_size(kernel)
        size = -(-items // group) * group
        if self.shares_memory:
            self.queue.run(kernel, size, *arguments, *outputs, localSize=group)
            return
        buffers = [
            self.scratch(out.nbytes, np.uint8) if isinstance(out, np.ndarray) else out
            for out in outputs
        ]
        self.queue.run(kernel, size, *arguments, *buffers, localSize=group)
        for out, buffer in zip(outputs, buffers, strict=True):
            if out is not buffer and out.size:
                self.queue.download(buffer, out)


def as_bytes(data: Any) -> Array:
    """Anything with the buffer protocol as a flat uint8 array, in place if it is contiguous."""
    if type(data) is bytes:
        return np.frombuffer(data, _BYTE)
    view = memoryview(data)
    if "O" in view.format and getattr(getattr(data, "dtype", None), "hasobject", True):
        raise TypeError("expected bytes, not an array of Python objects")
    return np.frombuffer(view if view.c_contiguous and view.nbytes else view.tobytes(), np.uint8)


def define(**macros: object) -> str:
    """Build options that define these macros."""
    values = {
        name: int(value) if isinstance(value, bool) else value for name, value in macros.items()
    }
    return " ".join(f"-D{name}={value}" for name, value in values.items())


def pieces(total: int, size: int) -> Iterable[slice]:
    if 0 < total <= size:
        return [slice(0, total)]
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def _source(name: str) -> str:
    text = files("webclpy.kernels").joinpath(name).read_text(encoding="utf-8")
    return f'#line 1 "{name}"\n{text}'

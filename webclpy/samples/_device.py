"""What the samples share: a device's work shape, its built kernels, and getting arrays to it."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import numpy as np

import webclpy as webcl

Array = np.ndarray[Any, np.dtype[Any]]
Queue = webcl.WebCLCommandQueue | None
Kernels = dict[str, webcl.WebCLKernel]

ALIGNMENT = 128
_WORTH_ALIGNING = 1 << 17  # bytes
_LARGEST_PIECE = 1 << 29  # in bytes; it keeps every count within a piece to 32 bits

_built: weakref.WeakKeyDictionary[webcl.WebCLCommandQueue, dict[object, Kernels]]
_built = weakref.WeakKeyDictionary()
_building = threading.Lock()


class Device:
    """A queue, and how the samples work on it."""

    def __init__(self, queue: Queue) -> None:
        if queue is None:
            queue = webcl.defaultQueue()
        elif not isinstance(queue, webcl.WebCLCommandQueue):
            raise TypeError(f"queue must be a WebCLCommandQueue, not {type(queue).__name__}")
        info = queue.device.getInfo
        self.queue = queue
        # Mesa's llvmpipe is a CPU device that works like a GPU, and says so by having no vectors.
        has_vectors = info(webcl.DEVICE_NATIVE_VECTOR_WIDTH_CHAR) > 1
        self.on_cpu: bool = info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_CPU and has_vectors
        # Intel's compiler has no conversions for vectors of over 64 lanes.
        self.most_lanes = 128 if "PoCL" in info(webcl.DEVICE_VERSION) else 64
        self.shares_memory: bool = info(webcl.DEVICE_HOST_UNIFIED_MEMORY)
        self.cores: int = info(webcl.DEVICE_MAX_COMPUTE_UNITS)
        most = 128 if info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_GPU else 32
        self._gpu_group_size: int = min(most, info(webcl.DEVICE_MAX_WORK_GROUP_SIZE))
        self.largest_buffer: int = info(webcl.DEVICE_MAX_MEM_ALLOC_SIZE)
        self.piece_bytes = min(_LARGEST_PIECE, self.largest_buffer // 2)

    @property
    def group_size(self) -> int:
        return 1 if self.on_cpu else self._gpu_group_size

    def kernels(self, *sources: str, **defines: int | str) -> Kernels:
        """The kernels of these files of webclpy/kernels, built once for each set of macros."""
        key = sources, self.on_cpu, *defines.items()
        with _building:
            built = _built.setdefault(self.queue, {})
            if key not in built:
                macros = {"ON_CPU": int(self.on_cpu), **defines}
                options = " ".join(f"-D{name}={value}" for name, value in macros.items())
                if "Oclgrind" in self.queue.device.getInfo(webcl.DEVICE_NAME):
                    # Its optimizer's output has vectors of bits, whose `true` it takes for 255.
                    options += " -cl-opt-disable -DSIMULATED"
                source = "".join(map(_source, ["common.cl", *sources]))
                kernels = self.queue.context.buildProgram(source, options).createKernelsInProgram()
                built[key] = {k.getInfo(webcl.KERNEL_FUNCTION_NAME): k for k in kernels}
            return built[key]

    def input(self, array: Array) -> tuple[Any, int]:
        """A contiguous array as a kernel's `const uchar *`, and the offset of its first byte."""
        data = array.reshape(-1).view(np.uint8)
        if not self.shares_memory:
            return self.queue.upload(data), 0
        # Intel's runtime would copy an array that is not aligned. The bytes before this
        # one are in the same page, and no kernel reads them.
        if data.size < _WORTH_ALIGNING or not (skip := data.ctypes.data % ALIGNMENT):
            return data, 0
        layout = {"data": (data.ctypes.data - skip, True), "shape": (skip + data.size,)}
        return np.asarray(
            SimpleNamespace(__array_interface__=layout | {"typestr": "|u1"}, owner=data)
        ), skip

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
        group = self.group_size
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
    view = memoryview(data)
    if "O" in view.format and getattr(getattr(data, "dtype", None), "hasobject", True):
        raise TypeError("expected bytes, not an array of Python objects")
    return np.frombuffer(view if view.c_contiguous and view.nbytes else view.tobytes(), np.uint8)


def pieces(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def _source(name: str) -> str:
    text = files("webclpy.kernels").joinpath(name).read_text(encoding="utf-8")
    return f'#line 1 "{name}"\n{text}'

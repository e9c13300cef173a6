"""What the samples share: a device's work shape, its built kernels, and getting arrays to it."""

import math
import weakref
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from types import SimpleNamespace
from typing import Any

import numpy as np

import webclpy as webcl

Array = np.ndarray[Any, np.dtype[Any]]
Queue = webcl.WebCLCommandQueue | None
Memory = Array | webcl.WebCLBuffer
Kernels = dict[str, webcl.WebCLKernel]

ALIGNMENT = 128
MOST_GROUP_SIZE = 128
_BYTE = np.dtype(np.uint8)
_LARGEST_PIECE = 1 << 29  # in bytes; it keeps every count within a piece to 32 bits

# What `Device` has learnt of each queue. None of it refers to the queue, which can thus be freed.
# A WeakKeyDictionary would run Python code as that happens, in which a Ctrl-C would be lost.
_known: dict[weakref.ref[webcl.WebCLCommandQueue], dict[str, Any]] = {}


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
            properties = queue.getInfo(webcl.QUEUE_PROPERTIES)
            self._is_in_order = not properties & webcl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
            _known[weakref.ref(queue, _known.pop)] = vars(self).copy()
        self.queue = queue

    def _examine(self, device: webcl.WebCLDevice) -> None:
        info, quirks = device.getInfo, device.quirks
        # Mesa's llvmpipe is a CPU device that works like a GPU, and says so by having no vectors.
        has_vectors = info(webcl.DEVICE_NATIVE_VECTOR_WIDTH_CHAR) > 1 or quirks.hides_vectors
        self.on_cpu: bool = info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_CPU and has_vectors
        self.cores: int = info(webcl.DEVICE_MAX_COMPUTE_UNITS)
        self.has_doubles = "cl_khr_fp64" in info(webcl.DEVICE_EXTENSIONS)
        self.most_lanes = quirks.most_lanes
        self.shares_memory = quirks.shares_host_memory
        self.largest_buffer: int = info(webcl.DEVICE_MAX_MEM_ALLOC_SIZE)
        self.sub_buffer_alignment: int = info(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8
        self.piece_bytes = min(_LARGEST_PIECE, self.largest_buffer // 2)
        self.works_in_place = quirks.direct_alignment > 0
        self._copies_unaligned = quirks.direct_alignment != 1
        self._most_group_size = (
            MOST_GROUP_SIZE if info(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_GPU else 32
        )
        self._options = " -cl-opt-disable -DNO_INLINING" * quirks.mistakes_optimized_code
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
        options = f"-w {define(ON_CPU=self.on_cpu)} {macros}{self._options}"
        source = "".join(map(_source, ["common.cl", *sources]))
        built = self.queue.context.buildProgram(source, options).createKernelsInProgram()
        return self._built.setdefault(
            key, {k.getInfo(webcl.KERNEL_FUNCTION_NAME): k for k in built}
        )

    def input(self, array: Memory) -> tuple[Any, int]:
        """Contiguous memory as a kernel's pointer, and the index of its first element."""
        if isinstance(array, webcl.WebCLBuffer):
            return array, 0
        if not self.shares_memory:
            return self.queue.upload(array), 0
        if not self._copies_unaligned:
            return array, 0
        # The bytes before this array are in the same page, and no kernel reads them.
        address = array.ctypes.data
        skip = address % ALIGNMENT // array.itemsize
        start = address - skip * array.itemsize
        layout = {"data": (start, True), "shape": (skip + array.size,), "typestr": array.dtype.str}
        return np.asarray(SimpleNamespace(__array_interface__=layout, owner=array)), skip

    def empty(self, shape: int | tuple[int, ...], dtype: Any, on_device: bool) -> Any:
        """Room for a result, which a kernel must fill."""
        return (self.queue.empty if on_device else webcl.alignedArray)(shape, dtype)

    def copy(self, source: Any, start: int, target: Any, at: int, count: int) -> None:
        """Copies elements between flat arrays, or between buffers."""
        if isinstance(source, np.ndarray):
            target[at : at + count] = source[start : start + count]
        elif count:
            step = source.dtype.itemsize
            self.in_turn(
                self.queue.enqueueCopyBuffer, source, target, start * step, at * step, count * step
            )

    def part(self, source: Any, start: int, *shape: int) -> webcl.WebCLBuffer:
        """A new buffer in this shape, with the elements of another from `start` on."""
        result = self.queue.empty(shape, source.dtype)
        self.copy(source, start, result, 0, math.prod(shape))
        return result

    def run(
        self, kernel: webcl.WebCLKernel, items: int, *arguments: Any, outputs: Sequence[Any] = ()
    ) -> None:
        """Runs at least so many work-items. The kernel's last parameters are `outputs`, to fill.

        It does not wait if its first argument and its outputs are buffers. Any other arrays are
        then tables, which the kernel only reads.
        """
        group = self.group_size(kernel)
        size, queue = -(-items // group) * group, self.queue
        if not any(isinstance(memory, np.ndarray) for memory in (arguments[0], *outputs)):
            values = [queue.upload(a) if isinstance(a, np.ndarray) else a for a in arguments]
            self.in_turn(queue.launch, kernel, size, *values, *outputs, localSize=group)
        elif self.shares_memory:
            queue.run(kernel, size, *arguments, *outputs, localSize=group)
        else:
            buffers = [
                queue.empty(out.shape, out.dtype) if isinstance(out, np.ndarray) else out
                for out in outputs
            ]
            queue.run(kernel, size, *arguments, *buffers, localSize=group)
            for out, buffer in zip(outputs, buffers, strict=True):
                if out is not buffer:
                    queue.download(buffer, out)

    def in_turn(self, enqueue: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Keeps a command's place even in a queue that runs out of order."""
        if not self._is_in_order:
            self.queue.enqueueBarrier()
        enqueue(*arguments, **options)
        if not self._is_in_order:
            self.queue.enqueueBarrier()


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

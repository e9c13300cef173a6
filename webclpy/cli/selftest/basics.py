"""Checks of OpenCL's everyday features."""

import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

import webclpy as webcl

from ..._arguments.types import NUMERIC
from ...samples._device import Array

Queue = webcl.WebCLCommandQueue

_RW = webcl.MEM_READ_WRITE
_PRAGMAS = "".join(
    f"#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n"
    for name in ("cl_khr_fp64", "cl_khr_fp16")
)


def expect(actual: Any, expected: Any, what: str) -> None:
    """Numbers must be equal and of one sign. NaN equals NaN."""
    found, wanted = np.ravel(actual), np.ravel(expected)
    if found.size != wanted.size:
        raise AssertionError(f"{what}: expected {wanted.size} values, got {found.size}")
    is_equal = (found == wanted) & (np.signbit(found) == np.signbit(wanted))
    if (wrong := np.flatnonzero(~(is_equal | np.isnan(found) & np.isnan(wanted)))).size:
        raise AssertionError(
            f"{what}: expected {wanted[wrong[0]]}, got {found[wrong[0]]} at index {wrong[0]}"
        )


def kernel_of(queue: Queue, source: str) -> webcl.WebCLKernel:
    return queue.context.buildProgram(_PRAGMAS + source).createKernel("check")


def pixels_of(queue: Queue, image: webcl.WebCLImage, dtype: Any) -> Array:
    size = image.getInfo()
    pixels = np.empty((size.height, size.width, 4), dtype)
    queue.enqueueReadImage(image, True, (0, 0), (size.width, size.height), 0, pixels)
    return pixels


def transfers(queue: Queue) -> None:
    for count in 64, 1 << 18:
        data = np.arange(count, dtype=np.int32)
        source, target = queue.upload(data), queue.context.createBuffer(_RW, data.nbytes)
        # On a CPU the host does a blocking read itself, so this one is left to the driver.
        queue.enqueueReadBuffer(source, False, 0, data.nbytes, result := np.empty_like(data))
        queue.finish()
        expect(result, data, "a round trip")
        expect(queue.download(target).view(np.int32), data * 0, "a new buffer")
        queue.enqueueCopyBuffer(source, target, 0, 0, data.nbytes)
        queue.enqueueFillBuffer(target, np.int32(-1), 0, 8)
        queue.enqueueWriteBuffer(target, False, 8, 8, np.array([-2, -3], np.int32))
        data[:4] = -1, -1, -2, -3
        expect(queue.download(target).view(np.int32), data, "a copy, a fill and a write")


def mapping(queue: Queue) -> None:
    kernel = kernel_of(queue, "kernel void check(global uchar *p) { p[get_global_id(0)] += 1; }")
    for flag in webcl.MEM_USE_HOST_PTR, webcl.MEM_ALLOC_HOST_PTR:
        buffer = queue.context.createBuffer(
            _RW | flag, 256, webcl.alignedArray(256, np.uint8, zeroed=True)
        )
        for turn in range(3):
            view = queue.enqueueMapBuffer(buffer, True, webcl.MAP_READ | webcl.MAP_WRITE, 0, 256)
            expect(view, np.full(256, 11 * turn), "a mapping")
            view += 10
            queue.enqueueUnmapMemObject(buffer, view)
            queue.launch(kernel, 256, buffer)


def host_arrays(queue: Queue) -> None:
    source = """kernel void check(global int *out, global const int *in) {
            out[get_global_id(0)] += in[get_global_id(0)];
        }"""
    kernel, memory = kernel_of(queue, source), webcl.alignedArray(4096, np.int32, zeroed=True)
    for start in 0, 1:  # a driver may treat aligned memory apart
        numbers, memory[:] = np.arange(1024, dtype=np.int32), 1
        queue.run(kernel, 1024, memory[start : start + 1024], numbers)
        expect(memory, np.pad(numbers, (start, 3072 - start)) + 1, "an array updated in place")
    with tempfile.TemporaryFile() as file:
        numbers.tofile(file)
        queue.run(kernel, 1024, out := numbers * 0, np.memmap(file, np.int32, "r"))
    expect(out, numbers, "a read-only memory map")


def sub_buffers(queue: Queue) -> None:
    origin = queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8
    whole = queue.upload(np.zeros(origin + 8, np.uint8))
    kernel = kernel_of(queue, "kernel void check(global uchar *p) { p[get_global_id(0)] = 7; }")
    queue.launch(kernel, 4, whole.createSubBuffer(_RW, origin, 4))
    expect(queue.download(whole)[origin - 1 :], [0, 7, 7, 7, 7, 0, 0, 0, 0], "the parent")


def arguments(scalars: str, queue: Queue) -> None:
    """Every width of each type. Four types share a kernel, whose parameters must fit 1 KiB."""
    for group in np.array_split(scalars.split(), -(-len(scalars.split()) // 4)):
        parameters, statements, values = [], [], []
        for scalar in group:
            lane = NUMERIC[scalar].lane
            limits: Any = np.finfo(lane) if lane.kind == "f" else np.iinfo(lane)
            lanes = np.array([limits.max, limits.min, *range(1, 33)], lane)
            parameters.append(f"global {scalar} *{scalar}s")
            values.append((np.zeros(34, lane), lanes))
            for start, width in (0, ""), (1, 2), (3, 3), (6, 4), (10, 8), (18, 16):
                name = f"v_{scalar}{width}"
                parameters.append(f"{scalar}{width} {name}")
                statements.append(
                    f"vstore{width}({name}, 0, {scalar}s + {start});"
                    if width
                    else f"*{scalar}s = {name};"
                )
        kernel = kernel_of(
            queue, f"kernel void check({', '.join(parameters)}) {{ {' '.join(statements)} }}"
        )
        queue.run(kernel, 1, *(v for out, lanes in values for v in _as_arguments(out, lanes)))
        for scalar, (out, lanes) in zip(group, values, strict=True):
            expect(out, lanes, f"{scalar} and its vectors")


def _as_arguments(out: Array, lanes: Array) -> list[Any]:
    first, *vectors = np.split(lanes, [1, 3, 6, 10, 18])
    return [out, first[0], *(vector.tolist() for vector in vectors)]


def structs(queue: Queue) -> None:
    source = """typedef struct { char tag; float value; long wide; } Item;
        kernel void check(global Item *items, Item more) {
            global Item *item = items + get_global_id(0);
            item->tag += more.tag, item->value += more.value, item->wide += more.wide;
        }"""
    dtype = np.dtype([("tag", "i1"), ("value", "f4"), ("wide", "i8")], align=True)
    items = np.array([(1, 0.5, 2**40), (2, 1.5, -1)], dtype)
    queue.run(kernel_of(queue, source), 2, items, items[0].copy())
    expect(items.tolist(), [2, 1, 2**41, 3, 2, 2**40 - 1], "the fields")


def local_memory(queue: Queue) -> None:
    source = """kernel void check(global int *p, local int *shared) {
            shared[get_local_id(0)] = p[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            p[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
        }"""
    kernel = kernel_of(queue, source)
    group = min(kernel.getWorkGroupInfo(queue.device, webcl.KERNEL_WORK_GROUP_SIZE), 64)
    data = np.arange(4 * group, dtype=np.int32).reshape(4, group)
    queue.run(kernel, data.size, result := data.copy(), webcl.local(4 * group), localSize=group)
    expect(result, data[:, ::-1], "each group reversed")


def atomics(queue: Queue) -> None:
    source = """kernel void check(global int *p) {
            atomic_add(p, 2);
            atomic_max(p + 1, (int)get_global_id(0));
        }"""
    queue.run(kernel_of(queue, source), 4096, result := np.zeros(2, np.int32))
    expect(result, [8192, 4095], "a sum and a maximum")


def images(queue: Queue) -> None:
    source = """kernel void check(read_only image2d_t in, sampler_t how, write_only image2d_t out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, at, read_imagef(in, how, convert_float2(at) + (float2)(1.0f, 0.5f)));
        }"""
    context, size = queue.context, {"width": 4, "height": 2}
    pixels = np.arange(32, dtype=np.uint8).reshape(2, 4, 4) * 4
    image = context.createImage(webcl.MEM_READ_ONLY, size, pixels)
    out = context.createImage(_RW, size)
    kernel, right = kernel_of(queue, source), pixels[:, [1, 2, 3, 3]]
    for mode, expected in (
        (webcl.FILTER_NEAREST, right),
        (webcl.FILTER_LINEAR, pixels // 2 + right // 2),
    ):
        queue.run(
            kernel,
            (4, 2),
            image,
            context.createSampler(False, webcl.ADDRESS_CLAMP_TO_EDGE, mode),
            out,
        )
        expect(pixels_of(queue, out, np.uint8), expected, "samples between two pixels")


def events(queue: Queue) -> None:
    other, gate = queue.context.createCommandQueue(), queue.context.createUserEvent()
    written, read, result = webcl.WebCLEvent(), webcl.WebCLEvent(), np.zeros(1, np.int32)
    buffer, called = queue.upload(result), threading.Event()
    queue.enqueueWriteBuffer(buffer, False, 0, 4, np.int32(5), [gate], written)
    gate.setStatus(webcl.COMPLETE)
    other.enqueueReadBuffer(buffer, False, 0, 4, result, [written], read)
    read.setCallback(webcl.COMPLETE, called.set)
    expect(called.wait(30), True, "a callback within 30 s")
    webcl.waitForEvents([read])
    expect([*result, written.status], [5, webcl.COMPLETE], "a read behind another queue's write")


def profiling(queue: Queue) -> None:
    timed = queue.context.createCommandQueue(webcl.QUEUE_PROFILING_ENABLE)
    event = webcl.WebCLEvent()
    timed.enqueueWriteBuffer(
        timed.upload(bytes(1 << 20)), True, 0, 1 << 20, bytes(1 << 20), None, event
    )
    keys = (
        webcl.PROFILING_COMMAND_QUEUED,
        webcl.PROFILING_COMMAND_START,
        webcl.PROFILING_COMMAND_END,
    )
    times = [event.getProfilingInfo(key) for key in keys]
    expect(times, sorted(times), "the times of queueing, start and end, in order")


def headers(queue: Queue) -> None:
    with tempfile.TemporaryDirectory(prefix="my headers ") as folder:
        Path(folder, "seven.h").write_text("#define SEVEN 7\n", encoding="ascii")
        source = '#include "seven.h"\nkernel void check(global int *p) { *p = SEVEN; }'
        program = queue.context.buildProgram(source, ["-I", Path(folder)])
    queue.run(program.createKernel("check"), 1, result := np.zeros(1, np.int32))
    expect(result, 7, "a constant from a folder with a space in its name")


def linked_kernel(queue: Queue) -> webcl.WebCLKernel:
    caller = "int seven(void); kernel void check(global int *p) { *p = seven(); }"
    programs = [*map(queue.context.createProgram, [caller, "int seven(void) { return 7; }"])]
    for program in programs:
        program.compile()
    return queue.context.linkProgram(programs).createKernel("check")


def linking(queue: Queue) -> None:
    queue.run(linked_kernel(queue), 1, result := np.zeros(1, np.int32))
    expect(result, 7, "a function of another program")


def linked_arguments(queue: Queue) -> None:
    """OpenCL does not promise this, so it only shows whether a workaround helps."""
    expect(linked_kernel(queue).getArgInfo(0).name == "p", True, "a linked kernel's argument info")

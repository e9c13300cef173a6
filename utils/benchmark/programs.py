"""Whole programs, as people write them. Each library runs in a process of its own.

python programs.py LIBRARY PROGRAM FOLDER prints one program's seconds and a digest of its result.
"""

import ctypes
import json
import statistics
import subprocess
import sys
import time
import zlib
from functools import partial
from pathlib import Path

import direct
import numpy as np
from harness import Row

SOURCE = """
kernel void relax(global float *next, global const float *last, global float *residual, int side) {
    int x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    bool is_inside = x > 0 && y > 0 && x < side - 1 && y < side - 1;
    next[i] = is_inside ? (last[i - 1] + last[i + 1] + last[i - side] + last[i + side]) / 4 : last[i];
    if (x == side / 2 && y == side / 2) *residual = fabs(next[i] - last[i]);
}
kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}"""
SIDE, STEPS = 64, 2000
PLATE = np.random.default_rng(1).random((SIDE, SIDE), np.float32)

STENCIL_IN_C = """
int stencil(cl_command_queue queue, cl_kernel kernel, cl_mem a, cl_mem b, cl_mem residual, int side, int steps) {
    size_t size[] = {side, side};
    int error = 0;
    for (int step = 0; step < steps; step++)
        error |= clSetKernelArg(kernel, 0, sizeof a, step % 2 ? &a : &b) | clSetKernelArg(kernel, 1, sizeof a, step % 2 ? &b : &a) |
                 clSetKernelArg(kernel, 2, sizeof a, &residual) | clSetKernelArg(kernel, 3, 4, &side) |
                 clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL);
    return error;
}"""


class Ours:
    def __init__(self, folder):
        import webclpy

        self.queue = webclpy.defaultQueue()
        program = self.queue.context.buildProgram(SOURCE)
        self.relax, self.saxpy = program.createKernel("relax"), program.createKernel("saxpy")

    def stencil(self, reads):
        queue, relax, residual = self.queue, self.relax, np.zeros(1, np.float32)
        a, b, r = queue.upload(PLATE), queue.upload(PLATE), queue.upload(residual)
        for _ in range(STEPS):
            queue.launch(relax, (SIDE, SIDE), b, a, r, SIDE)
            a, b = b, a
            if reads:
                queue.download(r, residual)
        return queue.download(a)

    def round_trips(self, x, y, count):
        queue, saxpy = self.queue, self.saxpy
        for _ in range(count):
            on_device = queue.upload(y)
            queue.launch(saxpy, len(y), on_device, queue.upload(x), 2.0)
            result = queue.download(on_device)
        return result


class FromC(Ours):
    def __init__(self, folder):
        super().__init__(folder)
        self.library = direct.compiled(folder, "stencil.so", STENCIL_IN_C)

    def stencil(self, reads):
        buffers = [self.queue.upload(array) for array in (PLATE, PLATE, np.zeros(1, np.float32))]
        handles = [ctypes.c_size_t(item.handle) for item in (self.queue, self.relax, *buffers)]
        assert self.library.stencil(*handles, SIDE, STEPS) == 0
        return self.queue.download(buffers[0])


class Theirs:
    def __init__(self, folder):
        import pyopencl as cl

        name = (folder / "device").read_text()
        devices = [d for p in cl.get_platforms() for d in p.get_devices() if d.name == name]
        self.cl, self.context = cl, cl.Context(devices[:1])
        self.queue = cl.CommandQueue(self.context)
        program = cl.Program(self.context, SOURCE).build(cache_dir=False)
        self.relax, self.saxpy = cl.Kernel(program, "relax"), cl.Kernel(program, "saxpy")
        self.relax.set_scalar_arg_dtypes([None, None, None, np.int32])
        self.saxpy.set_scalar_arg_dtypes([None, None, np.float32])
        self.flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR

    def upload(self, array):
        return self.cl.Buffer(self.context, self.flags, hostbuf=array)

    def stencil(self, reads):
        queue = self.queue
        relax = self.relax
        copy = self.cl.enqueue_copy
        residual = np.zeros(1, np.float32)
        a, b, r = self.upload(PLATE), self.upload(PLATE), self.upload(residual)
        for _ in range(STEPS):
            relax(queue, (SIDE, SIDE), None, b, a, r, SIDE)
            a, b = b, a
            if reads:
                copy(queue, residual, r)
        copy(queue, result := np.empty_like(PLATE), a)
        return result

    def round_trips(self, x, y, count):
        queue, saxpy, copy = self.queue, self.saxpy, self.cl.enqueue_copy
        for _ in range(count):
            on_device, addend = self.upload(y), self.upload(x)
            saxpy(queue, (len(y),), None, on_device, addend, 2.0)
            copy(queue, result := np.empty_like(y), on_device)
        return result


class TheirsPooled(Theirs):
    def __init__(self, folder):
        from pyopencl import tools

        super().__init__(folder)
        self.pool, self.writes = tools.MemoryPool(tools.ImmediateAllocator(self.queue)), [None] * 2

    def upload(self, array):
        buffer = self.pool.allocate(array.nbytes)
        write = self.cl.enqueue_copy(self.queue, buffer, array, is_blocking=False)
        self.writes = [self.writes[1], write]  # dropping an event would wait for it
        return buffer


def program_for(library, name):
    if name in ("queued", "reading"):
        return partial(library.stencil, name == "reading"), 1
    x, y = np.random.default_rng(2).integers(0, 100, (2, int(name) // 4)).astype(np.float32)
    count = min(max((64 << 20) // int(name), 8), 500)
    return partial(library.round_trips, x, y, count), count


def time_here(library, name, folder):
    program, count = program_for(globals()[library](Path(folder)), name)
    digest, samples = zlib.crc32(program()), []
    for _ in range(7):
        started = time.perf_counter()
        program()
        samples.append((time.perf_counter() - started) / count)
    print(json.dumps([statistics.median(samples), digest]))


def rows(folder):
    import webclpy as webcl

    (folder / "device").write_text(webcl.defaultQueue().device.getInfo(webcl.DEVICE_NAME))
    digests = {}

    def alone(library, name):
        command = [sys.executable, "-Wignore", __file__, library, name, folder]
        seconds, digest = json.loads(subprocess.check_output(command))
        digests.setdefault(name, set()).add(digest)
        return seconds

    for title, name, target in [
        ("64x64 stencil, 2,000 steps queued", "queued", 2),
        ("the same, reading a residual at each step", "reading", 4),
        ("upload, upload, launch, download: 16 kB", "16384", 2),
        ("upload, upload, launch, download: 700 kB", "700000", None),
        ("upload, upload, launch, download: 16 MB", str(16 << 20), 2),
        ("upload, upload, launch, download: 70 MB", "70000000", None),
    ]:
        peers = {"PyOpenCL": partial(alone, "Theirs", name)}
        if name.isdigit():
            peers["PyOpenCL with a pool"] = partial(alone, "TheirsPooled", name)
        in_c = partial(alone, "FromC", name) if name == "queued" else None
        ours, agree = partial(alone, "Ours", name), lambda *_: len(digests[name]) == 1
        yield Row(title, ours, peers, target, agree, in_c=in_c, times_itself=True)


if __name__ == "__main__":
    time_here(*sys.argv[1:])

"""The same OpenCL objects in webclpy (lower case) and in PyOpenCL (upper case)."""

import warnings

import numpy as np
import pyopencl as cl

import webclpy as webcl

SOURCE = """
kernel void scale(global float *y, global const float *x, float a, int n) {
    size_t i = get_global_id(0);
    y[i] = a * x[i] + n;
}"""


def scope():
    warnings.simplefilter("ignore")
    queue = webcl.defaultQueue().context.createCommandQueue()
    kernel = queue.context.buildProgram(SOURCE).createKernel("scale")
    context = cl.Context([cl.Device.from_int_ptr(queue.device.handle)])
    program = cl.Program(context, SOURCE).build(cache_dir=False)
    their_kernel = cl.Kernel(program, "scale")
    their_kernel.set_scalar_arg_dtypes([None, None, np.float32, np.int32])
    return {
        "np": np,
        "cl": cl,
        "webcl": webcl,
        "RW": webcl.MEM_READ_WRITE,
        "c": queue.context,
        "q": queue,
        "k": kernel,
        "d": queue.device,
        "C": context,
        "Q": cl.CommandQueue(context),
        "K": their_kernel,
        "P": program,
        "D": context.devices[0],
    }


def with_buffers(objects, size):
    """Adds `x`, `y`, `X` and `Y` of so many bytes, and the host arrays `h` and `H` to read into."""
    count, flags = size // 4, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    data = np.arange(count, dtype=np.float32) % 100
    ours = {name: objects["q"].upload(data) for name in "xy"}
    theirs = {name: cl.Buffer(objects["C"], flags, hostbuf=data) for name in "XY"}
    return objects | ours | theirs | {"h": data.copy(), "H": data.copy(), "n": count, "size": size}

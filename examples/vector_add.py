"""Adds two vectors with WebCL's own calls, as a node-webcl program does."""

import numpy as np

import webclpy as webcl
from webclpy.utils import fillArray, roundUp

SOURCE = """
kernel void add(global const uint *a, global const uint *b, global uint *sum, uint count) {
    size_t i = get_global_id(0);
    if (i < count) sum[i] = a[i] + b[i];
}"""

a, b, total = np.empty((3, 1000), np.uint32)
fillArray(a)
fillArray(b)

context = webcl.createContext()
device = context.getInfo(webcl.CONTEXT_DEVICES)[0]
program = context.createProgram(SOURCE)
program.build(device)
kernel = program.createKernel("add")

a_buffer = context.createBuffer(webcl.MEM_READ_ONLY, a.nbytes)
b_buffer = context.createBuffer(webcl.MEM_READ_ONLY, b.nbytes)
sum_buffer = context.createBuffer(webcl.MEM_WRITE_ONLY, total.nbytes)
kernel.setArg(0, a_buffer)
kernel.setArg(1, b_buffer)
kernel.setArg(2, sum_buffer)
kernel.setArg(3, np.uint32([len(a)]))

queue = context.createCommandQueue(device)
queue.enqueueWriteBuffer(a_buffer, False, 0, a.nbytes, a)
queue.enqueueWriteBuffer(b_buffer, False, 0, b.nbytes, b)
queue.enqueueNDRangeKernel(kernel, 1, None, [roundUp(16, len(a))], [16])
queue.enqueueReadBuffer(sum_buffer, True, 0, total.nbytes, total)

assert np.array_equal(total, a + b)
print(f"{a[:3]} + {b[:3]} = {total[:3]}")

"""Adds two vectors, reaching the buffers through mappings instead of reads and writes."""

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void add(global int *sum, global const int *more) {
    sum[get_global_id(0)] += more[get_global_id(0)];
}"""

queue = webcl.defaultQueue()
context = queue.context
more = np.arange(1000, dtype=np.int32)
more_buffer = context.createBuffer(webcl.MEM_READ_ONLY | webcl.MEM_USE_HOST_PTR, more.nbytes, more)
sum_buffer = context.createBuffer(webcl.MEM_READ_WRITE | webcl.MEM_ALLOC_HOST_PTR, more.nbytes)

mapped = queue.enqueueMapBuffer(sum_buffer, True, webcl.MAP_WRITE, 0, more.nbytes)
mapped.view(np.int32)[:] = 100
queue.enqueueUnmapMemObject(sum_buffer, mapped)

queue.launch(context.buildProgram(SOURCE).createKernel("add"), len(more), sum_buffer, more_buffer)

mapped = queue.enqueueMapBuffer(sum_buffer, True, webcl.MAP_READ, 0, more.nbytes)
assert np.array_equal(mapped.view(np.int32), more + 100)
print(mapped.view(np.int32)[:5])
queue.enqueueUnmapMemObject(sum_buffer, mapped)

"""Counts each channel's levels: each work-group in its local memory, and then into one total."""

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void count(global const uchar *rgb, uint samples, global uint *total, local uint *partial) {
    size_t item = get_local_id(0), items = get_local_size(0);
    for (size_t bin = item; bin < BINS; bin += items) partial[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t i = get_global_id(0); i < samples; i += get_global_size(0))
        atomic_inc(partial + i % 3 * 256 + rgb[i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t bin = item; bin < BINS; bin += items) atomic_add(total + bin, partial[bin]);
}"""

queue = webcl.defaultQueue()
picture = np.random.default_rng(0).normal([60, 120, 180], 12, (120, 160, 3)).astype(np.uint8)
histogram = np.zeros((3, 256), np.uint32)
count = queue.context.buildProgram(SOURCE, f"-D BINS={histogram.size}").createKernel("count")
group = min(count.getWorkGroupInfo(queue.device, webcl.KERNEL_WORK_GROUP_SIZE), 64)

partial = webcl.local(histogram.nbytes)
queue.run(count, 16 * group, picture, picture.size, histogram, partial, localSize=group)

for channel, counts in enumerate(histogram):
    assert np.array_equal(counts, np.bincount(picture[..., channel].ravel(), minlength=256))
print("the commonest levels are", histogram.argmax(axis=1))

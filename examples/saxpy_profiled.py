"""Times y += a * x on the device's own clock."""

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}"""

context = webcl.createContext()
queue = context.createCommandQueue(webcl.QUEUE_PROFILING_ENABLE)
saxpy = context.buildProgram(SOURCE).createKernel("saxpy")
x = np.arange(100_000, dtype=np.float32)
x_buffer, y_buffer = queue.upload(x), queue.upload(np.zeros_like(x))

for turn in range(3):  # a driver may finish compiling at the first launch
    event = webcl.WebCLEvent()
    queue.launch(saxpy, len(x), y_buffer, x_buffer, 2, event=event)
    webcl.waitForEvents([event])
    start = event.getProfilingInfo(webcl.PROFILING_COMMAND_START)
    end = event.getProfilingInfo(webcl.PROFILING_COMMAND_END)
    print(f"launch {turn}: {(end - start) / 1000:.1f} us")

assert np.array_equal(queue.download(y_buffer), 6 * x)

"""Decodes a recording into frames, blurs them and finds their edges, all on the device.

Only the recording goes there, and only the last picture comes back.
"""

import io

import numpy as np

import webclpy as webcl
from webclpy.samples import evt, filters

SOURCE = """
kernel void shade(global const uchar *frame, global uchar *picture) {
    size_t i = get_global_id(0);
    picture[i] = min(200 * (frame[i] + frame[i + get_global_size(0)]), 255);
}"""
WIDTH, HEIGHT, SIDE = 64, 48, 16


def recording(steps):
    """A square that moves right by a pixel in each millisecond, as EVT 2.0 words."""
    step, y, x = np.mgrid[:steps, 10 : 10 + SIDE, :SIDE].reshape(3, -1)
    t = 1000 * step
    words = np.stack([8 << 28 | t >> 6, (t & 63) << 22 | (x + step) << 11 | y], axis=1)
    return io.BytesIO(
        f"% evt 2.0\n% geometry {WIDTH}x{HEIGHT}\n".encode() + words.astype("<u4").tobytes()
    )


queue = webcl.defaultQueue()
shade = queue.context.buildProgram(SOURCE).createKernel("shade")
picture = queue.empty((HEIGHT, WIDTH), np.uint8)
for frame in evt.frames(recording(30), 1000, dtype=np.uint8, on_device=True):
    queue.launch(shade, WIDTH * HEIGHT, frame, picture)
    edges = filters.step(filters.gaussian(picture, 1))
last = queue.download(edges)

expected = np.zeros((HEIGHT, WIDTH), np.uint8)
expected[10 : 10 + SIDE, 29 : 29 + SIDE] = 200
assert np.array_equal(last, filters.step(filters.gaussian(expected, 1)))
print(f"the last frame has {np.count_nonzero(last == 0)} pixels on edges")

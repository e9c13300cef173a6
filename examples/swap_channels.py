"""Swaps red and blue in an RGBA picture, in place."""

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void swap_red_and_blue(global uchar4 *pixels) {
    pixels[get_global_id(0)] = pixels[get_global_id(0)].zyxw;
}"""

queue = webcl.defaultQueue()
swap = queue.context.buildProgram(SOURCE).createKernel("swap_red_and_blue")
picture = np.random.default_rng(0).integers(0, 256, (120, 160, 4), np.uint8)
original = picture.copy()

queue.run(swap, 120 * 160, picture)

assert np.array_equal(picture, original[..., [2, 1, 0, 3]])
print(original[0, 0], "became", picture[0, 0])

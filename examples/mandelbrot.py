"""Draws the Mandelbrot set. Usage: python mandelbrot.py [OUT.png [WIDTH]]"""

import sys

import numpy as np
from PIL import Image

import webclpy as webcl

SOURCE = """
kernel void mandelbrot(global uchar4 *pixels, float2 centre, float span) {
    float2 size = (float2)(get_global_size(0), get_global_size(1));
    float2 at = (float2)(get_global_id(0), get_global_id(1)) + 0.5f;
    float2 c = centre + (at - size / 2) * span / size.x, z = 0;
    int turn = 0;
    for (; turn < 200 && dot(z, z) < 256; turn++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;

    float3 colour = 0;
    if (turn < 200) { /* how far z overshot smooths the bands */
        float escape = turn + 4 - log2(log2(dot(z, z)));
        colour = 0.5f + 0.5f * cos(3 + 0.15f * escape + (float3)(0, 0.6f, 1));
    }
    size_t index = get_global_id(1) * get_global_size(0) + get_global_id(0);
    pixels[index] = convert_uchar4_sat((float4)(colour, 1) * 255);
}"""

path = sys.argv[1] if sys.argv[1:] else "mandelbrot.png"
width = int(sys.argv[2]) if sys.argv[2:] else 960
height = width * 3 // 4

queue = webcl.defaultQueue()
pixels = np.empty((height, width, 4), np.uint8)
kernel = queue.context.buildProgram(SOURCE).createKernel("mandelbrot")
queue.run(kernel, (width, height), pixels, (-0.6, 0), 3.4)

area = (pixels[..., :3].max(axis=2) == 0).sum() * (3.4 / width) ** 2
assert 1.4 < area < 1.7  # the set's is about 1.507
Image.fromarray(pixels).save(path)
print(f"wrote {path}; the black area is {area:.3f}")

"""Blurs a picture through images and a sampler, which takes care of the edges."""

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void blur(read_only image2d_t source, sampler_t sampler, write_only image2d_t target) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) sum += read_imagef(source, sampler, at + (int2)(x, y));
    write_imagef(target, at, sum / 9);
}"""
WIDTH, HEIGHT = 80, 60

queue = webcl.defaultQueue()
context = queue.context
picture = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 4), np.uint8)
descriptor = {"width": WIDTH, "height": HEIGHT}  # RGBA and UNORM_INT8 are the defaults
source = context.createImage(webcl.MEM_READ_ONLY, descriptor, picture)
target = context.createImage(webcl.MEM_WRITE_ONLY, descriptor)
sampler = context.createSampler(False, webcl.ADDRESS_CLAMP_TO_EDGE, webcl.FILTER_NEAREST)

blur = context.buildProgram(SOURCE).createKernel("blur")
queue.launch(blur, (WIDTH, HEIGHT), source, sampler, target)
blurred = np.empty_like(picture)
queue.enqueueReadImage(target, True, (0, 0), (WIDTH, HEIGHT), 0, blurred)

padded = np.pad(picture, [(1, 1), (1, 1), (0, 0)], "edge")
means = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).mean((3, 4))
assert np.abs(blurred - means).max() < 1
print(f"the deviation fell from {picture.std():.0f} to {blurred.std():.0f}")

"""How launches on standin.c scale with threads, each of which has a queue and buffers of its own."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import webclpy as webcl

LAUNCHES = 400_000


def launching(program):
    queue, kernel = webcl.defaultQueue().context.createCommandQueue(), program.createKernel("scale")
    y, x = queue.zeros(256, "f4"), queue.zeros(256, "f4")
    for turn in range(LAUNCHES):
        queue.launch(kernel, 256, y, x, 2.0, turn)


def rate(program, threads):
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        list(pool.map(launching, [program] * threads))
    return LAUNCHES * threads / (time.perf_counter() - started)


def rows(folder):
    program = webcl.defaultQueue().context.buildProgram("the stand-in has its own kernels")
    gil = "with" if getattr(sys, "_is_gil_enabled", lambda: True)() else "without"
    yield f"\n| threads, {gil} the GIL | launches in all, millions a second |\n|--:|--:|"
    for threads in 1, 2, 4:
        yield lambda: f"| {threads} | {max(rate(program, threads) for _ in range(3)) / 1e6:.2f} |"

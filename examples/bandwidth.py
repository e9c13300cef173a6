"""Measures transfers to, within and from the device."""

import time

import numpy as np

import webclpy as webcl

SIZE, TURNS = 32 << 20, 5

queue = webcl.defaultQueue()
first, second = (queue.context.createBuffer(webcl.MEM_READ_WRITE, SIZE) for _ in range(2))
sent = np.random.default_rng(0).integers(0, 256, SIZE, np.uint8)
received = np.empty_like(sent)

for name, transfer in {
    "host to device": lambda: queue.enqueueWriteBuffer(first, False, 0, SIZE, sent),
    "within device": lambda: queue.enqueueCopyBuffer(first, second, 0, 0, SIZE),
    "device to host": lambda: queue.enqueueReadBuffer(second, False, 0, SIZE, received),
}.items():
    transfer()  # the first one also allocates
    queue.finish()
    started = time.perf_counter()
    for _ in range(TURNS):
        transfer()
    queue.finish()
    print(f"{name}: {SIZE * TURNS / (time.perf_counter() - started) / 1e9:.1f} GB/s")

assert np.array_equal(received, sent)

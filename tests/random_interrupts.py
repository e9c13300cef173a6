"""Sends SIGINT at seeded random moments into a mix of calls.

python tests/random_interrupts.py COUNT SEED

Every interrupt must arrive as one KeyboardInterrupt, every result must be right before and after
it, and no host array may stay held.
"""

import gc
import os
import random
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np

import webclpy as webcl

SOURCE = """
kernel void add(global int *y, global const int *x) { y[get_global_id(0)] += x[get_global_id(0)]; }
"""
RW = webcl.MEM_READ_WRITE

# Another process sends the signals, since a thread could do so only while it has the GIL.
SENDER = """
import os, signal, sys, time
for line in sys.stdin:
    time.sleep(float(line))
    os.kill(os.getppid(), signal.SIGINT)
"""


def round_trip(queue, add, x):
    queue.launch(add, min(len(x), 64), y := queue.upload(x), queue.upload(x * 0))
    return queue.download(y)


def in_place(queue, add, x):
    queue.run(add, min(len(x), 64), y := x.copy(), x * 0)
    return y


def staged(queue, add, x):
    queue.run(add, min(len(x), 64), y := x.repeat(2)[::2], x[::-1] * 0)
    return y


def gated(queue, add, x):
    gate, done, result = queue.context.createUserEvent(), webcl.WebCLEvent(), np.empty_like(x)
    other = queue.context.createCommandQueue()
    other.enqueueReadBuffer(queue.upload(x), False, 0, x.nbytes, result, [gate], done)
    gate.setStatus(webcl.COMPLETE)
    webcl.waitForEvents([done])
    return result


def mapped(queue, add, x):
    with queue.context.createBuffer(RW | webcl.MEM_USE_HOST_PTR, x.nbytes, x) as buffer:
        part = buffer.createSubBuffer(RW, 0, x.nbytes)
        view = queue.enqueueMapBuffer(part, True, webcl.MAP_READ, 0, x.nbytes)
        result = view.view(x.dtype).copy()
        queue.enqueueUnmapMemObject(part, view)
    return result


def called_back(queue, add, x):
    buffer = queue.context.createBuffer(RW, x.nbytes)
    result = np.empty_like(x)
    done = threading.Lock()
    done.acquire()
    queue.enqueueWriteBuffer(buffer, False, 0, x.nbytes, x)
    queue.enqueueReadBuffer(buffer, False, 0, x.nbytes, result)
    queue.finish(lambda: done.release())
    assert done.acquire(timeout=30)
    return result


def through_an_image(queue, add, x):
    image = queue.context.createImage(RW, {"width": 4, "height": len(x) // 4}, x)
    result = np.empty_like(x)
    queue.enqueueReadImage(image, True, (0, 0), (4, len(x) // 4), 0, result)
    return result


def with_a_new_kernel(queue, add, x):
    return round_trip(queue, add.getInfo(webcl.KERNEL_PROGRAM).createKernel("add"), x)


WORK = [
    round_trip,
    in_place,
    staged,
    gated,
    mapped,
    called_back,
    through_an_image,
    with_a_new_kernel,
]


def one_step(rng, queue, add, lent):
    work = rng.choice(WORK)
    x = np.arange(rng.choice([4, 1024] + [50_000] * (work is not through_an_image)), dtype="i4")
    x += rng.randrange(1000)
    lent.append(weakref.ref(x))
    assert np.array_equal(work(queue, add, x), x), work


def main(count, seed):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    rng, lent, lost = random.Random(seed), [], []
    sys.unraisablehook = lost.append
    queue = webcl.createContext().createCommandQueue()
    add = queue.context.buildProgram(SOURCE).createKernel("add")
    for _ in range(100):  # the driver compiles for each work size
        one_step(rng, queue, add, lent)

    # A function of its own, since in Python 3.13.0 an interrupt at a loop's jump escapes its `try`.
    def work_until(deadline):
        while not lost and time.monotonic() < deadline:
            one_step(rng, queue, add, lent)

    with subprocess.Popen([sys.executable, "-c", SENDER], stdin=subprocess.PIPE) as sender:
        for _ in range(count):
            deadline = time.monotonic() + 20
            try:
                os.write(sender.stdin.fileno(), b"%f\n" % (rng.random() * 2e-3))
                work_until(deadline)
                sys.exit(f"an interrupt was lost: {lost}")
            except KeyboardInterrupt:
                pass
            one_step(rng, queue, add, lent)
    add.release()  # rusticl's kernels hold their last arguments
    deadline = time.monotonic() + 10
    while held := sum(array() is not None for array in lent):
        assert time.monotonic() < deadline, f"{held} arrays are still held"
        gc.collect()
        time.sleep(0.05)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Makes seeded random calls on the binding, which may raise but must not crash.

python tests/random_calls.py COUNT SEED

Each call starts out right, and most then have an argument or two replaced.
"""

import random
import re
import sys
import traceback

import numpy as np

import webclpy as webcl

# No kernel touches memory: a kernel's stray access is not the binding's to stop.
SOURCE = """
typedef struct { char tag; float value; } Pair;
kernel void numbers(global float *a, int b, float c, uchar4 d) {}
kernel void others(local int *a, read_only image2d_t b, sampler_t c, global const Pair *d) {}
"""
RW = webcl.MEM_READ_WRITE


def world():
    """Right calls, and values that are mostly wrong."""
    context, foreign = webcl.createContext(), webcl.createContext()
    queue, program = context.createCommandQueue(), context.buildProgram(SOURCE)
    numbers, others = program.createKernel("numbers"), program.createKernel("others")
    host, wide = np.zeros(64, "f4"), np.zeros(1 << 16, "f4")
    small, large = queue.upload(host), context.createBuffer(RW, wide.nbytes)
    size = {"width": 4, "height": 4}
    image, twin = context.createImage(RW, size), context.createImage(RW, size)
    sampler = context.createSampler(False, webcl.ADDRESS_CLAMP, webcl.FILTER_NEAREST)
    queue.enqueueMarker(event := webcl.WebCLEvent())
    zero, box, tail = (0, 0, 0), (8, 2, 2), ([event], None)
    calls = [
        (queue.launch, numbers, 4, small, 1, 2.0, (1, 2, 3, 4)),
        (queue.run, numbers, (2, 2), host, 1, 2.0, b"abcd"),
        (queue.launch, others, 4, webcl.local(8), image, sampler, large),
        (queue.enqueueNDRangeKernel, numbers, 1, [0], [4], [2], *tail),
        *((numbers.setArg, *pair, None) for pair in enumerate([small, 1, 2.0, (1, 2, 3, 4)])),
        *((others.setArg, *pair) for pair in enumerate([webcl.local(8), image, sampler, large])),
        (queue.enqueueTask, others, *tail),
        (queue.enqueueReadBuffer, small, True, 0, 256, host),
        (queue.enqueueWriteBuffer, large, False, 4, 256, wide, *tail),
        (queue.enqueueCopyBuffer, small, large, 0, 8, 64, *tail),
        (queue.enqueueFillBuffer, large, b"ab", 0, 64, *tail),
        (queue.enqueueReadBufferRect, large, True, zero, zero, box, 16, 32, 0, 0, host, *tail),
        (queue.enqueueWriteBufferRect, small, False, zero, zero, box, 0, 0, 16, 32, host, *tail),
        (queue.enqueueCopyBufferRect, small, large, zero, zero, box, 0, 0, 16, 32, *tail),
        (queue.enqueueReadImage, image, True, (0, 0), (4, 4), 0, host.view("u1"), *tail),
        (queue.enqueueWriteImage, image, False, (1, 1), (2, 2), 16, host.view("u1"), *tail),
        (queue.enqueueCopyImage, image, twin, (0, 0), (1, 1), (2, 2), *tail),
        (queue.enqueueCopyImageToBuffer, image, large, (0, 0), (2, 2), 0, *tail),
        (queue.enqueueCopyBufferToImage, large, image, 0, (0, 0), (2, 2), *tail),
        (queue.enqueueMapBuffer, small, True, webcl.MAP_READ, 0, 16, *tail),
        (queue.enqueueUnmapMemObject, small, queue.enqueueMapBuffer(small, True, webcl.MAP_READ, 0, 8), *tail),
        (queue.enqueueBarrier, *tail),
        (queue.upload, host),
        (queue.upload, host[:8], small, 4),
        (queue.download, small, host, 0),
        (queue.download, image, None, 0),
        (queue.zeros, (2, 2), "f4"),
        (queue.uploadImage, host.reshape(4, 4, 4), None),
        (queue.enqueueFillImage, image, (0, 0, 0, 1), (0, 0), (2, 2), *tail),
        (queue.enqueueMapImage, twin, True, webcl.MAP_READ, (0, 0), (2, 2), *tail),
        (queue.enqueueMigrateMemObjects, [small, image], 0, *tail),
        (program.dtype, "Pair"),
        (context.createBuffer, RW | webcl.MEM_USE_HOST_PTR, 64, host),
        (context.createImage, RW, size, host.view("u1")),
        (lambda *values: context.createImage(RW, dict(zip(webcl.WebCLImageDescriptor(), values, strict=True)), wide),
         webcl.RGBA, webcl.FLOAT, 4, 4, 2, 64, 256),
        (context.createSampler, True, webcl.ADDRESS_REPEAT, webcl.FILTER_LINEAR),
        (context.createCommandQueue, queue.device, 0),
        (context.getSupportedImageFormats, RW, webcl.MEM_OBJECT_IMAGE2D),
        (large.createSubBuffer, RW, 0, 64),
        (program.createKernel, "numbers"),
        (program.getBuildInfo, queue.device, webcl.PROGRAM_BUILD_LOG),
        (numbers.getWorkGroupInfo, None, webcl.KERNEL_WORK_GROUP_SIZE),
        (numbers.getArgInfo, 0),
        (queue.device.getInfo, webcl.DEVICE_NAME),
        (event.getProfilingInfo, webcl.PROFILING_COMMAND_END),
        (event.setCallback, webcl.COMPLETE, lambda: None),
        (webcl.waitForEvents, [event], None),
    ]  # fmt: skip
    objects = [context, queue, program, numbers, others, small, large, image, twin, sampler, event]
    values = [
        *objects,
        *[large.createSubBuffer(RW, 4096, 512), small.createSubBuffer(RW, 0, 256)] * 3,
        context.createImage(RW, {**size, "depth": 2}),
        *(None, True, -1, 0, 1, 2, 3, 4, 7, 64, 255, 256, 257, 4096, 2**32, 2**63, 2**64, -(2**70)),
        *(
            1.5,
            float("nan"),
            1j,
            "text",
            b"",
            b"12345678",
            bytearray(9),
            {},
            size,
            object(),
            webcl.local(2**31),
        ),
        *(
            [],
            [1],
            [0, 0],
            [4, 4],
            [5, 1, 1],
            [-1, 0, 0],
            [2**62] * 3,
            [1.5],
            [event, None],
            [queue.device],
        ),
        *(
            np.int8(4),
            np.uint64(8),
            np.float32(2),
            np.array([None]),
            np.zeros(3, "U2"),
            np.zeros(2, "V0"),
        ),
        *(
            host[::2],
            host[1:],
            host[:0],
            host.reshape(8, 8).T,
            np.frombuffer(bytes(256), "f4"),
            np.zeros(()),
        ),
        *(webcl.WebCLEvent(), foreign.createBuffer(RW, 256), queue.upload(b""), queue.device),
    ]
    return calls, values, objects


def is_deliberate(error, right, given):
    """Whether we raised it, or else Python did for what is plainly no integer, list or flag."""
    if "truth value" in str(error):
        return any(type(a) is bool and a is not b for a, b in zip(right, given, strict=True))
    if re.search(
        "interpreted as an integer|integer scalar arrays|not iterable|over a 0-d", str(error)
    ):
        return True
    *_, line = lines = [frame.line for frame in traceback.extract_tb(error.__traceback__)]
    if "dtype = np.dtype(dtype)" in lines or "no device array" in str(error):
        return True
    return type(error) is TypeError and line.startswith("raise ")


def main(count, seed):
    rng, succeeded = random.Random(seed), 0
    for turn in range(count):
        if turn % 500 == 0:
            webcl.releaseAll()
            calls, values, objects = world()
        if turn % 500 > 400 and turn % 20 == 0:
            rng.choice(objects).release()
        function, *right = rng.choice(calls)
        arguments = right[:]
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            arguments[rng.randrange(len(arguments))] = rng.choice(values)
        try:
            function(*arguments)
            succeeded += 1
        except webcl.WebCLException:
            pass
        except (TypeError, ValueError) as error:
            if not is_deliberate(error, right, arguments):
                raise
    print(succeeded, count - succeeded)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Each kind of call on a real driver, beside PyOpenCL. Ours is on the left of each pair."""

import math
import subprocess
import sys
import threading
from pathlib import Path

import both
import direct
import numpy as np
import pyopencl as cl
import pyopencl.array
from harness import Row

import webclpy as webcl

SIZES = {"1 KiB": 1 << 10, "1 MiB": 1 << 20, "256 MiB": 1 << 28}

BY_SIZE = {
    "launch and wait": ("q.run(k, n, y, x, 2.0, 3)", "K(Q, (n,), None, Y, X, 2.0, 3).wait()"),
    "launch and finish": ("q.launch(k, n, y, x, 2.0, 3), q.finish()", "K(Q, (n,), None, Y, X, 2.0, 3), Q.finish()"),
    "launch, queued": ("q.launch(k, n, y, x, 2.0, 3)", "K(Q, (n,), None, Y, X, 2.0, 3)"),
    "enqueueNDRangeKernel, queued": ("q.enqueueNDRangeKernel(k, 1, None, [n])", "cl.enqueue_nd_range_kernel(Q, K, (n,), None)"),
    "run on host arrays": ("q.run(k, n, h, data, 2.0, 3)", "run_on_host(H)"),
    "blocking read": ("q.enqueueReadBuffer(x, True, 0, size, h)", "cl.enqueue_copy(Q, H, X)"),
    "blocking write": ("q.enqueueWriteBuffer(y, True, 0, size, h)", "cl.enqueue_copy(Q, Y, H)"),
    "write, queued": ("q.enqueueWriteBuffer(y, False, 0, size, h)", "kept.append(cl.enqueue_copy(Q, Y, H, is_blocking=False))"),
    "copy": ("q.enqueueCopyBuffer(x, y, 0, 0, size)", "cl.enqueue_copy(Q, Y, X, byte_count=size)"),
    "fill": ("q.enqueueFillBuffer(y, one, 0, size)", "cl.enqueue_fill_buffer(Q, Y, one, 0, size)"),
    "map and unmap": ("q.enqueueUnmapMemObject(y, q.enqueueMapBuffer(y, True, 3, 0, size))", "cl.enqueue_map_buffer(Q, Y, 3, 0, size, 'u1')[0].base.release(Q)"),
    "rectangular read": ("q.enqueueReadBufferRect(x, True, o, o, rect, 0, 0, 0, 0, h)", "cl.enqueue_copy(Q, H, X, buffer_origin=o, host_origin=o, region=rect)"),
    "rectangular write": ("q.enqueueWriteBufferRect(y, True, o, o, rect, 0, 0, 0, 0, h)", "cl.enqueue_copy(Q, Y, H, buffer_origin=o, host_origin=o, region=rect)"),
    "rectangular copy": ("q.enqueueCopyBufferRect(x, y, o, o, rect, 0, 0, 0, 0)", "cl.enqueue_copy(Q, Y, X, src_origin=o, dst_origin=o, region=rect)"),
    "image write": ("q.enqueueWriteImage(i, True, o, area, 0, h)", "cl.enqueue_copy(Q, I, H, origin=o, region=area)"),
    "image read": ("q.enqueueReadImage(i, True, o, area, 0, h)", "cl.enqueue_copy(Q, H, I, origin=o, region=area)"),
    "image copy": ("q.enqueueCopyImage(i, j, o, o, area)", "cl.enqueue_copy(Q, J, I, src_origin=o, dest_origin=o, region=area)"),
    "image to buffer": ("q.enqueueCopyImageToBuffer(j, y, o, area, 0)", "cl.enqueue_copy(Q, Y, J, offset=0, origin=o, region=area)"),
    "buffer to image": ("q.enqueueCopyBufferToImage(x, i, 0, o, area)", "cl.enqueue_copy(Q, I, X, offset=0, origin=o, region=area)"),
    "new buffer from an array": ("q.upload(h)", "cl.Buffer(C, RW | 32, hostbuf=H)"),
    "new zeroed buffer": ("c.createBuffer(RW, size)", "cl.enqueue_fill_buffer(Q, cl.Buffer(C, RW, size), zero, 0, size).wait()"),
    "zeros": ("q.zeros(n, np.float32)", "cl.array.zeros(Q, n, np.float32).finish()"),
    "upload to a buffer": ("q.upload(h, y)", "cl.enqueue_copy(Q, Y, H)"),
    "download to an array": ("q.download(x, h)", "cl.enqueue_copy(Q, H, X)"),
    "uploadImage": ("q.uploadImage(pixels)", "cl.image_from_array(C, pixels, 4)"),
    "download an image": ("q.download(i)", "cl.enqueue_copy(Q, np.empty_like(pixels), I, origin=o, region=area)"),
    "new buffer (PyOpenCL's is not zeroed)": ("c.createBuffer(RW, size)", "cl.Buffer(C, RW, size)"),
    "new image from an array": ("c.createImage(RW, described, h)", "cl.create_image(C, RW | 32, floats, area, hostbuf=H)"),
}  # fmt: skip

ONCE = {
    "marker and wait": ("q.enqueueMarker(e := webcl.WebCLEvent()), webcl.waitForEvents([e])", "cl.enqueue_marker(Q).wait()"),
    "barrier": ("q.enqueueBarrier()", "cl.enqueue_barrier(Q)"),
    "finish, idle": ("q.finish()", "Q.finish()"),
    "user event": ("c.createUserEvent().setStatus(0)", "cl.UserEvent(C).set_status(0)"),
    "callback, until it has run": ("call_back(c.createUserEvent, 'setCallback', 'setStatus')", "call_back(lambda: cl.UserEvent(C), 'set_callback', 'set_status')"),
    "sub-buffer": ("x.createSubBuffer(RW, 0, 64)", "X.get_sub_region(0, 64)"),
    "sampler": ("c.createSampler(False, 0x1131, 0x1140)", "cl.Sampler(C, False, 0x1131, 0x1140)"),
    "device info": ("d.getInfo(webcl.DEVICE_NAME)", "D.get_info(webcl.DEVICE_NAME)"),
    "buffer info": ("x.getInfo(webcl.MEM_SIZE)", "X.get_info(webcl.MEM_SIZE)"),
    "profiling info": ("timed.getProfilingInfo(0x1283)", "TIMED.get_profiling_info(0x1283)"),
    "fromHandle of a new buffer": ("webcl.WebCLBuffer.fromHandle(X.int_ptr, np.float32)", "cl.array.Array(Q, n, np.float32, data=cl.Buffer.from_int_ptr(X.int_ptr))"),
    "build, cached by the driver": ("c.buildProgram(source).createKernel('scale')", "cl.Kernel(cl.Program(C, source).build(cache_dir=False), 'scale')"),
}  # fmt: skip


def call_back(new_event, set_callback, set_status):
    event, has_run = new_event(), threading.Lock()
    has_run.acquire()
    getattr(event, set_callback)(webcl.COMPLETE, lambda _: has_run.release())
    getattr(event, set_status)(webcl.COMPLETE)
    has_run.acquire()


def prepared(objects, size):
    scope = both.with_buffers(objects, size)
    context, queue, kernel, data = scope["C"], scope["Q"], scope["K"], scope["h"].copy()
    side = math.isqrt(size // 16)
    floats = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    described = {"width": side, "height": side, "channelType": webcl.FLOAT}
    scope |= {
        "o": (0, 0, 0),
        "rect": (side * 16, side, 1),
        "area": (side, side),
        "data": data,
        "pixels": data.reshape(side, side, 4),
        "kept": [],
    }
    scope |= {"one": np.float32(1), "zero": np.float32(0), "floats": floats, "described": described}
    for name in "ij":
        scope[name] = scope["c"].createImage(webcl.MEM_READ_WRITE, described, data)
        scope[name.upper()] = cl.create_image(context, 33, floats, (side, side), hostbuf=data)
    for index, value in enumerate([scope["y"], scope["x"], 2.0, 3]):
        scope["k"].setArg(index, value)

    def run_on_host(result):
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        y, x = cl.Buffer(context, flags, hostbuf=result), cl.Buffer(context, flags, hostbuf=data)
        kernel(queue, (len(data),), None, y, x, 2.0, 3)
        cl.enqueue_copy(queue, result, y)

    return scope | {"run_on_host": run_on_host}


def row(name, pair, scope, in_c, target=1):
    def settle():
        scope["q"].finish()
        scope["Q"].finish()
        scope["kept"].clear()

    def agree(*results):
        theirs = np.empty_like(scope["H"])
        cl.enqueue_copy(scope["Q"], theirs, scope["Y"])
        return np.array_equal(scope["q"].download(scope["y"]), theirs) and np.array_equal(
            scope["h"], scope["H"]
        )

    scope["K"].set_args(scope["Y"], scope["X"], 2.0, 3)
    return Row(name, pair[0], {"PyOpenCL": pair[1]}, target, agree, scope, settle, in_c=in_c)


def seconds_alone(statement, library):
    """webclpy tunes PoCL's threads as it starts them, and so also for a PyOpenCL in its process."""
    script = f"""
import statistics, timeit, pyopencl
if {library == "pyopencl"}:
    [platform.get_devices() for platform in pyopencl.get_platforms() if "Portable" in platform.name]
import both
scope = both.with_buffers(both.scope(), 1024)
print(statistics.median(timeit.repeat({statement!r}, globals=scope, number=200, repeat=21)) / 200)
"""
    return float(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent))


def rows(folder):
    objects = both.scope()
    library = direct.build(folder, polls=objects["c"]._handle.quirks.suits_polling)
    for label, size in SIZES.items():
        scope = prepared(objects, size)
        for name, pair in BY_SIZE.items():
            is_headline = size == 1024 and name in ("launch and wait", "blocking read")
            target = 3 if is_headline else None if "not zeroed" in name else 1
            target = 0.5 if size == 1024 and name.endswith("from an array") else target
            yield row(f"{name}, {label}", pair, scope, direct.timer(library, name, scope), target)

    scope = prepared(objects, 1024)
    for name in "launch and wait", "launch and finish", "blocking read":
        ours, theirs = BY_SIZE[name]
        peers = {"PyOpenCL alone": lambda: seconds_alone(theirs, "pyopencl")}
        yield Row(
            f"{name}, 1 KiB, each in its own process",
            lambda: seconds_alone(ours, "webclpy"),
            peers,
            3,
            lambda *_: True,
            times_itself=True,
        )

    profiled = scope["c"].createCommandQueue(webcl.QUEUE_PROFILING_ENABLE)
    profiled.enqueueReadBuffer(
        scope["x"], True, 0, 1024, scope["h"], None, timed := webcl.WebCLEvent()
    )
    theirs = cl.CommandQueue(scope["C"], properties=webcl.QUEUE_PROFILING_ENABLE)
    scope |= {
        "timed": timed,
        "TIMED": cl.enqueue_copy(theirs, scope["H"], scope["X"]),
        "call_back": call_back,
        "source": both.SOURCE,
    }
    for name, pair in ONCE.items():
        target = 0.5 if name in ("user event", "sub-buffer", "sampler", "profiling info") else 1
        yield row(name, pair, scope, direct.timer(library, name, scope), target)

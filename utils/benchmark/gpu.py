"""What decides whether a GPU is worth the trip. It runs on any device, beside whichever peers are there."""

from collections import deque

import numpy as np
import recordings
from events import evutils, evutils_ways, frame_counter, numba, read_row
from harness import Row, optional

import webclpy as webcl
from webclpy.samples import base64, evt, filters

pybase64, cupy = optional("pybase64"), optional("cupy")
both = optional("pyopencl") and optional("both")

TRANSFER_BYTES = 256_000_000


def binding_rows(queue):
    data, pinned = np.ones(TRANSFER_BYTES, "u1"), queue.pinnedArray(TRANSFER_BYTES, "u1")
    pinned[...] = 1
    scope = both.with_buffers(both.scope(), 1024) if both else own_scope(queue)
    scope |= {"data": data, "big": scope["q"].upload(data)}
    if both:
        scope["BIG"] = scope["cl"].Buffer(scope["C"], 32, hostbuf=data)  # COPY_HOST_PTR

    def settle():
        for name in scope.keys() & {"q", "Q"}:
            scope[name].finish()

    own, same = (
        scope["big"],
        lambda ours, theirs: not isinstance(ours, np.ndarray) or np.array_equal(ours, data),
    )
    for name, ours, theirs, target, limit in [
        ("upload, 256 MB", "q.upload(data, big)", "cl.enqueue_copy(Q, BIG, data)", 2, lambda: scope["q"].upload(pinned, own)),
        ("download, 256 MB", "q.download(big)", "cl.enqueue_copy(Q, np.empty_like(data), BIG)", 2, lambda: scope["q"].download(own, pinned)),
        ("launch and wait", "q.run(k, n, y, x, 2.0, 3)", "K(Q, (n,), None, Y, X, 2.0, 3).wait()", 1, None),
        ("a queued launch", "q.launch(k, n, y, x, 2.0, 3)", "K(Q, (n,), None, Y, X, 2.0, 3)", 1, None),
    ]:  # fmt: skip
        yield Row(
            name + " (the limit is from pinned memory)" * bool(limit),
            ours,
            {"PyOpenCL": theirs} if both else {},
            target,
            same,
            scope,
            settle,
            limit,
        )


def own_scope(queue):
    source = "kernel void k(global float *y, global const float *x, float a, int n) { y[get_global_id(0)] = a * x[get_global_id(0)] + n; }"
    kernel = queue.context.buildProgram(source).createKernel("k")
    return {
        "q": queue,
        "k": kernel,
        "n": 256,
        "x": queue.zeros(256, "f4"),
        "y": queue.zeros(256, "f4"),
    }


def event_rows(queue, path, scene):
    yield (on_host := read_row(f"evt.read, {scene}, 100 MB", path, 4))
    yield Row(
        f"evt.read on_device, {scene}, 100 MB",
        lambda: evt.read(path, on_device=True),
        on_host.peers,
        15,
        lambda ours, theirs: np.array_equal(queue.download(ours.t), theirs.t),
        settle=queue.finish,
    )

    def last(frames):
        return deque(frames, maxlen=1)[0]

    peers = {}
    if evutils and numba:
        frames_of = frame_counter(recordings.short(scene)[1], "int32")
        peers = evutils_ways(
            path, lambda chunks: last(frames_of(chunks)), delta_t=10_000, reuse_buffers=True
        )
    yield Row(
        f"evt.frames of 10 ms on_device, {scene}, 100 MB",
        lambda: last(evt.frames(path, 10_000, on_device=True)),
        peers,
        20,
        lambda ours, theirs: np.array_equal(queue.download(ours), theirs),
        settle=queue.finish,
    )


def filter_rows(queue):
    image = np.random.default_rng(0).random((2160, 3840), np.float32)
    ours, weights = queue.upload(image), np.random.default_rng(1).random((5, 5), np.float32)
    ndimage, theirs = (
        (optional("cupyx.scipy.ndimage"), cupy.asarray(image)) if cupy else (None, None)
    )

    def settle():
        queue.finish()
        if cupy:
            cupy.cuda.Device().synchronize()

    for name, our_way, their_way in [
        ("box radius 4", lambda: filters.box(ours, 4), lambda: ndimage.uniform_filter(theirs, 9, mode="mirror")),
        ("gaussian sigma 2", lambda: filters.gaussian(ours, 2), lambda: ndimage.gaussian_filter(theirs, 2, mode="mirror")),
        ("convolve 5x5", lambda: filters.convolve(ours, weights), lambda: ndimage.correlate(theirs, cupy.asarray(weights), mode="mirror")),
    ]:  # fmt: skip
        yield Row(
            f"{name}, float32, 4K, device to device",
            our_way,
            {"CuPy": their_way} if cupy else {},
            2,
            lambda found, expected: np.allclose(queue.download(found), expected.get(), 1e-4),
            settle=settle,
        )


def rows(folder):
    queue = webcl.defaultQueue()
    yield from binding_rows(queue)
    for scene in "sparse", "dense":
        yield from event_rows(queue, recordings.write(folder, scene, 100), scene)
    data = np.random.default_rng(0).bytes(72_000_000)
    text = base64.encode(data).tobytes()
    for name, ours, theirs in [
        ("encode", lambda: base64.encode(data), lambda: pybase64.b64encode(data)),
        ("decode", lambda: base64.decode(text), lambda: pybase64.b64decode(text, validate=True)),
    ]:
        peers = {"pybase64": theirs} if pybase64 else {}
        yield Row(f"base64 {name}, 96 MB", ours, peers, 2, lambda a, b: a.tobytes() == b)
    yield from filter_rows(queue)

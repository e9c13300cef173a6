"""`webclpy demo`."""

import argparse
import io
from base64 import encodebytes
from typing import Any

import numpy as np

import webclpy as webcl

from ..samples import base64, evt, filters
from . import _scene
from .devices import describe

# What was done, the results, and what they should be.
Outcome = tuple[str, list[Any], list[Any]]

_SAXPY = """
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    queue, all_right = webcl.defaultQueue(), True
    print(f"device  {describe(queue.device)}")
    for name, step in STEPS.items():
        what, actual, expected = step(queue, 1)
        is_right = all(map(np.array_equal, actual, expected))
        print(f"{name:<7} {what}: {'correct' if is_right else 'WRONG'}", flush=True)
        all_right &= is_right
    return 0 if all_right else 1


def _kernel(queue: webcl.WebCLCommandQueue, scale: float) -> Outcome:
    saxpy = queue.context.buildProgram(_SAXPY).createKernel("saxpy")
    x = np.arange(100_000 * scale, dtype=np.float32)
    y = np.ones_like(x)
    queue.run(saxpy, len(y), y, x, 2)
    return f"y += 2 * x on {len(y):,} floats", [y], [1 + 2 * x]


def _recording(queue: webcl.WebCLCommandQueue, scale: float) -> Outcome:
    # It starts just before the clock rolls over.
    length = int(100_000 * scale)
    scene = _scene.scene(2 * length, length, start=2**24 - length // 2, tick=50)
    events = evt.read(io.BytesIO(_scene.HEADER + _scene.encode_evt3(scene)), queue=queue)
    what = f"{len(events):,} events from a generated EVT3 recording"
    return what, [events[name] for name in scene], list(scene.values())


def _base64(queue: webcl.WebCLCommandQueue, scale: float) -> Outcome:
    data = np.random.default_rng(0).integers(0, 256, int(1e6 * scale), np.uint8)
    text = np.frombuffer(encodebytes(data.tobytes()), np.uint8)
    results = [base64.encode(data, wrap=76, queue=queue), base64.decode(text, queue=queue)]
    return f"{len(data):,} bytes to text and back", results, [text, data]


def _filters(queue: webcl.WebCLCommandQueue, scale: float) -> Outcome:
    image = np.zeros((int(480 * scale), 640), np.uint8)
    image[:, 320:] = 200
    # The blur makes a ramp from column 317 to 322, all of which the gradient sees.
    ramp, edge = image.copy(), np.full_like(image, 255)
    ramp[:, 317:323], edge[1:-1, 317:323] = range(0, 201, 40), 0
    results = [filters.box(image, 2, queue=queue), filters.step(ramp, queue=queue)]
    return f"an edge in a 640x{len(image)} picture, blurred and found again", results, [ramp, edge]


STEPS = {"kernel": _kernel, "evt": _recording, "base64": _base64, "filters": _filters}

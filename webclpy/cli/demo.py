"""`webclpy demo`."""

import argparse
import io
from base64 import encodebytes

import numpy as np

import webclpy as webcl

from ..samples import base64, evt, filters
from . import _scene
from .devices import describe

_SAXPY = """
kernel void saxpy(global float *y, global const float *x, float a) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    print(f"device  {describe(webcl.defaultQueue().device)}")
    all_right = True
    for name, step in STEPS.items():
        what, is_right = step()
        print(f"{name:<7} {what}: {'correct' if is_right else 'WRONG'}", flush=True)
        all_right &= is_right
    return 0 if all_right else 1


def _kernel() -> tuple[str, bool]:
    queue = webcl.defaultQueue()
    saxpy = queue.context.buildProgram(_SAXPY).createKernel("saxpy")
    x = np.arange(100_000, dtype=np.float32)
    y = np.ones_like(x)
    queue.run(saxpy, len(y), y, x, 2)
    return f"y += 2 * x on {len(y):,} floats", np.array_equal(y, 1 + 2 * x)


def _recording() -> tuple[str, bool]:
    # It starts just before the clock rolls over.
    scene = _scene.scene(200_000, 100_000, start=2**24 - 50_000, tick=50)
    events = evt.read(io.BytesIO(_scene.HEADER + _scene.encode_evt3(scene)))
    is_right = all(np.array_equal(events[name], column) for name, column in scene.items())
    return f"{len(events):,} events from a generated EVT3 recording", is_right


def _base64() -> tuple[str, bool]:
    data = np.random.default_rng(0).bytes(1_000_000)
    text = bytes(base64.encode(data, wrap=76))
    is_right = text == encodebytes(data) and bytes(base64.decode(text)) == data
    return f"{len(data):,} bytes to text and back", is_right


def _filters() -> tuple[str, bool]:
    image = np.zeros((480, 640), np.uint8)
    image[:, 320:] = 200
    # The blur makes a ramp from column 318 to 321, whose ends the 3x3 gradient also sees.
    blurred = filters.box(image, 2)
    edges = np.full_like(image, 255)
    edges[1:-1, 317:323] = 0
    is_right = (blurred[:, 317:323] == np.arange(0, 201, 40)).all()
    return "a 640x480 edge, blurred and found again", is_right and np.array_equal(
        filters.step(blurred), edges
    )


STEPS = {"kernel": _kernel, "evt": _recording, "base64": _base64, "filters": _filters}

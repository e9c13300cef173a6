"""The binding's own cost: on standin.c, whose calls return at once, and at import."""

import compileall
import itertools
import subprocess
import sys
from pathlib import Path

import both
import numpy as np
from harness import Row

import webclpy


def import_seconds(module):
    code = f"import numpy, time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def rows(folder):
    scope = both.with_buffers(both.scope(), 1024)
    scope |= {"a": np.float32(2), "turn": itertools.cycle(range(1000)).__next__}
    for name, ours, theirs, target in [
        ("launch, 2 buffers and 2 changing scalars", "q.launch(k, n, y, x, i := turn(), i)", "K(Q, (n,), None, Y, X, i := turn(), i)", 3),
        ("launch with a 2-D size and a local size", "q.launch(k, (16, 16), y, x, 2.0, 3, localSize=(4, 4))", "K(Q, (16, 16), (4, 4), Y, X, 2.0, 3)", None),
        ("setArg of a NumPy scalar", "k.setArg(2, a)", "K.set_arg(2, a)", 10),
        ("blocking 1 KiB read", "q.enqueueReadBuffer(x, True, 0, 1024, h)", "cl.enqueue_copy(Q, H, X)", 1.5),
        ("blocking 1 KiB write", "q.enqueueWriteBuffer(x, True, 0, 1024, h)", "cl.enqueue_copy(Q, X, H)", 1.5),
    ]:  # fmt: skip
        # The stand-in computes nothing; the `calls` suite compares the results of these calls.
        yield Row(f"stand-in: {name}", ours, {"PyOpenCL": theirs}, target, lambda *_: True, scope)

    compileall.compile_dir(Path(webclpy.__file__).parent, quiet=1)  # as pip does when it installs
    ours, theirs = (
        lambda module=module: import_seconds(module) for module in ("webclpy", "pyopencl")
    )
    yield Row(
        "import, beyond NumPy", ours, {"PyOpenCL": theirs}, 3, lambda *_: True, times_itself=True
    )

"""The binding's own cost: on standin.c, whose calls return at once, and at import."""

import compileall
import itertools
import subprocess
import sys
from pathlib import Path

import both
import numpy as np
from harness import Row
from pyopencl import cltypes

import webclpy
from webclpy._arguments import types
from webclpy._compiler.reflection import Reflection


def import_seconds(module):
    code = f"import numpy, time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def with_other_types(scope):
    """The stand-in compiles nothing, so it is given the answers of a real device about its types."""
    real = types.NUMERIC["float"]
    pair = types.struct_of([types.Member("a", 0, real), types.Member("b", 4, real)], 8, 4)
    Reflection._ask_units = lambda *_: {"real": real, "Pair": pair}
    program = scope["k"].getInfo(webclpy.KERNEL_PROGRAM)
    for name, dtype in ("typedef", np.float32), ("vector", cltypes.float4), ("struct", pair.dtype):
        scope[name] = program.createKernel(f"by_{name}")
        scope[name.upper()] = theirs = scope["cl"].Kernel(scope["P"], f"by_{name}")
        theirs.set_scalar_arg_dtypes([None, None, dtype, np.int32])
    return scope | {"pair": np.ones(1, pair.dtype)[0], "four": cltypes.make_float4(1, 2, 3, 4)}


def rows(folder):
    scope = with_other_types(both.with_buffers(both.scope(), 1024))
    scope |= {"a": np.float32(2), "turn": itertools.cycle(range(1000)).__next__}
    for name, ours, theirs, target in [
        ("launch, 2 buffers and 2 changing scalars", "q.launch(k, n, y, x, i := turn(), i)", "K(Q, (n,), None, Y, X, i := turn(), i)", 3),
        ("launch with a 2-D size and a local size", "q.launch(k, (16, 16), y, x, 2.0, 3, localSize=(4, 4))", "K(Q, (16, 16), (4, 4), Y, X, 2.0, 3)", None),
        ("launch with a typedef", "q.launch(typedef, n, y, x, i := turn(), i)", "TYPEDEF(Q, (n,), None, Y, X, i := turn(), i)", 3),
        ("launch with a vector as a tuple", "q.launch(vector, n, y, x, (1.0, 2.0, 3.0, 4.0), 3)", "VECTOR(Q, (n,), None, Y, X, four, 3)", 2),
        ("launch with a vector as a NumPy value", "q.launch(vector, n, y, x, four, 3)", "VECTOR(Q, (n,), None, Y, X, four, 3)", 2),
        ("launch with a struct", "q.launch(struct, n, y, x, pair, 3)", "STRUCT(Q, (n,), None, Y, X, pair, 3)", 2),
        ("launch with NULL", "q.launch(k, n, y, webcl.NULL, 2.0, 3)", "K(Q, (n,), None, Y, None, 2.0, 3)", None),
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

"""What `webclpy check` and `webclpy profile` cost. Each way runs in a process of its own."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import Row

OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
PRELUDE = """
import statistics, sys, timeit, numpy as np, webclpy as webcl
side, count, properties = map(int, sys.argv[1:])
queue = webcl.defaultQueue().context.createCommandQueue(properties)
kernel = queue.context.buildProgram('''
kernel void smooth(global float *next, global const float *last) {
    int side = get_global_size(0), x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    next[i] = (last[i - (x > 0)] + last[i + (x < side - 1)] + last[i - side * (y > 0)] + last[i + side * (y < side - 1)]) / 4;
}''').createKernel("smooth")
a, b = (queue.upload(np.ones((side, side), np.float32)) for _ in range(2))
def steps():
    for _ in range(count):
        queue.launch(kernel, (side, side), a, b)
    queue.finish()
print(statistics.median(timeit.repeat(steps, number=1, repeat=7)) / count)
"""


def rows(folder):
    (script := folder / "steps.py").write_text(PRELUDE)

    def seconds(command, *numbers, **environment):
        start = ["-m", "webclpy", *command] if command else []
        line = [sys.executable, *start, script, *map(str, numbers)]
        return float(
            subprocess.run(
                line, env=os.environ | environment, capture_output=True, check=True
            ).stdout
        )

    def row(name, ours, peer, theirs, target=None):
        return Row(name, ours, {peer: theirs}, target, lambda *_: True, times_itself=True)

    for side in 16, 1536, 4096:
        work = side, 2000 if side == 16 else 20, 0
        target = None if side == 16 else 0.91
        yield row(
            f"check: a {side}x{side} stencil",
            partial(seconds, ["check"], *work),
            "unchecked",
            partial(seconds, [], *work),
            target,
        )
    if OCLGRIND.exists():
        simulated = partial(
            seconds, [], 256, 1, 0, OCL_ICD_VENDORS=str(OCLGRIND), WEBCLPY_DEVICE=""
        )
        yield row(
            "check: a 256x256 stencil",
            partial(seconds, ["check"], 256, 100, 0),
            "Oclgrind",
            simulated,
            100,
        )
    for name, flags in ("", []), (", with a trace", ["-o", folder / "trace.json"]):
        ours = partial(seconds, ["profile", *flags], 4, 20_000, 0)
        plain = partial(seconds, [], 4, 20_000, 2)
        yield row(f"profile: a tiny launch{name}", ours, "a profiling queue", plain)

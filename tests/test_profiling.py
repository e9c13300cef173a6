"""`webclpy profile`."""

import json
import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INTERRUPTED

from webclpy._profiler import Tally, Trace

SCRIPT = """
import sys, numpy as np, webclpy as webcl
queue = webcl.defaultQueue()
kernel = queue.context.buildProgram("kernel void twice(global int *p) { p[get_global_id(0)] *= 2; }").createKernel("twice")
data, other = queue.upload(np.ones(250, "i4")), queue.context.createCommandQueue()
assert other.getInfo(webcl.QUEUE_PROPERTIES) == 0
for _ in range(300):
    queue.launch(kernel, 4, data)
queue.download(data)
for _ in range(3):
    other.enqueueCopyBuffer(data, queue.zeros(250, "i4"), 0, 0, 1000)
other.download(queue.uploadImage(np.zeros((5, 5, 4), "f4")))
print(sys.argv[1:])
"""


def profile(folder, ending, *arguments):
    (folder / "script.py").write_text(SCRIPT + ending)
    command = [sys.executable, "-m", "webclpy", "profile", "-o", "trace.json", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("", 0),
        ("sys.exit(7)", 7),
        ("raise KeyError('mine')", 1),
        ("raise KeyboardInterrupt", INTERRUPTED),
    ],
)
def test_the_table_and_the_trace(tmp_path, ending, status):
    done = profile(tmp_path, ending, *(["script.py"] if status else ["-m", "script"]), "-o", "x")
    assert (done.returncode, done.stdout) == (status, "['-o', 'x']\n")
    assert ("KeyError: 'mine'" in done.stderr) == (status == 1)
    for row in (
        r"twice +300 ",
        r"copy buffer +3 .* 3 kB",
        r"read buffer +1 .* 1 kB",
        r"read image +1 .* 400 B",
        "builds +1 ",
        "waits",
    ):
        assert re.search(rf"^  {row}", done.stderr, re.MULTILINE), done.stderr

    events = json.loads((tmp_path / "trace.json").read_text("utf-8"))["traceEvents"]
    tracks = {
        event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"
    }
    slices = [event for event in events if event["ph"] == "X"]
    assert {name.split(":")[0] for name in tracks.values()} == {"host", "queue 1", "queue 2"}
    assert sum(event["name"] == "twice" for event in slices) == 300
    assert all(0 <= event["ts"] < 120e6 and event["dur"] >= 0 for event in slices)
    for track in tracks:
        own = [event for event in slices if event["tid"] == track]
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(own))


def test_a_script_is_not_overwritten(tmp_path):
    done = profile(tmp_path, "", "-o", "script.py", "other.py")
    assert done.returncode == 1 and (tmp_path / "script.py").read_text() == SCRIPT


@given(st.text())
def test_names_stay_text(tmp_path, name):
    trace = Trace((tmp_path / "trace.json").open("w", encoding="utf-8"))
    trace.add(name, [(name, 0, 1, 0)])
    trace.close()
    *_, track, piece = json.loads((tmp_path / "trace.json").read_text("utf-8"))["traceEvents"]
    assert track["args"]["name"] == piece["name"] == name


def test_a_row_takes_bounded_memory():
    tally, times = Tally(), np.random.default_rng(0).lognormal(-10, 1, (100, 10_000))
    for batch in times:
        tally.recent += batch.tolist()
        tally.fold()
    assert (tally.count, tally.seconds) == (times.size, pytest.approx(times.sum()))
    assert tally.median == pytest.approx(np.median(times), rel=0.005)
    assert len(tally._histogram) < 2000

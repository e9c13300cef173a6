"""How the samples behave across sizes: where they overtake a peer, and at ten times the usual."""

import base64 as standard
import subprocess
import sys

import numpy as np
import recordings
from harness import optional, seconds_of, shown
from images import opencv_step, picture

from webclpy.samples import base64, evt, filters

evutils, evt3, pybase64, cv2 = map(optional, ["evutils.io", "evt3", "pybase64", "cv2"])

PEAK = """
import re, statistics, timeit, numpy as np
from webclpy.samples import base64, evt, filters
def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 977
def prepared(scale):
    return {prepare}
def work(given):
    return {work}
work(prepared(0.1))
given = prepared({scale})
open("/proc/self/clear_refs", "w").write("5")  # forgets the peak so far
before = megabytes("VmRSS")
seconds = statistics.median(timeit.repeat(lambda: work(given), number=1, repeat=11))
print(seconds, megabytes("VmHWM") - before)
"""


def contests(folder):
    """Each one's name, and a function of a size in bytes that gives our way and the peers' ways."""

    def events(size):
        words = np.concatenate(
            list(recordings.evt3_parts(recordings.short("dense")[0], size / 1e6 + 1))
        )
        (path := folder / "cut.raw").write_bytes(
            recordings.header("EVT3", 1280, 720) + words[: size // 2].tobytes()
        )
        return (
            lambda: evt.read(path),
            lambda: evutils.EventReader(path).read_all(),
            lambda: evt3.decode_file(str(path)),
        )

    def decoding(peer, size):
        text = standard.b64encode(np.random.default_rng(0).bytes(size // 4 * 3))
        return lambda: base64.decode(text), lambda: peer.b64decode(text, validate=True)

    def filtering(ours, theirs, size):
        image = picture((round(size**0.5),) * 2, "uint8")
        return lambda: ours(image), lambda: theirs(image)

    if evutils and evt3:
        yield "evt.read, dense | evutils or evt3", events
    yield "base64 decode | standard library", lambda size: decoding(standard, size)
    if pybase64:
        yield "base64 decode | pybase64", lambda size: decoding(pybase64, size)
    for name, ours, theirs in [
        ("step", filters.step, lambda a: opencv_step(a, 100)),
        ("box radius 4", lambda a: filters.box(a, 4), lambda a: cv2.blur(a, (9, 9))),
        ("gaussian sigma 2", lambda a: filters.gaussian(a, 2), lambda a: cv2.GaussianBlur(a, (0, 0), 2)),
    ] if cv2 else []:  # fmt: skip
        yield f"{name}, uint8 x1 | OpenCV", lambda size: filtering(ours, theirs, size)


def last_lost(contest):
    for size in (32_768_000 >> halvings for halvings in range(16)):
        ours, *theirs = map(seconds_of, contest(size))
        if min(theirs) < ours:
            return f"{size // 1000:,} kB"
    return "none"


def rows(folder):
    yield "\n| work | peer | largest size that the peer wins, halving from 32,768 kB |\n|---|---|--:|"
    for name, contest in contests(folder):
        yield lambda: f"| {name} | {last_lost(contest)} |"

    def measured(prepare, work, scale):
        for size in 10, 100 * scale:
            recordings.write(folder, "dense", size)
        script = PEAK.format(prepare=prepare, work=work, scale=scale)
        seconds, megabytes = map(
            float, subprocess.check_output([sys.executable, "-c", script]).split()
        )
        return f"{shown(seconds)}, {megabytes:,.0f} MB"

    recording = f"{str(folder)!r} + f'/dense-{{100 * scale:.0f}}-EVT3.raw'"
    yield "\n| work | time and added memory | at ten times the size |\n|---|--:|--:|"
    for name, prepare, work in [
        ("evt.read, dense, 100 MB", recording, "evt.read(given)"),
        ("evt.chunks of 10 ms, dense, 100 MB", recording, "sum(map(len, evt.chunks(given, microseconds=10_000)))"),
        ("evt.frames of 10 ms, dense, 100 MB", recording, "sum(map(len, evt.frames(given, 10_000)))"),
        ("base64 decode wrapped, 96 MB", "(b'QUJD' * 19 + b'\\n') * int(1_250_000 * scale)", "base64.decode(given)"),
        ("base64 encode wrapped, 96 MB", "b'ABC' * int(24e6 * scale)", "base64.encode(given, wrap=76)"),
        ("gaussian sigma 2, uint8 x3, 4K", "np.ones((int(2160 * scale), 3840, 3), 'u1')", "filters.gaussian(given, 2)"),
    ]:  # fmt: skip
        yield lambda: f"| {name} | {measured(prepare, work, 1)} | {measured(prepare, work, 10)} |"

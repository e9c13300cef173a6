"""The event reader, on files in the page cache."""

import json
import subprocess
import sys

import numpy as np
import recordings
from harness import Row, copying, first_call_row, optional

from webclpy.samples import evt

evutils, evt3, numba = optional("evutils.io"), optional("evt3"), optional("numba")

STREAMING_SCRIPT = """
import sys
from evutils.io import EventReader
print(sum(len(chunk) for chunk in EventReader(sys.argv[1], n_events=1 << 18, reuse_buffers=True)))
"""


def same_events(ours, theirs):
    return all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in "xypt")


def total(chunks):
    return sum(map(len, chunks))


def read_row(name, path, target):
    peers = {"evutils": lambda: evutils.EventReader(path).read_all()} if evutils else {}
    if evt3 and "EVT3" in path.name:
        peers["evt3"] = lambda: evt3.decode_file(str(path))
    limit = copying(path.stat().st_size, 14 * evt.info(path).events)
    return Row(name, lambda: evt.read(path), peers, target, same_events, limit=limit)


def evutils_ways(path, consume, **options):
    """Its chunks that stay valid, as ours do, with and without its reading thread."""
    return {
        name: lambda more=more: consume(evutils.EventReader(path, **options, **more))
        for name, more in {"evutils": {}, "evutils (async)": {"async_read": True}}.items()
        if evutils
    }


def frame_counter(size, dtype):
    most = np.iinfo(dtype).max

    @numba.njit(nogil=True)
    def accumulate(x, y, p, frame):
        for index in range(len(x)):
            if x[index] < frame.shape[2] and y[index] < frame.shape[1]:
                at = p[index], y[index], x[index]
                frame[at] += most > 65535 or frame[at] != most
        return frame

    return lambda chunks: (
        accumulate(c.x, c.y, c.p, np.zeros((2, size[1], size[0]), dtype)) for c in chunks
    )


def sample(frames):
    return sum(int(frame[1, 100, ::16].sum()) for frame in frames)


def frames_row(path, scene, dtype):
    frames_of, info = frame_counter(recordings.short(scene)[1], dtype), evt.info(path)
    # Its chunks need not outlive their counting.
    options = {"delta_t": 10_000, "reuse_buffers": True}
    peers = evutils_ways(path, lambda chunks: sample(frames_of(chunks)), **options)
    frame = np.empty(2 * info.width * info.height, dtype).view("u1")
    count = (info.last_t - info.first_t) // 10_000 + 1
    return Row(
        f"evt.frames of 10 ms, {scene}, {dtype}",
        lambda: sample(evt.frames(path, 10_000, dtype=dtype)),
        peers,
        5,
        limit=lambda: [frame.fill(0) for _ in range(count)],
    )


def window_rows(path, scene):
    """Twenty windows from all over the file. A reader that stays open has an index too."""
    recording = evt.open(path)
    starts = (
        np.random.default_rng(0)
        .integers(recording.info.first_t, recording.info.last_t - 50_000, 20)
        .tolist()
    )

    # The peer's window begins at an event.
    starts = [int(recording.read(start=start, stop=start + 50_000).t[0]) for start in starts]

    def ours():
        return [len(recording.read(start=start, stop=start + 50_000)) for start in starts]

    def window(reader, start):
        reader.seek(t=start)
        return len(reader.read())

    def new_reader():
        return evutils.EventReader(path, delta_t=50_000)

    def roughly(ours, theirs):  # it takes time to be in order
        return np.allclose(ours, theirs, rtol=0.02)

    kept, name = new_reader(), f"20 windows of 50 ms, {scene}, 250 MB"
    yield Row(
        name, ours, {"evutils": lambda: [window(new_reader(), s) for s in starts]}, 20, roughly
    )
    peers = {"evutils, kept open": lambda: [window(kept, start) for start in starts]}
    yield Row(f"{name}, both indexed", ours, peers, None, roughly)


def streaming_rows(path, scene):
    for label, ours, theirs in [
        ("1 M events", {"events": 10**6}, {"n_events": 10**6}),
        ("10 ms", {"microseconds": 10_000}, {"delta_t": 10_000}),
    ]:
        peers = evutils_ways(path, total, **theirs)
        yield Row(
            f"evt.chunks of {label}, {scene}", lambda: total(evt.chunks(path, **ours)), peers, 3
        )

    if numba:
        yield from (frames_row(path, scene, dtype) for dtype in ("int32", "uint8"))

    if evt3:
        payload = b"".join(recordings.evt3_parts(recordings.short(scene)[0], 20))
        packets = [payload[at : at + 65536] for at in range(0, len(payload), 65536)]
        count = len(evt.decode(payload))
        yield Row(
            f"Decoder.feed, 64 KiB packets, {scene}, {count / 1e6:.1f} M events",
            lambda: total(map(evt.Decoder().feed, packets)),
            {"evt3": lambda: total(map(evt3.Decoder().feed, packets))},
            1,
        )


def rows(folder):
    for megabytes, target in (100, 5), (10, 2), (2, 2):
        for scene in "sparse", "dense":
            yield read_row(
                f"evt.read, {scene}, {megabytes} MB",
                recordings.write(folder, scene, megabytes),
                target,
            )
    yield read_row("evt.read, sparse, 1 GB", recordings.write(folder, "sparse", 1000), None)
    for scene in recordings.other_scenes():
        yield read_row(f"evt.read, {scene}, 37 MB", recordings.write(folder, scene, 37), None)
    for encoding in "EVT2", "EVT21":
        yield read_row(
            f"evt.read, {encoding}, 100 MB", recordings.write(folder, "dense", 100, encoding), 3
        )
    for scene in "sparse", "dense":
        yield from streaming_rows(recordings.write(folder, scene, 100), scene)
        yield from window_rows(recordings.write(folder, scene, 250), scene) if evutils else ()

    count = f"print(len(read({str(recordings.write(folder, 'dense', 10))!r})))"
    peers = {"evt3": f"from evt3 import decode_file as read; {count}"} if evt3 else {}
    yield first_call_row(
        "evt.read, dense, 10 MB", f"from webclpy.samples.evt import read; {count}", peers
    )

    def output(*arguments):
        return json.loads(
            subprocess.check_output(
                [sys.executable, *arguments, recordings.write(folder, "dense", 1000)]
            )
        )

    yield Row(
        "`webclpy evt info`, 1 GB, whole process",
        lambda: output("-m", "webclpy", "evt", "info", "--json")["events"],
        {"evutils": lambda: output("-c", STREAMING_SCRIPT)} if evutils else {},
        4,
    )

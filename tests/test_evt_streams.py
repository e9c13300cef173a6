import io
import itertools
import os
import pickle
import threading
from dataclasses import replace

import evt_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs, scaled

import webclpy as webcl
from webclpy.samples import evt
from webclpy.samples.evt import _chunks, _frames, _index, _survey, _windows

HEADERS = {
    "evt3": b"% evt 3.0\n",
    "evt2": b"% evt 2.0\n",
    "evt21": b"% evt 2.1\n% endianness little\n",
    "evt21-legacy": b"% evt 2.1\n% endianness legacy\n",
}


def recording(seed, format="evt3", steady=True):
    payload = oracle.random_stream(seed, scaled(4000, 250), format, steady)
    return HEADERS[format] + b"% geometry 1500x1100\n% end\n" + payload, *oracle.decode(
        payload, format
    )


def windows_of(events, length, start=None):
    """Each event's window."""
    latest = np.maximum.accumulate([event[3] for event in events])
    return (latest - (latest[0] if start is None else start)) // length


def frames_of(events, length, size, start=None, dtype="i4"):
    windows = windows_of(events, length, start)
    x, y, p = np.array(events)[:, :3].T
    for window in range(windows[-1] + 1):
        counted, frame = (
            (windows == window) & (x < size[0]) & (y < size[1]),
            np.zeros((2, *size[::-1]), int),
        )
        np.add.at(frame, (p[counted], y[counted], x[counted]), 1)
        yield np.minimum(frame, np.iinfo(dtype).max).astype(dtype)


def on_host(queue, events):
    return replace(events, **{name: queue.download(c) for name, c in events.columns().items()})


@pytest.fixture
def small_steps(monkeypatch, pretend):
    """Makes short streams cross every kind of boundary."""
    pretend(piece_bytes=1504)
    monkeypatch.setattr(_survey, "block_words_for", lambda *_: 50)
    monkeypatch.setattr(_chunks, "_TAPE_EVENTS", 100)
    monkeypatch.setattr(_chunks, "_SLACK_EVENTS", 10)
    monkeypatch.setattr(_windows, "_WINDOWS_AT_ONCE", 3)
    monkeypatch.setattr(_index, "_STRETCH_BYTES", 350)


@given(
    st.integers(0, 99), st.sampled_from(oracle.FORMATS), st.lists(st.integers(0, 600), max_size=6)
)
def test_feeding_packets_cut_anywhere(seed, format, cuts):
    payload = oracle.random_stream(seed, 300, format)
    decoder = evt.Decoder(format)
    parts = [decoder.feed(payload[a:b]) for a, b in itertools.pairwise([0, *sorted(cuts), None])]
    assert oracle.joined(parts) == oracle.decode(payload, format)


@pytest.mark.parametrize("format", oracle.FORMATS)
@pytest.mark.parametrize("count", [1, 97, 1000, 10**12])
def test_chunks_by_count(format, count, small_steps):
    data, events, triggers = recording(2, format)
    chunks = list(evt.chunks(io.BytesIO(data), events=count))
    assert oracle.joined(chunks) == (events, triggers)
    assert {len(chunk) for chunk in chunks[:-1]} <= {count}
    assert {(chunk.width, chunk.height) for chunk in chunks} == {(1500, 1100)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("length", [900, 50_000, 2**62])
def test_chunks_by_time(seed, length, every_shape, small_steps):
    data, events, triggers = recording(seed)
    chunks = list(evt.chunks(io.BytesIO(data), microseconds=length))
    assert oracle.joined(chunks) == (events, triggers)
    assert list(map(len, chunks)) == np.bincount(windows_of(events, length)).tolist()


def test_triggers_in_a_silence_go_to_their_own_windows():
    words = np.array(
        [0x8000, 0x2000, 0x6005, 0xA001, 0x6019, 0xA000, 0x6023, 0x2000, 0x6099, 0xA001], "<u2"
    )
    chunks = evt.chunks(io.BytesIO(words.tobytes()), microseconds=10, format="evt3")
    assert [chunk.triggers.t.tolist() for chunk in chunks] == [[5], [], [25], [153]]


def test_a_pipe_gives_chunks_before_it_closes():
    data, events, _ = recording(1)
    read_end, write_end = os.pipe()
    seen = threading.Event()

    def write():
        with open(write_end, "wb", buffering=0) as pipe:
            for at in range(0, len(data), 333):
                pipe.write(data[at : at + 333])
            seen.wait(60)
            seen.clear()

    (writer := threading.Thread(target=write)).start()
    with open(read_end, "rb") as pipe:
        chunks = evt.chunks(pipe, events=10)
        first = next(chunks)
        assert writer.is_alive()
        seen.set()
        assert oracle.joined([first, *chunks])[0] == events
    writer.join()


@pytest.mark.parametrize("format", oracle.FORMATS)
@pytest.mark.parametrize("steady", [True, False])
def test_slices_by_time(format, steady, small_steps, tmp_path):
    data, events, triggers = recording(5, format, steady)
    (tmp_path / "a.raw").write_bytes(data)
    opened = pickle.loads(pickle.dumps(evt.open(tmp_path / "a.raw")))
    assert opened.info == evt.info(io.BytesIO(data))
    times = sorted(event[3] for event in events)
    early, late = times[len(times) // 3], times[len(times) // 2]
    for start, stop in [
        (early, late),
        (early, early + 1),
        (None, late),
        (late + 0.5, None),
        (late, early),
    ]:
        low, high = -1 if start is None else start, np.inf if stop is None else stop
        expected = (
            [event for event in events if low <= event[3] < high],
            [trigger for trigger in triggers if low <= trigger[2] < high],
        )
        assert oracle.rows(evt.read(io.BytesIO(data), start=start, stop=stop)) == expected
        assert oracle.rows(opened.read(start=start, stop=stop)) == expected
        assert oracle.joined(evt.chunks(opened, events=77, start=start, stop=stop)) == expected
    shift = events[0][3] - evt.read(io.BytesIO(data), shift=True).t[0]
    shifted = opened.read(start=early - shift, stop=late - shift, shift=True)
    assert (shifted.t + shift).tolist() == [
        event[3] for event in events if early <= event[3] < late
    ]


@pytest.mark.parametrize(
    ("on_device", "size"), [(False, (300, 201)), (True, (300, 201)), (True, (256, 128))]
)
def test_windows_begin_at_the_start(on_device, size, every_shape, small_steps, queue, pretend):
    pretend(piece_bytes=1 << 20)
    data, events, _ = recording(3)
    times, length = sorted(event[3] for event in events), 9000
    start, stop = times[len(times) // 4] - 1, times[-len(times) // 4]
    events = [event for event in events if start <= event[3] < stop]
    count = len(range(start, stop, length))
    options = {
        "microseconds": length,
        "start": start,
        "stop": stop,
        "on_device": on_device,
        "queue": queue,
    }
    chunks = [
        on_host(queue, c) if on_device else c for c in evt.chunks(io.BytesIO(data), **options)
    ]
    assert oracle.joined(chunks)[0] == events
    assert (
        list(map(len, chunks))
        == np.bincount(windows_of(events, length, start), minlength=count).tolist()
    )
    frames = evt.frames(io.BytesIO(data), size=size, dtype="u1", **options)
    found = [queue.download(frame) if on_device else frame for frame in frames]
    expected = list(frames_of(events, length, size, start, "u1"))
    assert np.array_equal(found, expected + [0 * expected[0]] * (count - len(expected)))


@pytest.mark.parametrize(
    ("start", "counts"), [(0, [1, 0, 0, 0]), (None, [1, 0, 0]), (6, [0, 0, 0]), (40, [])]
)
def test_windows_run_on_to_the_stop(start, counts):
    words = np.array([0x8000, 0x6005, 0x2000, 0x6019, 0xA001], "<u2")
    options = {"microseconds": 10, "start": start, "stop": 31, "format": "evt3"}
    assert list(map(len, evt.chunks(io.BytesIO(words), **options))) == counts
    assert [f.sum() for f in evt.frames(io.BytesIO(words), size=(1, 1), **options)] == counts


def test_events_can_stay_on_the_device(every_shape, small_steps, queue):
    data, *expected = recording(1)
    events = evt.read(io.BytesIO(data), on_device=True, queue=queue)
    assert all(isinstance(column, webcl.WebCLBuffer) for column in events.columns().values())
    assert (len(events), oracle.rows(on_host(queue, events))) == (len(expected[0]), tuple(expected))
    chunks = evt.chunks(io.BytesIO(data), events=333, on_device=True, queue=queue)
    assert oracle.joined([on_host(queue, chunk) for chunk in chunks]) == tuple(expected)


def test_an_index_is_small_and_notices_a_change(tmp_path):
    words = np.resize(np.array([0x8001, 0x6002, 0x0003, 0x2004], "<u2"), scaled(3 << 20, 1 << 10))
    (path := tmp_path / "a.raw").write_bytes(HEADERS["evt3"] + words.tobytes())
    with evt.open(path) as opened:
        assert len(pickle.dumps(opened)) < max(path.stat().st_size / 1000, 2000)
        assert len(opened.read(start=4098, stop=4099)) == opened.info.events == len(words) // 4
        os.utime(path, (1, 1))
        with pytest.raises(OSError, match="has changed"):
            opened.read()
    with pytest.raises(ValueError, match="file on disk"):
        evt.open(io.BytesIO())


@pytest.mark.parametrize("left", [0, 100_001])
def test_a_file_that_is_cut_short_meanwhile(python, tmp_path, left):
    needs("POSIX")  # Windows refuses to cut it
    words = np.resize(np.array([0x8001, 0x4FFF, 0x4FFF, 0x4FFF], "<u2"), 60_000)
    (path := tmp_path / "a.raw").write_bytes(HEADERS["evt3"] + words.tobytes())
    python(f"""
        import os, pytest
        from webclpy.samples import evt
        evt._chunks._TAPE_EVENTS = 1000
        if not webcl.defaultQueue().device.quirks.direct_alignment:  # such a driver has a copy of each piece
            evt._stream.Stream.surveys.__defaults__ = (60_000,)
        chunks = evt.chunks({str(path)!r}, events=1000)
        next(chunks)
        os.truncate({str(path)!r}, {left})
        with pytest.raises(OSError, match="cut short.*a.raw"):
            list(chunks)
    """)


@pytest.mark.parametrize(
    ("format", "words", "t"),
    [
        ("evt3", np.array([0x8005, 0x6007, 0x2000], "<u2"), 4096 + 7),
        ("evt3", np.array([0x8000, 0x6007, 0x2000], "<u2"), 7),
        ("evt2", np.array([0x80000005, 7 << 22], "<u4"), 7),
    ],
)
def test_shift_uses_the_sdks_origin(format, words, t):
    events = evt.read(io.BytesIO(words.tobytes()), format=format, shift=True, start=t, stop=t + 1)
    assert events.t.tolist() == [t]


@pytest.mark.parametrize("length", [20_000, 10**9])
def test_frames_count_each_windows_events(length, every_shape, small_steps, pretend):
    pretend(piece_bytes=1 << 15)
    data, events, _ = recording(4)
    size = scaled((700, 900), (1900, 3))
    frames = evt.frames(io.BytesIO(data), length, size=size)
    for frame, expected in zip(frames, frames_of(events, length, size), strict=True):
        assert frame.dtype == np.int32 and np.array_equal(frame, expected)


@pytest.mark.parametrize("format", oracle.FORMATS)
@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize("pieces", [1504, 1 << 20])
def test_frames_of_any_stream(format, steady, pieces, small_steps, pretend):
    pretend(piece_bytes=pieces)
    for seed in range(scaled(4, 1)):
        data, events, _ = recording(seed, format, steady)
        if not (times := [event[3] for event in events]):
            continue
        length, size = (max(times) - times[0]) // (5 + 20 * seed) + 1, (2048, 40)
        frames = evt.frames(io.BytesIO(data), length, size=size, dtype="u2")
        for frame, expected in zip(
            frames, frames_of(events, length, size, None, "u2"), strict=True
        ):
            assert np.array_equal(frame, expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4"])
def test_counts_stop_at_their_largest(dtype, every_shape):
    count = scaled(70_000, 300)
    words = np.array([0x8000, 0x2002, *[0x2001] * count, 0x2800], "<u2")
    [frame] = evt.frames(io.BytesIO(words), 10, size=(3, 1), dtype=dtype, format="evt3")
    assert frame.tolist() == [[[0, min(count, np.iinfo(dtype).max), 1]], [[1, 0, 0]]]


@pytest.mark.parametrize("hold", [lambda f: f, lambda f: f[1, 2:].T, memoryview])
def test_only_frames_that_were_dropped_lend_their_memory(hold, monkeypatch):
    monkeypatch.setattr(_frames, "_BATCH_BYTES", 1)
    words = np.array([[0x8000 + index, 0x0003, 0x2800 + index] for index in range(20)], "<u2")
    kept = {}
    for index, frame in enumerate(evt.frames(io.BytesIO(words), 4096, size=(20, 4), format="evt3")):
        assert np.argwhere(frame).tolist() == [[1, 3, index]]
        frame[...] = index + 1
        if index % 3 == 0:
            kept[index] = hold(frame)
    assert all((np.asarray(held) == index + 1).all() for index, held in kept.items())


def test_frames_need_a_size():
    with pytest.raises(evt.FormatError, match="size"):
        next(evt.frames(io.BytesIO(HEADERS["evt3"]), 10))
    assert list(evt.frames(io.BytesIO(HEADERS["evt3"]), 10, size=(4, 4))) == []


def test_info_counts(small_steps):
    data, events, triggers = recording(6)
    info = evt.info(io.BytesIO(data))
    assert info[:7] == ("evt3", 1500, 1100, len(events), len(triggers), events[0][3], events[-1][3])


@pytest.mark.parametrize(
    "options", [{}, {"events": 1, "microseconds": 1}, {"events": 0}, {"microseconds": 1.5}]
)
def test_a_bad_chunk_length_is_refused_at_once(options):
    with pytest.raises((TypeError, ValueError), match=r"events|microseconds"):
        evt.chunks("no such file", **options)


@pytest.mark.parametrize("how", ["events=1_000_000", "microseconds=4096"])
def test_the_worst_expansion_streams_in_bounded_memory(python, tmp_path, how, unchecked):
    if scaled(False, True):
        pytest.skip("too large for a simulator")
    words = np.full((400, 20_000), 0x4FFF, "<u2")
    words[:, 0] = 0x8000 + np.arange(400)
    (tmp_path / "small.raw").write_bytes(HEADERS["evt3"] + words[:1, :99].tobytes())
    (tmp_path / "large.raw").write_bytes(HEADERS["evt3"] + words.tobytes())
    script = f"""
        import re, pathlib
        from webclpy.samples import evt
        def stream(name):
            count = sum(map(len, evt.chunks({str(tmp_path)!r} + name, {how})))
            status = pathlib.Path("/proc/self/status").read_text()
            return count, int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
        _, before = stream("/small.raw")
        count, after = stream("/large.raw")
        print(count, (after - before) // 1024)
    """
    python(script)  # with a cold cache, the compiler's peak would hide ours
    count, megabytes = map(int, python(script).stdout.split())
    assert count == 400 * 19_999 * 12
    assert megabytes < 150

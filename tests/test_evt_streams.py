import io
import itertools
import os
import threading

import evt_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scaled

from webclpy.samples import evt
from webclpy.samples.evt import _chunks, _frames, _survey, _windows

HEADERS = {
    "evt3": b"% evt 3.0\n",
    "evt2": b"% evt 2.0\n",
    "evt21": b"% evt 2.1\n",
    "evt21-legacy": b"% evt 2.1\n% endianness legacy\n",
}


def recording(seed, format="evt3", steady=True):
    payload = oracle.random_stream(seed, scaled(4000, 250), format, steady)
    return HEADERS[format] + b"% geometry 1500x1100\n% end\n" + payload, *oracle.decode(
        payload, format
    )


def windows_of(events, length):
    """Each event's window."""
    latest = np.maximum.accumulate([event[3] for event in events])
    return (latest - latest[0]) // length


@pytest.fixture
def small_steps(monkeypatch, pretend):
    """Makes short streams cross every kind of boundary."""
    pretend(piece_bytes=1504)
    monkeypatch.setattr(_survey, "block_words_for", lambda device, words: 50)
    monkeypatch.setattr(_chunks, "_TAPE_EVENTS", 100)
    monkeypatch.setattr(_chunks, "_SLACK_EVENTS", 10)
    monkeypatch.setattr(_windows, "_WINDOWS_AT_ONCE", 3)
    monkeypatch.setattr(_frames, "_RUN_EVENTS", 1600)
    monkeypatch.setattr(_frames, "_GPU_PARTS", 70)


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
def test_slices_by_time(format, steady, small_steps):
    data, events, triggers = recording(5, format, steady)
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
        assert oracle.rows(evt.read(io.BytesIO(data), start=start, stop=stop)) == (
            [event for event in events if low <= event[3] < high],
            [trigger for trigger in triggers if low <= trigger[2] < high],
        )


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
    width, height = scaled((700, 900), (1900, 3))
    windows = windows_of(events, length)
    frames = evt.frames(io.BytesIO(data), length, size=(width, height))
    for window, frame in zip(range(windows[-1] + 1), frames, strict=True):
        expected = np.zeros((2, height, width), np.int32)
        for x, y, p, _, _ in itertools.compress(events, windows == window):
            if x < width and y < height:
                expected[p, y, x] += 1
        assert np.array_equal(frame, expected)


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

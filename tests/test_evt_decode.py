import io
import json
import pickle
from pathlib import Path

import evt_oracle as oracle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scaled, skip_on

from webclpy.samples import evt
from webclpy.samples.evt import _survey


def words(text):
    return np.array([int(word, 16) for word in text.split()], "<u2").tobytes()


def test_vectors_and_single_events(every_shape):
    events = evt.decode(words("8001 6002 0007 2803 3020 4005 4000 5080"))
    assert events.x.tolist() == [3, 32, 34, 63]
    assert events.p.tolist() == [1, 0, 0, 0]
    assert set(events.y.tolist()) == {7}
    assert set(events.t.tolist()) == {4098}


def test_given_cases(shared_data, every_shape):
    for case in json.loads((shared_data / "cases/evt3.json").read_text()):
        expected = [
            list(map(tuple, case[key])) for key in ("events_x_y_p_t_camera", "triggers_id_value_t")
        ]
        assert list(oracle.rows(evt.decode(words(case["words"])))) == expected, case["case"]
        assert list(oracle.decode(words(case["words"]), "evt3")) == expected, case["case"]


@pytest.mark.parametrize("name", ["evt3-triggers", "evt3-rollover", "evt3-vectors", "evt2"])
def test_real_recordings(shared_data, name, every_shape):
    if scaled(False, True):
        pytest.skip("too large for a simulator")
    path = shared_data / "recordings" / f"{name}.raw"
    expected = json.loads((path.parent / "expected.json").read_text())[path.name]
    events = evt.read(path)
    found = {"width": events.width, "height": events.height, "events": len(events)}
    found |= {f"sum_{column}": int(events[column].sum()) for column in "xypt"}
    assert found | {"triggers": len(events.triggers)} == {"triggers": 0} | expected


@pytest.mark.parametrize("format", oracle.FORMATS)
@pytest.mark.parametrize("block_words", [1, 7, 64, 1000, 16384])
def test_random_streams_at_any_block_size(format, block_words, every_shape, monkeypatch):
    if block_words > 1000:
        skip_on("rusticl", "it ends long loops early")
    monkeypatch.setattr(_survey, "block_words_for", lambda *_: block_words)
    monkeypatch.setattr(_survey, "_SMALL_WORDS", 0)
    for seed in range(scaled(12, 2)):
        payload = oracle.random_stream(seed, scaled(3000, 150), format, steady=seed % 3 == 0)
        assert oracle.rows(evt.decode(payload, format)) == oracle.decode(payload, format), seed


@given(st.binary(max_size=400), st.sampled_from(oracle.FORMATS), st.integers(0, 3))
def test_any_bytes_at_any_address(payload, format, offset):
    payload = b"\0\x80\0\x80" * 2 + payload
    misplaced = memoryview(bytes(offset) + payload)[offset:]
    assert oracle.rows(evt.decode(misplaced, format)) == oracle.decode(payload, format)


@pytest.mark.parametrize("format", oracle.FORMATS)
def test_pieces_past_the_largest_allocation(format, every_shape, pretend):
    pretend(piece_bytes=1000, largest_buffer=1 << 14)
    payload = oracle.random_stream(3, scaled(9000, 600), format)
    assert oracle.rows(evt.decode(payload, format)) == oracle.decode(payload, format)


def test_nothing_but_full_vectors(every_shape):
    count = scaled(40_000, 300)
    events = evt.decode(words("8000 3000") + words("4FFF") * count)
    assert np.array_equal(events.x, np.arange(12 * count) % 2048)


@pytest.mark.parametrize(
    ("format", "start", "full"),
    [("evt3", "8000", "4FFF"), ("evt21", "0 0 0 8000", "FFFF FFFF 0 0")],
)
def test_the_most_work_that_a_block_can_be(format, start, full, every_shape):
    payload = words(start) + words(full) * scaled(9000, 100)
    options = {"format": format, "start": 0, "stop": 1}
    [frame] = evt.frames(io.BytesIO(payload), 1, size=(2048, 1), dtype="u2", **options)
    expected = [event[0] for event in oracle.decode(payload, format)[0]]
    assert evt.read(io.BytesIO(payload), **options).x.tolist() == expected
    assert np.array_equal(frame[0, 0], np.bincount(expected, minlength=2048))


@pytest.mark.parametrize("payload", [b"", b"\x80", words("2001 2002")])
def test_no_events_gives_empty_columns(payload):
    events = evt.decode(payload)
    assert {
        name: (column.size, column.dtype.name) for name, column in events.columns().items()
    } == {
        "x": (0, "uint16"),
        "y": (0, "uint16"),
        "p": (0, "uint8"),
        "camera": (0, "uint8"),
        "t": (0, "int64"),
    }
    assert (len(events.triggers), events.width, events.height, events.header) == (0, None, None, {})


def test_bad_arguments_are_named():
    with pytest.raises(evt.FormatError, match="evt4"):
        evt.decode(b"", "evt4")
    with pytest.raises(TypeError, match="bytes-like"):
        evt.decode("8001")
    with pytest.raises(TypeError, match="objects"):
        evt.decode(np.array([None]))
    with pytest.raises(TypeError, match="queue"):
        evt.decode(b"", queue="gpu")


def test_a_pickle_of_format_1_opens():
    events = pickle.loads((Path(__file__).parent / "events_format_1.pickle").read_bytes())
    columns = {name: column.tolist() for name, column in events.columns().items()}
    assert columns == {"x": [7, 2], "y": [3, 3], "p": [1, 0], "camera": [0, 0], "t": [5, 9]}
    assert (events.width, events.height, events.header["evt"]) == (640, 480, "3.0")
    assert [column.tolist() for column in events.triggers.columns().values()] == [[1], [1], [5]]


def test_results_pickle_and_convert():
    events = evt.decode(words("8001 6002 0007 2803 A601 2004"))
    assert oracle.rows(pickle.loads(pickle.dumps(events))) == oracle.rows(events)
    array = events.structured()
    assert array.tolist() == [(3, 7, 1, 4098), (4, 7, 0, 4098)]
    assert [array.dtype.fields[name][1] for name in "xypt"] == [0, 2, 4, 8]
    assert all(column.ctypes.data % 128 == 0 for column in events.columns().values())


def test_pandas_takes_the_columns_without_a_copy():
    pandas = pytest.importorskip("pandas")
    events = evt.decode(oracle.random_stream(0, 200, steady=True))
    table = pandas.DataFrame(events.columns(), copy=False)
    assert all(np.shares_memory(table[name].to_numpy(), events[name]) for name in table)


def test_selecting_rows():
    events = evt.decode(words("8001 6002 0007 2803 A601 2004 2805"))
    events.width = 9
    for key, x in (events.p == 1, [3, 5]), (slice(1, None), [4, 5]), ([2, 0], [5, 3]):
        chosen = events[key]
        assert (chosen.x.tolist(), len(chosen.t), chosen.width, len(chosen.triggers)) == (
            x,
            2,
            9,
            1,
        )
    assert len(events.triggers[events.triggers.id == 0]) == 0
    with pytest.raises(TypeError, match="a slice, a mask"):
        events[0]

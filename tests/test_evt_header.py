import gzip
import io
import time

import evt_oracle as oracle
import numpy as np
import pytest
from support import scaled

from webclpy.samples import evt

PAYLOAD = oracle.random_stream(0, 100, steady=True)


@pytest.fixture
def read(tmp_path):
    def write_and_read(data, **options):
        (path := tmp_path / "recording.raw").write_bytes(data)
        return evt.read(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    ("header", "size"),
    [
        (b"% evt 3.0\n% end\n", (None, None)),
        (b"% format EVT3\n", (None, None)),
        (b"% format EVT3;height=720;width=1280\n% end\n", (1280, 720)),
        (b"% format EVT3;width=320;height=240\n% geometry 320x240\n", (320, 240)),
        (b"% geometry 64x48\n% evt 3.0\n% system_ID 49\n", (64, 48)),
        (b"% system_ID 40\n", (640, 480)),
        (b"% Date 2020-09-25 07:48:29\n% system_ID 48\n", (1280, 720)),
        (b"% system_ID 21\n% evt 3.0\n", (640, 480)),
        (b"% evt 3.0\r\n% geometry 64x48\r\n% end\r\n", (64, 48)),
        (b"% integrator_name Soci\xe9t\xe9\n% --\n% \n% evt 3.0\n", (None, None)),
        (b"% evt 3.0\n% serial_number 01\0\0\n% geometry 64x48\n% end\n", (64, 48)),
        (b"% evt 3.0\n% \x01\0\n% geometry 64x48\0\n% serial_number 0\x001\n", (64, 48)),
        (b"% evt 3.0\n% system_ID 49\n% integrator_name Another firm\n", (1280, 720)),
    ],
)
def test_header_forms(read, header, size):
    events = read(header + PAYLOAD)
    assert (events.width, events.height) == size
    assert oracle.rows(events) == oracle.decode(PAYLOAD, "evt3")


def test_header_fields_are_kept(read):
    header = read(b"% Date 2020-09-25 07:48:29\n% evt 3.0\n% flag\n% end\n").header
    assert header == {"Date": "2020-09-25 07:48:29", "evt": "3.0", "flag": ""}


@pytest.mark.parametrize(
    "start", [b"%\x80", b"% \x01\x80\n ", b"% \n\x80", b"% \x85\x80\n ", b"% A \n "]
)
def test_a_payload_that_starts_like_a_header_line(read, start):
    assert oracle.rows(read(b"% evt 3.0\n" + start + PAYLOAD)) == oracle.decode(
        start + PAYLOAD, "evt3"
    )


def test_what_follows_the_end_line_is_payload(read):
    assert read(b"% evt 3.0\n% end\n% geometry 64x48\n").width is None


@pytest.mark.parametrize(
    ("header", "format"),
    [
        (b"% evt 2.0\n", "evt2"),
        (b"% system_ID 26\n", "evt2"),
        (b"% format EVT21\n", "evt21-legacy"),
        (b"% format EVT21\n% system_ID 0\n", "evt21"),
        (b"% format EVT21\n% system_ID 55\n", "evt21"),
        (b"% format EVT21\n% system_ID 49\n% integrator_name Prophesee\n", "evt21-legacy"),
        (b"% format EVT21\n% system_ID 49\n% integrator_name CenturyArks\n", "evt21"),
        (b"% evt 2.1\n% camera_integrator_name IDS\n% plugin_integrator_name Prophesee\n", "evt21"),
        (b"% evt 2.1\n% system_ID 49\n", "evt21-legacy"),
        (b"% evt 2.1\n% system_ID 49\n% endianness little\n", "evt21"),
        (b"% format EVT21;endianness=legacy\n% endianness little\n", "evt21-legacy"),
    ],
)
def test_the_header_chooses_the_encoding(read, header, format):
    payload = oracle.random_stream(1, 100, format, steady=True)
    assert oracle.rows(read(header + b"% end\n" + payload)) == oracle.decode(payload, format)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"% format EVT4;width=1;height=1\n% evt 3.0\n", "EVT4"),
        (b"% format HISTO3D\n", "HISTO3D"),
        (b"% evt 4.0\n% system_ID 49\n", "EVT 4.0"),
        (b"% Data file containing CD events\n% Version 2\n% Height 480\n\x0c\x08", "DAT"),
        (b"% format EVT3;width=1;height=2\n% geometry 3x4\n", "two sensor sizes"),
        (b"% evt 3.0\n% geometry wide\n", "sensor size 'wide'"),
        (b"% evt 3.0\n% endianness big\n", "endianness"),
        (b"% a LaTeX comment\n\\documentclass", "names no encoding"),
        (b"\1\x80\2\x60", "no header"),
        (b"", "no header"),
    ],
)
def test_other_files_are_refused_by_name(read, data, complaint):
    with pytest.raises(evt.FormatError, match=f"recording.raw: .*{complaint}"):
        read(data)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"#!AER-DAT4.0\r\n", "AEDAT"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"PK\3\4", ".npz"),
        (gzip.compress(b"% evt 3.0\n"), "gzip"),
        (b"\x89PNG\r\n", "picture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("format", [None, "evt3"])
def test_what_is_plainly_no_dump_is_named(read, data, kind, format):
    with pytest.raises(evt.FormatError, match=kind) as caught:
        read(data + PAYLOAD, format=format)
    assert "give the format" not in str(caught.value)


def test_a_table_is_no_dump(read):
    with pytest.raises(evt.FormatError, match=r"it is text$"):
        read(b"x,y,p,t\r\n1,2,0,5\r\n")


def test_the_caller_outranks_a_guess_at_the_word_order(read):
    payload = oracle.random_stream(1, 100, "evt21", steady=True)
    events = read(b"% system_ID 49\n% end\n" + payload, format="evt21")
    assert oracle.rows(events) == oracle.decode(payload, "evt21")


def test_a_dump_is_read_when_the_format_is_given(read):
    assert oracle.rows(read(PAYLOAD, format="evt3")) == oracle.decode(PAYLOAD, "evt3")
    assert len(read(b"", format="evt3")) == 0
    with pytest.raises(evt.FormatError, match="says evt3, not evt2"):
        read(b"% evt 3.0\n" + PAYLOAD, format="evt2")


def test_a_file_cut_inside_a_word(read):
    assert oracle.rows(read(b"% evt 3.0\n" + PAYLOAD[:-1])) == oracle.decode(PAYLOAD[:-2], "evt3")


@pytest.mark.parametrize("line", [b"% key value\n", b"% endless"])
def test_an_endless_header_is_refused(line):
    class Endless(io.RawIOBase):
        def read(self, size):
            return line * (size // len(line) + 1)

    started = time.monotonic()
    with pytest.raises(evt.FormatError, match="over 1048576 bytes"):
        evt.read(Endless())
    assert time.monotonic() - started < 30


def test_a_compressed_file_object_is_not_mapped(tmp_path):
    (path := tmp_path / "recording.raw.gz").write_bytes(gzip.compress(b"% evt 3.0\n" + PAYLOAD))
    with gzip.open(path) as file:
        assert oracle.rows(evt.read(file)) == oracle.decode(PAYLOAD, "evt3")


def test_mutated_files_give_the_oracles_result_or_a_clear_error():
    rng = np.random.default_rng(0)
    header = b"% date today\n% evt 3.0\n% format EVT3;height=48;width=64\n% system_ID 49\n% end\n"
    outcomes = set()
    for _ in range(scaled(400, 20)):
        data = bytearray(header + PAYLOAD)
        for at in rng.integers(0, len(header) + 20, rng.integers(1, 4)):
            data[at : at + rng.integers(0, 3)] = rng.bytes(rng.integers(0, 3))
        try:
            events, format = evt.read(io.BytesIO(data)), evt.info(io.BytesIO(data)).format
        except evt.FormatError:
            outcomes.add("refused")
            continue
        line_ends = [at + 1 for at in range(len(header) + 9) if data[at] == 10]
        assert oracle.rows(events) in [oracle.decode(bytes(data[at:]), format) for at in line_ends]
        outcomes.add("read")
    assert outcomes == {"refused", "read"}

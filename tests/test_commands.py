import json
import os
import signal
import subprocess
import sys
import time

import evt_oracle as oracle
import numpy as np
import pytest
from PIL import Image
from support import scaled

from webclpy.cli import _evt_tables
from webclpy.samples import evt

PAYLOAD = oracle.random_stream(2, scaled(3000, 300), steady=True) + b"\x01\xa6"


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% geometry 300x200\n% end\n" + PAYLOAD)
    return evt.read(tmp_path / "a.raw")


def test_devices_and_demo(webclpy):
    assert b"[default]" in webclpy("devices")[1]
    if scaled(True, False):
        status, out, _ = webclpy("demo")
        assert (status, out.count(b": correct")) == (0, 4)


def test_info_goes_on_past_a_bad_file(webclpy, recording):
    status, out, err = webclpy("evt", "info", "--json", "absent.raw", "a.raw", ".")
    assert (status, err.count("\n"), "absent.raw: No such file" in err) == (1, 2, True)
    info = json.loads(out)
    assert (info["events"], info["duration_us"]) == (
        len(recording),
        recording.t[-1] - recording.t[0],
    )
    assert f"events    {len(recording)}" in webclpy("evt", "info", "a.raw")[1].decode()


def test_convert(webclpy, recording):
    assert (
        webclpy("evt", "convert", "a.raw")[0] == webclpy("evt", "convert", "a.raw", "b.csv")[0] == 0
    )
    with np.load("a.npz") as stored:
        assert all(
            np.array_equal(stored[name], column) for name, column in recording.columns().items()
        )
        assert (stored["width"], stored["trigger_t"].tolist()) == (
            300,
            recording.triggers.t.tolist(),
        )
    tables = [
        np.loadtxt(name, int, delimiter=",", skiprows=1, ndmin=2)
        for name in ("b.csv", "b.triggers.csv")
    ]
    assert tuple(list(map(tuple, table)) for table in tables) == oracle.decode(PAYLOAD, "evt3")


def test_a_recording_without_events_converts(webclpy, tmp_path):
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% geometry 3x2\n")
    assert webclpy("evt", "convert", "a.raw")[0] == 0
    with np.load("a.npz") as stored:
        assert (stored["t"].size, stored["width"]) == (0, 3)


def test_convert_loses_nothing(webclpy, recording, tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("precious")
    os.link("a.raw", "link.npz")
    assert "--force" in webclpy("evt", "convert", "a.raw", "--to", "csv")[2]
    assert "also an input" in webclpy("evt", "convert", "a.raw", "-o", "link.npz")[2]
    assert "already another" in webclpy("evt", "convert", "a.raw", "./a.raw", "-o", "out")[2]

    def fill_the_disk(columns):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(_evt_tables, "_csv_rows", fill_the_disk)
    assert webclpy("evt", "convert", "a.raw", "-o", "a.csv")[0] == 1
    assert (tmp_path / "a.csv").read_text() == "precious"
    assert sorted(os.listdir()) == ["a.csv", "a.raw", "link.npz", "out"]


def test_render(webclpy, tmp_path):
    words = np.array([0x8000, 1, 0x2802, 0x6010, 0x2003], "<u2")
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% geometry 5x3\n" + words.tobytes())
    assert (
        webclpy("evt", "render", "a.raw")[0]
        == webclpy("evt", "render", "a.raw", "a.gif", "--microseconds=10")[0]
        == 0
    )
    with Image.open("a.png") as picture, Image.open("a.gif") as film:
        red, _, blue = np.asarray(picture.convert("RGB"), int).transpose(2, 0, 1)
        assert np.sign(blue - red).tolist() == [[0] * 5, [0, 0, 1, -1, 0], [0] * 5]
        assert film.n_frames == 2


def test_a_second_name_is_not_mistaken_for_a_recording(webclpy, recording, tmp_path):
    status, _, err = webclpy("evt", "convert", "a.raw", "out.h5")
    assert (status, "must end in .npz" in err, os.listdir()) == (1, True, ["a.raw"])
    assert webclpy("evt", "convert", "a.raw", "folder")[0] == 0
    assert os.listdir("folder") == ["a.npz"]


def test_a_missing_second_name_writes_nothing(webclpy, recording):
    status, _, complaint = webclpy("evt", "convert", "a.raw", "clip.raw")
    assert (status, "must end in .npz" in complaint, os.listdir()) == (1, True, ["a.raw"])


def test_convert_a_range(webclpy, recording):
    start, stop = np.quantile(recording.t, [0.3, 0.6]).astype(int)
    for bounds in (start, stop), (stop, start):
        assert not webclpy(
            "evt", "convert", "a.raw", "a.npz", "--start={}".format(*bounds), f"--stop={bounds[1]}"
        )[0]
        with np.load("a.npz") as stored:
            assert stored["t"].tolist() == [t for t in recording.t if bounds[0] <= t < bounds[1]]
            assert stored["width"] == 300


def test_wildcards_and_names_of_any_letters(webclpy, recording):
    os.link("a.raw", "[1] 事件.raw")
    names = ["a*.raw", "[1]*"] if sys.platform == "win32" else ["a.raw", "[1] 事件.raw"]
    command = [sys.executable, "-m", "webclpy", "evt", "info", *names]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, done.stderr, done.stdout.count(b"300x200")) == (0, b"", 2)


def test_a_closed_pipe_ends_a_command_quietly(webclpy, recording):
    command = [sys.executable, "-m", "webclpy", "evt", "info", *["a.raw"] * 300]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_plain_kill_ends_a_command_inside_the_driver(webclpy, recording, meddling):
    script = """if True:
        import ctypes, os, sys
        from webclpy.cli import _evt_tables, main
        _evt_tables._csv_rows = lambda _: ctypes.PyDLL(os.environ["WEBCLPY_LIBRARY"]).hang()
        sys.exit(main(["evt", "convert", "a.raw", "a.csv"]))
    """
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | meddling) as process:
        while len(os.listdir()) == 1 and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.2)
        process.terminate()
        try:
            assert (process.wait(20), os.listdir()) == (-signal.SIGTERM, ["a.raw"])
        finally:
            process.kill()

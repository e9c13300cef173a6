import base64 as standard
import json
import os
import subprocess
import sys

import evt_oracle as oracle
import numpy as np
import pytest
from PIL import Image
from support import scaled

from webclpy.cli import _evt_tables, main
from webclpy.samples import evt, filters

COMMAND = [sys.executable, "-m", "webclpy"]
DATA = np.random.default_rng(0).bytes(scaled(100_000, 1000))
PAYLOAD = oracle.random_stream(2, scaled(3000, 300), steady=True) + b"\x01\xa6"


@pytest.fixture
def webclpy(tmp_path, monkeypatch, capsysbinary):
    """Runs the command in an empty folder, and returns its status, output and complaints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        status = main(list(arguments))
        out, err = capsysbinary.readouterr()
        return status, out, err.decode()

    return run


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
    (tmp_path / "link.npz").symlink_to("a.raw")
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


@pytest.mark.parametrize(
    "text",
    [
        standard.encodebytes(DATA),
        b"\xef\xbb\xbf" + standard.encodebytes(DATA).replace(b"\n", b"\r\n"),
        b"\n".join(standard.b64encode(DATA[at : at + 10]) for at in range(0, len(DATA), 10)),
    ],
    ids=["plain", "from Windows", "joined"],
)
def test_base64_decodes_files_and_pipes(webclpy, tmp_path, text):
    (tmp_path / "text").write_bytes(text)
    assert webclpy("base64", "-d", "text") == (0, DATA, "")
    assert (
        subprocess.run([*COMMAND, "base64", "-d"], input=text, stdout=subprocess.PIPE).stdout
        == DATA
    )


def test_base64_encodes_and_complains(webclpy, tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    assert webclpy("base64", "data")[1] == standard.encodebytes(DATA)
    assert webclpy("base64", "-w0", "data")[1] == standard.b64encode(DATA)
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfQUJD\n!")
    status, _, err = webclpy("base64", "-d", "text")
    assert (status, "offset 8" in err) == (1, True)


def test_base64_ends_quietly_on_a_closed_pipe(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    with subprocess.Popen(
        [*COMMAND, "base64", tmp_path / "data"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA", "CMYK", "I;16"])
def test_filter_takes_the_pictures_people_have(webclpy, mode):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 9, 3), "u1")
    picture = (
        Image.fromarray(pixels[..., 0].astype("u2") * 257)
        if mode == "I;16"
        else Image.fromarray(pixels).convert(mode)
    )
    picture.save("in.tiff")
    plain = (
        picture
        if mode == "I;16"
        else picture.convert({"1": "L", "L": "L", "LA": "RGBA", "RGBA": "RGBA"}.get(mode, "RGB"))
    )
    grey = pixels[..., 0] if mode == "I;16" else np.asarray(plain.convert("L"))
    for arguments, expected in [
        (["box", "-r", "1"], filters.box(np.asarray(plain), 1)),
        (["step", "-t", "300"], filters.step(grey, threshold=300)),
    ]:
        assert webclpy("filter", *arguments, "in.tiff", "out.png") == (0, b"", "")
        with Image.open("out.png") as result:
            assert np.array_equal(result, expected)
    assert webclpy("filter", "gaussian", "in.tiff", "out.jpg")[0] == 0


def test_filter_turns_a_photo_upright_and_keeps_hidden_colours_hidden(webclpy):
    (orientation := Image.Exif())[0x0112] = 6
    Image.new("RGB", (8, 4)).save("photo.jpg", exif=orientation)
    Image.fromarray(np.array([[[255, 0, 0, 255], [0, 255, 0, 0]]], "u1")).save("logo.png")
    for name in "photo.jpg", "logo.png":
        assert webclpy("filter", "box", "-r1", name, f"{name}.png")[0] == 0
    with Image.open("photo.jpg.png") as photo, Image.open("logo.png.png") as logo:
        assert (photo.size, logo.getpixel((0, 0))) == ((4, 8), (255, 0, 0, 85))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("box in.png in.png", "also an input"),
        ("box in.png out.txt", "suffix"),
        ("box absent.png out.png", "No such file"),
        ("box cut.png out.png", "cut.png"),
        ("box in.png nowhere/out.png", "nowhere/out.png"),
        ("gaussian -s 0 in.png out.png", "sigma"),
    ],
)
def test_filter_mistakes(webclpy, tmp_path, arguments, complaint):
    Image.effect_noise((40, 40), 50).save("in.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "in.png").read_bytes()[:200])
    status, _, err = webclpy("filter", *arguments.split())
    assert (status, complaint in err, sorted(os.listdir())) == (1, True, ["cut.png", "in.png"])


@pytest.mark.parametrize("suffix", ["gif", "png", "tiff", "webp"])
def test_filter_keeps_every_frame(webclpy, suffix):
    first, *rest = (Image.new("L", (20, 9), level) for level in (0, 100, 200))
    first.save(f"in.{suffix}", save_all=True, append_images=rest, duration=[50, 70, 90], loop=0)
    assert webclpy("filter", "box", f"in.{suffix}", f"out.{suffix}")[0] == 0
    with Image.open(f"out.{suffix}") as out:
        assert out.n_frames == 3
        out.seek(2)
        assert abs(out.convert("L").getpixel((5, 5)) - 200) <= 2
        assert out.info.get("duration") == (None if suffix == "tiff" else 90)


def test_a_second_name_is_not_mistaken_for_a_recording(webclpy, recording, tmp_path):
    status, _, err = webclpy("evt", "convert", "a.raw", "out.h5")
    assert (status, "must end in .npz" in err, os.listdir()) == (1, True, ["a.raw"])
    assert webclpy("evt", "convert", "a.raw", "folder")[0] == 0
    assert os.listdir("folder") == ["a.npz"]
    status, _, err = webclpy("evt", "convert", "a.raw", "absent.raw")
    assert (status, "No such file" in err, (tmp_path / "a.npz").exists()) == (1, True, True)

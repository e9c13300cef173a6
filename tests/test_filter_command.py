import os

import numpy as np
import pytest
from PIL import Image

from webclpy.samples import filters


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

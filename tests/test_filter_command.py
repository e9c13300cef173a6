import itertools
import os
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

from webclpy.samples import filters

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 4), "u1")
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(mode):
    return Image.fromarray(NOISE if "A" in mode else NOISE[..., :3]).convert(mode)


def grey_inks_profile():
    """An ICC profile by which every ink prints grey, unlike Pillow's plain conversion."""
    ramp, identity = bytes(range(256)), struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
    corners = (
        bytes([255 - 60 * sum(inks), 128, 128]) for inks in itertools.product((0, 1), repeat=4)
    )
    table = b"mft1\0\0\0\0\4\3\2\0" + identity + ramp * 4 + b"".join(corners) + ramp * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 2 << 24, b"prtrCMYKLab ", b"acsp")
    return header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def shown(name):
    """Each frame's colours, with none where it is invisible."""
    with Image.open(name) as stored:
        frames = [np.array(frame.convert("RGBA")) for frame in ImageSequence.Iterator(stored)]
    return np.array([frame * (frame[..., 3:] > 0) for frame in frames], int)


@pytest.fixture
def filtered(webclpy):
    """Saves a picture as in.*, filters it to out.*, and returns what Pillow reads from that."""

    def run(picture, suffix, arguments="box -r0", to=None, **settings):
        source, target = f"in.{suffix}", f"out.{to or suffix}"
        picture.save(source, **settings)
        assert webclpy("filter", *arguments.split(), source, target) == (0, b"", "")
        with Image.open(target) as result:
            result.load()
        return result

    return run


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
    blurred = filters.box(np.asarray(plain), 1)
    for arguments, expected in [
        (["box", "-r", "1"], blurred[..., 2:] if mode == "LA" else blurred),
        (["step", "-t", "300"], filters.step(grey, threshold=300)),
    ]:
        assert webclpy("filter", *arguments, "in.tiff", "out.png") == (0, b"", "")
        with Image.open("out.png") as result:
            # Inks are rounded before they become RGB.
            assert np.abs(np.asarray(result, int) - expected).max() <= (mode == "CMYK")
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
        ("box in.png nowhere/out.png", os.path.join("nowhere", "out.png")),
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


@pytest.mark.parametrize(
    ("mode", "suffix", "settings"),
    [
        *((mode, "png", {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("P", "png", {"transparency": bytes(range(200))}),
        ("RGB", "png", {"dpi": (254, 127), "icc_profile": SRGB}),
        ("P", "gif", {}),
        ("P", "gif", {"transparency": int(np.asarray(noise("P"))[0, 0])}),
        ("P", "bmp", {"dpi": (254, 127)}),
        ("RGB", "tga", {"compression": "tga_rle"}),
        ("RGB", "ico", {"sizes": [(20, 20)]}),
        ("RGB", "webp", {"lossless": True, "icc_profile": SRGB}),
        ("RGBA", "webp", {"lossless": True}),
        ("1", "tiff", {"compression": "group4", "dpi": (204, 98)}),
        ("P", "tiff", {"compression": "packbits"}),
        ("RGB", "tiff", {"compression": "tiff_lzw", "tiffinfo": {317: 2}, "icc_profile": SRGB}),
        ("CMYK", "tiff", {"compression": "tiff_adobe_deflate", "icc_profile": grey_inks_profile()}),
    ],
)
def test_a_radius_of_0_gives_the_same_picture(filtered, mode, suffix, settings):
    result = filtered(noise(mode), suffix, **settings)
    with Image.open(f"in.{suffix}") as source:
        assert result.mode == source.mode
        for key in "dpi", "icc_profile", "compression":
            assert result.info.get(key) == source.info.get(key)
    assert np.array_equal(shown(f"out.{suffix}"), shown(f"in.{suffix}"))
    assert os.path.getsize(f"out.{suffix}") < 1.2 * os.path.getsize(f"in.{suffix}")


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_keeps_its_quality_and_colours(filtered, mode):
    profile = {"RGB": SRGB, "CMYK": grey_inks_profile()}.get(mode)
    result = filtered(
        noise(mode), "jpg", quality=60, subsampling=0, icc_profile=profile, dpi=(300, 300)
    )
    assert (result.mode, result.info.get("icc_profile"), result.info["dpi"]) == (
        mode,
        profile,
        (300, 300),
    )
    assert np.abs(shown("out.jpg") - shown("in.jpg")).mean() < 2
    assert os.path.getsize("out.jpg") == pytest.approx(os.path.getsize("in.jpg"), rel=0.05)


@pytest.mark.parametrize(
    ("profile", "is_grey"),
    [(grey_inks_profile(), True), (b"broken", False)],
    ids=["good", "broken"],
)
def test_inks_become_rgb_by_their_profile(filtered, profile, is_grey):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    result = filtered(cyan, "jpg", to="png", icc_profile=profile)
    assert (np.ptp(result) < 5) == is_grey
    assert result.info.get("icc_profile") != profile


def test_a_png_keeps_its_gamma_and_primaries(filtered):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 70_000))
    chunks.add(b"cHRM", struct.pack(">8I", *[25_000] * 8))
    chunks.add(b"sRGB", b"\0")
    result = filtered(noise("RGB"), "png", pnginfo=chunks)
    assert result.info == {"gamma": 0.7, "chromaticity": (0.25,) * 8, "srgb": 0}


def test_the_resolution_turns_with_the_picture_and_is_not_made_up(filtered):
    (orientation := Image.Exif())[0x0112] = 6
    assert filtered(noise("L"), "jpg", exif=orientation, dpi=(100, 200)).info["dpi"] == (200, 100)
    assert "dpi" not in filtered(noise("L"), "tiff", to="png").info


def test_a_blurred_gif_is_the_png_with_its_opacity_rounded(filtered):
    disc = Image.fromarray((np.hypot(*np.ogrid[-16:16, -16:16]) < 7).astype("u1"))
    disc.putpalette([0, 255, 0, 200, 0, 0])
    for suffix in "png", "gif":
        filtered(disc, "gif", "gaussian", to=suffix, transparency=0)
    is_shown = shown("out.png")[..., 3:] >= 128
    assert is_shown.any()
    assert np.array_equal(shown("out.gif"), is_shown * [200, 0, 0, 255])


def test_a_gif_of_too_many_colours_keeps_its_holes(filtered):
    filtered(noise("RGBA"), "png", to="gif")
    is_shown, [result] = NOISE[..., 3] >= 128, shown("out.gif")
    assert np.array_equal(result[..., 3], 255 * is_shown)
    assert np.abs(result - NOISE)[is_shown, :3].mean() < 10


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        ("gif", {"disposal": 2}),
        ("png", {}),
        ("png", {"default_image": True}),
        ("webp", {"lossless": True}),
    ],
)
def test_an_animation_with_holes_comes_back(filtered, suffix, settings):
    frames = np.zeros((4, 8, 8, 4), "u1")
    for index, frame in enumerate(frames):
        frame[:, 2 * index : 2 * index + 3] = 60 * index, 0, 0, 255
    first, *rest = map(Image.fromarray, frames)
    filtered(
        first, suffix, save_all=True, append_images=rest, duration=[20, 30, 40, 50], **settings
    )
    assert np.array_equal(shown(f"out.{suffix}"), shown(f"in.{suffix}"))
    with Image.open(f"in.{suffix}") as source, Image.open(f"out.{suffix}") as result:
        for film in source, result:
            film.seek(3)
            film.load()
        for key in "duration", "loop":
            assert result.info.get(key) == source.info.get(key)


def test_holes_return_after_a_gif_frame_that_has_none(filtered):
    first, *rest = (Image.fromarray(np.uint8([row])) for row in ([0, 1], [2, 1], [0, 1]))
    for frame in first, *rest:
        frame.putpalette([0, 0, 0, 255, 0, 0, 0, 0, 255])
    settings = {"transparency": 0, "disposal": 2, "optimize": False}
    filtered(first, "gif", save_all=True, append_images=rest, **settings)
    assert shown("out.gif")[:, 0, 0, 3].tolist() == [0, 255, 0]


@pytest.mark.parametrize(
    ("arguments", "expected"), [("box", ("L", "tiff_adobe_deflate")), ("step", ("1", "group4"))]
)
def test_a_fax_stays_compressed(filtered, arguments, expected):
    result = filtered(noise("1"), "tiff", arguments, compression="group4")
    assert (result.mode, result.info["compression"]) == expected


def test_int32_edges_do_not_depend_on_which_values_occur(filtered):
    stripe = np.tile(np.repeat(np.int32([0, 255]), 4), (8, 1))
    expected = filters.step(stripe.astype("u1"))
    assert not expected.all()
    for shift in 0, -1, 70_000:
        assert np.array_equal(filtered(Image.fromarray(stripe + shift), "tiff", "step"), expected)


@pytest.mark.parametrize("values", [[0, 255], [-(2**31), -1, 2**24 + 1, 2**31 - 1]])
def test_int32_stays_int32(filtered, webclpy, values):
    result = filtered(Image.fromarray(np.int32([values])), "tiff")
    assert (result.mode, np.asarray(result).tolist()) == ("I", [values])
    status, _, err = webclpy("filter", "box", "in.tiff", "out.png")
    assert (status, "32-bit" in err, os.path.exists("out.png")) == (1, True, False)


@pytest.mark.parametrize("suffix", ["pgm", "png", "tiff"])
def test_grey_keeps_16_bits(webclpy, tmp_path, suffix):
    levels = np.array([[0, 1, 256, 65535]], ">u2")
    (tmp_path / "deep.pgm").write_bytes(b"P5 4 1 65535\n" + levels.tobytes())
    assert webclpy("filter", "box", "-r0", "deep.pgm", f"deep2.{suffix}")[0] == 0
    for target, expected in ("out.pgm", levels), ("out.bmp", [[0, 0, 1, 255]]):
        assert webclpy("filter", "box", "-r0", f"deep2.{suffix}", target)[0] == 0
        with Image.open(target) as result:
            assert np.array_equal(result, expected)

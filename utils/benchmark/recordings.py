"""Large recordings, made by repeating a short one with a clock that keeps rising."""

import os
from pathlib import Path

import numpy as np

from webclpy.cli import _scene
from webclpy.samples import evt

REAL = {
    "sparse": ("evt3-rollover.raw", 70, 640, 480),
    "dense": ("evt3-vectors.raw", 166, 1280, 720),
    "triggers": ("evt3-triggers.raw", 72, 1280, 720),
}
GENERATED = {
    "sparse": (400_000, 1_800_000, 0, 1),
    "dense": (400_000, 12_000, 0, 100),
    "vectors": (2_000_000, 20_000, 0, 500),
}


def header(name, width, height):
    version = {"EVT3": "3.0", "EVT2": "2.0", "EVT21": "2.1"}[name]
    text = f"% evt {version}\n% format {name};height={height};width={width}\n% geometry {width}x{height}\n"
    # evutils reads EVT 2.1 in the legacy word order only.
    return (text + "% endianness legacy\n" * (name == "EVT21") + "% end\n").encode()


def short(scene):
    """EVT3 words, and the sensor's size."""
    if scene in REAL and (folder := os.environ.get("WEBCLPY_TEST_DATA")):
        name, header_bytes, *size = REAL[scene]
        return np.fromfile(Path(folder, "recordings", name), "<u2", offset=header_bytes), size
    words = _scene.encode_evt3(_scene.scene(*GENERATED[scene]))
    return np.frombuffer(words, "<u2"), (_scene.WIDTH, _scene.HEIGHT)


def other_scenes():
    return ["triggers"] * ("WEBCLPY_TEST_DATA" in os.environ) + ["vectors"]


def evt3_parts(words, megabytes):
    highs = np.flatnonzero(words >> 12 == 8)
    span = (int(words[highs[-1]]) - int(words[highs[0]])) % 4096 + 1
    for turn in range(max(round(megabytes * 1e6 / words.nbytes), 1)):
        part = words.copy()
        part[highs] = 0x8000 | (words[highs] + turn * span % 4096) & 0xFFF
        yield part


def evt2_words(events, has_masks):
    x, y, p, t = (events[name].astype(np.int64) for name in "xypt")
    if has_masks:
        firsts = np.flatnonzero(np.diff(((t << 11 | y) << 1 | p) << 6 | x >> 5, prepend=-1))
        masks = np.bitwise_or.reduceat(1 << (x & 31), firsts)
        x, y, p, t = x[firsts] & ~31, y[firsts], p[firsts], t[firsts]
    t = np.maximum.accumulate(t)
    words = np.stack([8 << 28 | t >> 6, p << 28 | (t & 63) << 22 | x << 11 | y], axis=1)
    is_sent = np.stack([np.diff(t >> 6, prepend=-1) != 0, np.ones(len(t), bool)], axis=1)
    if has_masks:
        words[:, 1] |= masks << 32
    return words[is_sent].astype("<u8" if has_masks else "<u4")


def write(folder, scene, megabytes, encoding="EVT3"):
    path = folder / f"{scene}-{megabytes}-{encoding}.raw"
    if path.exists():
        return path
    words, size = short(scene)
    with path.open("wb") as file:
        file.write(header(encoding, *size))
        decoder = evt.Decoder()
        for part in evt3_parts(words, megabytes):
            file.write(
                part if encoding == "EVT3" else evt2_words(decoder.feed(part), encoding == "EVT21")
            )
            if file.tell() > megabytes * 1e6:
                break
    return path

"""A made-up event-camera recording: a spinning fan and a ball that crosses it."""

import numpy as np

from ..samples._device import Array

WIDTH, HEIGHT = 640, 480
HEADER = f"% evt 3.0\n% format EVT3;height={HEIGHT};width={WIDTH}\n% end\n".encode()

Columns = dict[str, Array]


def scene(count: int, microseconds: int, start: int = 0, tick: int = 1) -> Columns:
    """About `count` events, in a camera's order. The longer a `tick`, the more come as vectors."""
    rng = np.random.default_rng(0)
    t = rng.integers(0, microseconds // tick, count) * tick
    p = rng.integers(0, 2, count)
    # A moving edge is brighter on its leading side, and darker on its trailing one.
    blade = rng.integers(0, 5, count) * 2 * np.pi / 5
    radius = rng.uniform(25, 200, count)
    fan = 250 + 240j + radius * np.exp(1j * (t * 6e-6 + blade + 0.5 * p - radius / 300))
    rim = rng.normal(0, 0.6, count) + np.pi * (1 - p)
    ball = 520 + t * 2e-4 % 60 + 1j * (140 + 60 * np.sin(t * 5e-6)) + 55 * np.exp(1j * rim)
    noise = rng.uniform(0, WIDTH, count) + 1j * rng.uniform(0, HEIGHT, count)
    at = np.choose(rng.choice(3, count, p=[0.8, 0.18, 0.02]), [fan, ball, noise])

    key = np.unique(((t + start) << 11 | at.imag.astype(int)) << 12 | p << 11 | at.real.astype(int))
    return {"x": key & 2047, "y": key >> 12 & 2047, "p": key >> 11 & 1, "t": key >> 23}


def encode_evt3(events: Columns) -> bytes:
    """Events that share a row, a time, a polarity and 32 columns go out as vectors."""
    x, y, p, t = (events[name] for name in "xypt")
    firsts = np.flatnonzero(np.diff(((t << 11 | y) << 1 | p) << 6 | x >> 5, prepend=-1))
    mask = np.bitwise_or.reduceat(1 << (x & 31), firsts)
    x, y, p, t = x[firsts], y[firsts], p[firsts], t[firsts]
    is_vector = mask & (mask - 1) != 0
    is_new_high, is_new_time, is_new_row = (np.diff(v, prepend=-1) != 0 for v in (t >> 12, t, y))
    words_and_when = [
        (0x8000 | t >> 12 & 0xFFF, is_new_high),
        (0x6000 | t & 0xFFF, is_new_time),
        (y, is_new_row),
        (0x2000 | p << 11 | x, ~is_vector),
        (0x3000 | p << 11 | x & ~31, is_vector),
        (0x4000 | mask & 0xFFF, is_vector),
        (0x4000 | mask >> 12 & 0xFFF, is_vector),
        (0x5000 | mask >> 24, is_vector),
    ]
    words, when = (np.stack(side, axis=1) for side in zip(*words_and_when, strict=True))
    return bytes(words[when].astype("<u2"))

"""The decoder's programs. Each has a format's rules, and one thing that is done with its events."""

from functools import cache

from .._device import MOST_GROUP_SIZE, Device, Kernels, define
from ._formats import Format


def kernels_for(device: Device, layout: Format, *sources: str, macros: str = "") -> Kernels:
    shared = (
        "registers.cl",
        "evt_lanes.cl",
        "evt_words.cl",
        "evt_state.cl",
        layout.source,
        "evt_walk.cl",
    )
    return device.kernels(*shared, *sources, macros=f"{_macros(layout)} {macros}")


@cache
def _macros(layout: Format) -> str:
    return define(
        Word=layout.typed_part,
        WORD_BYTES=layout.word_bytes,
        TYPED_AT=layout.typed_at,
        MOST_EVENTS_PER_WORD=layout.most_events_per_word,
        HIGH_SHIFT=layout.high_shift,
        CLOCK_BITS=layout.clock_bits,
        ROLLOVER_FALL=layout.rollover_fall,
        MOST_GROUP_SIZE=MOST_GROUP_SIZE,
    )

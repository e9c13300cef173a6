"""The encodings' word layouts and clocks. Their rules are in kernels/evt3.cl and evt2.cl."""

from typing import NamedTuple


class FormatError(ValueError):
    """The input is not a recording that this package reads."""


class Format(NamedTuple):
    source: str
    word_bytes: int
    typed_part: str  # the OpenCL type of the part of a word that has the type bits
    typed_at: int  # and its offset
    most_events_per_word: int
    high_shift: int  # of TIME_HIGH within the clock
    clock_bits: int
    rollover_fall: int  # the least fall of TIME_HIGH that is a rollover
    origin_lead: int  # the SDK's time starts this many TIME_HIGH steps before the first


# Prophesee's SDK takes a fall to within 10,000 us of the clock's whole range as a rollover.
_EVT2_CLOCK = 6, 34, 2**28 - 1 - 10_000 // 64, 0

FORMATS = {
    "evt3": Format("evt3.cl", 2, "ushort", 0, 12, 12, 24, 2048, 1),
    "evt2": Format("evt2.cl", 4, "uint", 0, 1, *_EVT2_CLOCK),
    "evt21": Format("evt2.cl", 8, "uint", 4, 32, *_EVT2_CLOCK),
    "evt21-legacy": Format("evt2.cl", 8, "uint", 0, 32, *_EVT2_CLOCK),
}


def format_named(name: str) -> Format:
    if not isinstance(name, str) or name.lower() not in FORMATS:
        raise FormatError(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
    return FORMATS[name.lower()]

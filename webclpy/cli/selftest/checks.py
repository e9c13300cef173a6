"""The checks. Each takes a queue and raises if something is wrong. Our own tests run them too."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .. import demo
from . import basics, special_values
from .basics import Queue


class Check(NamedTuple):
    function: Callable[[Queue], None]
    needs: tuple[str, ...] = ()


def _sample(name: str, queue: Queue) -> None:
    what, actual, expected = demo.STEPS[name](queue, 0.01)
    for found, wanted in zip(actual, expected, strict=True):
        basics.expect(found, wanted, what)


_INTEGERS = "char uchar short ushort int uint long ulong"

CHECKS = {
    "transfers": Check(basics.transfers),
    "mapping": Check(basics.mapping),
    "sub-buffers": Check(basics.sub_buffers),
    "integer arguments": Check(partial(basics.arguments, _INTEGERS)),
    "float arguments": Check(partial(basics.arguments, "float")),
    "double arguments": Check(partial(basics.arguments, "double"), ("fp64",)),
    "half arguments": Check(partial(basics.arguments, "half"), ("fp16",)),
    "structs": Check(basics.structs),
    "local memory": Check(basics.local_memory),
    "atomics": Check(basics.atomics),
    "images and samplers": Check(basics.images, ("images",)),
    "events": Check(basics.events),
    "profiling": Check(basics.profiling),
    "special halves in a buffer": Check(partial(special_values.in_buffer, "half")),
    "special floats in a buffer": Check(partial(special_values.in_buffer, "float")),
    "special doubles in a buffer": Check(partial(special_values.in_buffer, "double"), ("fp64",)),
    "special halves in an image": Check(partial(special_values.in_image, "half"), ("images",)),
    "special floats in an image": Check(partial(special_values.in_image, "float"), ("images",)),
    "special doubles in an image": Check(
        partial(special_values.in_image, "double"), ("images", "fp64")
    ),
    "special halves as RGBA8 bits": Check(partial(special_values.as_bits, "half"), ("images",)),
    "special floats as RGBA8 bits": Check(partial(special_values.as_bits, "float"), ("images",)),
    "special doubles as RGBA8 bits": Check(
        partial(special_values.as_bits, "double"), ("images", "fp64")
    ),
    "saturation in a normalized image": Check(special_values.saturation, ("images",)),
    **{f"sample: {name}": Check(partial(_sample, name)) for name in ("evt", "base64", "filters")},
}

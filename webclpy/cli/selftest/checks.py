"""The checks. Each takes a queue and raises if something is wrong. Our own tests run them too."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .. import demo
from . import basics, copies, special_values
from .basics import Queue

_SAMPLES = "evt", "base64", "filters"


class Check(NamedTuple):
    function: Callable[[Queue], None]
    needs: tuple[str, ...] = ()


def _sample(name: str, queue: Queue) -> None:
    what, actual, expected = demo.STEPS[name](queue, 0.01)
    for found, wanted in zip(actual, expected, strict=True):
        basics.expect(found, wanted, what)


CHECKS = {
    "transfers": Check(basics.transfers),
    "mapping": Check(basics.mapping),
    "host arrays": Check(basics.host_arrays),
    "sub-buffers": Check(basics.sub_buffers),
    "copies at offsets": Check(copies.linear),
    "rectangular copies": Check(copies.rectangles),
    "image copies": Check(copies.images, ("images",)),
    "integer arguments": Check(partial(basics.arguments, "char uchar short ushort int uint")),
    "long arguments": Check(partial(basics.arguments, "long ulong"), ("int64",)),
    "float arguments": Check(partial(basics.arguments, "float")),
    "double arguments": Check(partial(basics.arguments, "double"), ("fp64",)),
    "half arguments": Check(partial(basics.arguments, "half"), ("fp16",)),
    "structs": Check(basics.structs, ("int64",)),
    "local memory": Check(basics.local_memory),
    "atomics": Check(basics.atomics),
    "images and samplers": Check(basics.images, ("images",)),
    "events": Check(basics.events),
    "profiling": Check(basics.profiling, ("profiling",)),
    "headers": Check(basics.headers),
    "linking": Check(basics.linking, ("linker",)),
    "special halves in a buffer": Check(partial(special_values.in_buffer, "half")),
    "special floats in a buffer": Check(partial(special_values.in_buffer, "float")),
    "special doubles in a buffer": Check(partial(special_values.in_buffer, "double"), ("fp64",)),
    "special halves in an image": Check(partial(special_values.in_image, "half"), ("images",)),
    "special floats in an image": Check(partial(special_values.in_image, "float"), ("images",)),
    "special doubles in an image": Check(
        partial(special_values.in_image, "double"), ("images", "fp64")
    ),
    "special halves as RGBA8 bits": Check(
        partial(special_values.as_bits, "half"), ("images", "int64")
    ),
    "special floats as RGBA8 bits": Check(
        partial(special_values.as_bits, "float"), ("images", "int64")
    ),
    "special doubles as RGBA8 bits": Check(
        partial(special_values.as_bits, "double"), ("images", "fp64")
    ),
    "saturation in a normalized image": Check(special_values.saturation, ("images",)),
    **{f"sample: {name}": Check(partial(_sample, name), ("int64",)) for name in _SAMPLES},
}

# Fields of the table of quirks, each with a check that fails where it is needed and not given.
WORKAROUNDS = {
    "mistakes_mappings": CHECKS["host arrays"],
    "mistakes_sub_buffer_rectangles": CHECKS["rectangular copies"],
    "mistakes_sub_buffer_images": CHECKS["image copies"],
    "mistakes_image_offsets": CHECKS["image copies"],
    "mistakes_optimized_code": CHECKS["sample: filters"],
    "splits_folders": CHECKS["headers"],
    "forgets_linked_arguments": Check(basics.linked_arguments, ("linker",)),
}

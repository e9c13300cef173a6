"""Every kind of copy, at offsets and in sub-buffers. All the bytes around its target must stay."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

import webclpy as webcl

from ...samples._device import Array
from .basics import Queue, expect

_RW = webcl.MEM_READ_WRITE
_BOX = 12, 3, 2  # in bytes, rows and slices
_ORIGIN = 4, 1, 1


class Place(NamedTuple):
    """Somewhere in a buffer, and what that should hold from its start on."""

    name: str
    buffer: webcl.WebCLBuffer
    offset: int
    model: Array

    def span(self, size: int) -> Array:
        return self.model[self.offset : self.offset + size]

    @property
    def origin(self) -> tuple[int, int, int]:
        return self.offset, 1, 1

    def box(self, row: int, slice_: int) -> Array:
        return as_strided(self.model[self.offset + row + slice_ :], _BOX[::-1], (slice_, row, 1))


class Arena:
    """A buffer of noise with two sub-buffers, and room for a copy that lands far off to be seen."""

    def __init__(self, queue: Queue, seed: int) -> None:
        step = max(queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8, 2048)
        self._queue, self._model = queue, _noise(seed, 64 * step)
        self._whole = whole = queue.context.createBuffer(_RW, self._model.size, self._model)
        first, second = (whole.createSubBuffer(_RW, start, step) for start in (step, 3 * step))
        self.places = [
            Place("a buffer", whole, 0, self._model),
            Place("a buffer at an offset", whole, 48, self._model),
            Place("a sub-buffer", first, 0, self._model[step:]),
            Place("a sub-buffer at an offset", first, 48, self._model[step:]),
        ]
        self.sibling = Place("its sibling", second, 16, self._model[3 * step :])

    def verify(self, what: str) -> None:
        self._queue.finish()
        expect(self._queue.download(self._whole), self._model, what)


def linear(queue: Queue) -> None:
    arena, other = Arena(queue, 0), Arena(queue, 1)
    for number, place in enumerate(arena.places):
        name, buffer, offset, _ = place
        # On a CPU the host does a blocking transfer itself, so these are left to the driver.
        queue.enqueueReadBuffer(buffer, False, offset, 32, (host := np.zeros(96, np.uint8))[32:])
        queue.finish()
        expect(host, np.pad(place.span(32), 32), f"a read of {name}")
        place.span(32)[:] = data = _noise(10 + number, 32)
        queue.enqueueWriteBuffer(buffer, False, offset, 32, data)
        arena.verify(f"a write to {name}")
        queue.enqueueFillBuffer(buffer, data[:8], offset, 24)
        place.span(24)[:] = np.tile(data[:8], 3)
        arena.verify(f"a fill of {name}")
        view = queue.enqueueMapBuffer(buffer, True, webcl.MAP_READ | webcl.MAP_WRITE, offset, 32)
        view[:], place.span(32)[:] = ~view, ~place.span(32)
        queue.enqueueUnmapMemObject(buffer, view)
        arena.verify(f"a mapping of {name}")
    for source, target in _pairs(arena, other):
        queue.enqueueCopyBuffer(source.buffer, target.buffer, source.offset, target.offset, 32)
        target.span(32)[:] = source.span(32)
        arena.verify(f"a copy from {source.name} to {target.name}")


def rectangles(queue: Queue) -> None:
    arena, other = Arena(queue, 0), Arena(queue, 1)
    for number, place in enumerate(arena.places):
        host = _noise(10 + number, (4, 5, 20))
        expected, inside = host.copy(), np.s_[1:3, 1:4, 4:16]
        layout = place.origin, _ORIGIN, _BOX, 64, 256, 20, 100
        queue.enqueueWriteBufferRect(place.buffer, True, *layout, host)
        place.box(64, 256)[:] = host[inside]
        arena.verify(f"a rectangle written to {place.name}")
        host[inside] = 0
        queue.enqueueReadBufferRect(place.buffer, True, *layout, host)
        expect(host, expected, f"a rectangle read from {place.name}")

    copies = [(*pair, *rows) for pair in _pairs(arena, other) for rows in [(64, 16), (100, 100)]]
    # The rows of two boxes in one buffer may lie between each other.
    copies += [(p, p._replace(name="itself", offset=p.offset + 12), 64, 64) for p in arena.places]
    for source, target, source_row, target_row in copies:
        near, far = (source_row, 4 * source_row), (target_row, 4 * target_row)
        ends = source.buffer, target.buffer, source.origin, target.origin
        queue.enqueueCopyBufferRect(*ends, _BOX, *near, *far)
        target.box(*far)[:] = source.box(*near)
        arena.verify(f"a rectangle copied from {source.name} to {target.name}")


def images(queue: Queue) -> None:
    arena, pixels = Arena(queue, 0), _noise(1, (6, 8, 4))
    image = queue.context.createImage(_RW, {"width": 8, "height": 6}, pixels)
    for place in arena.places:
        queue.enqueueCopyBufferToImage(place.buffer, image, place.offset, (1, 3), (3, 2))
        pixels[3:5, 1:4] = place.span(24).reshape(2, 3, 4)
        expect(queue.download(image), pixels, f"pixels copied from {place.name}")
        queue.enqueueCopyImageToBuffer(image, place.buffer, (2, 1), (2, 3), place.offset)
        place.span(24)[:] = pixels[1:4, 2:4].ravel()
        arena.verify(f"pixels copied to {place.name}")

    host = _noise(2, (4, 5, 4))
    queue.enqueueWriteImage(image, True, (4, 1), (3, 2), 20, host)
    pixels[1:3, 4:7] = host[:2, :3]
    expect(queue.download(image), pixels, "pixels written at an origin")
    queue.enqueueCopyImage(image, image, (4, 1), (1, 3), (3, 2))
    pixels[3:5, 1:4] = pixels[1:3, 4:7]
    expect(queue.download(image), pixels, "pixels copied within an image")
    queue.enqueueFillImage(image, (1, 0, 0, 1), (5, 2), (2, 3))
    pixels[2:5, 5:7] = 255, 0, 0, 255
    expect(queue.download(image), pixels, "pixels filled")
    expected = host.copy()
    queue.enqueueReadImage(image, True, (3, 2), (4, 3), 20, host)
    expected[:3, :4] = pixels[2:5, 3:7]
    expect(host, expected, "pixels read at an origin")


def _pairs(arena: Arena, other: Arena) -> Iterator[tuple[Place, Place]]:
    """Sources and targets. Every target is in `arena`."""
    yield from product(other.places, arena.places)
    for place in arena.places:
        yield from [(place, arena.sibling), (arena.sibling, place)]


def _noise(seed: int, shape: int | tuple[int, ...]) -> Array:
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)

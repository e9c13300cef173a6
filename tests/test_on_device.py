"""Results that stay on the device, and what crosses the bus of a stand-in for a discrete GPU."""

import base64 as standard
import gc
from functools import partial

import numpy as np
import pytest
from meddler import PRELUDE
from support import scaled

import webclpy as webcl
from webclpy.samples import base64, filters

FILTERS = {
    "step": filters.step,
    "box": partial(filters.box, radius=2),
    "gaussian": partial(filters.gaussian, sigma=1),
    "convolve": partial(filters.convolve, weights=[[1, -2, 1.5]]),
}
COUNTING = """
    import base64 as standard, io
    from webclpy.cli import _scene
    from webclpy.samples import base64, evt, filters
    queue = webcl.defaultQueue()
    counters = [ctypes.c_long.in_dll(meddler, f"bytes_{name}") for name in ("in", "out", "filled")]
    def crosses(work, *expected, tables=0.01):
        queue.finish()
        before = [counter.value for counter in counters]
        result = work()
        queue.finish()
        found = [counter.value - old for counter, old in zip(counters, before)]
        surplus = np.subtract(found, expected)
        assert (0 <= surplus).all() and (surplus <= tables * max(expected[0], 10**6)).all(), (found, expected)
        assert not surplus[2]
        return result
"""


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("shape", [(9, 70), (9, 70, 1), (2, 2), (0, 4)])
def test_a_filter_takes_a_buffer_and_gives_one(name, shape, queue, every_shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    result = FILTERS[name](queue.upload(image), queue=queue)
    assert (result.shape, result.dtype) == (shape, np.uint8)
    assert np.array_equal(queue.download(result), FILTERS[name](image, queue=queue))


def test_a_buffer_that_a_filter_cannot_take(queue, pretend):
    for buffer in queue.upload(bytes(16)), queue.zeros((4, 4), "i4"):
        with pytest.raises(TypeError, match="dtype must be"):
            filters.box(buffer, 1, queue=queue)
    pretend(piece_bytes=1 << 12)
    with pytest.raises(ValueError, match="too large"):
        filters.step(queue.zeros((99, 99), "u1"), queue=queue)


@pytest.mark.parametrize("count", [0, 1, 250, scaled(3001, 301)])
@pytest.mark.parametrize("piece_bytes", [600, 1 << 20])
def test_base64_takes_a_buffer_and_gives_one(count, piece_bytes, queue, every_shape, pretend):
    pretend(piece_bytes=piece_bytes)
    data = np.random.default_rng(count).integers(0, 1 << 16, count, np.uint16)
    text = base64.encode(queue.upload(data), wrap=76, queue=queue)
    assert queue.download(text).tobytes() == standard.encodebytes(data.tobytes())
    assert queue.download(base64.decode(text, queue=queue)).tobytes() == data.tobytes()


def test_a_bad_text_in_a_buffer(queue):
    with pytest.raises(base64.DecodeError, match="offset 6") as caught:
        base64.decode(queue.upload(b"QUJDQU*D"), queue=queue)
    assert queue.download(caught.value.decoded).tobytes() == b"ABCA"


@pytest.mark.parametrize("is_in_order", [True, False])
def test_they_do_not_wait(context, is_in_order):
    properties = 0 if is_in_order else webcl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
    if properties & ~webcl.defaultQueue().device.getInfo(webcl.DEVICE_QUEUE_PROPERTIES):
        pytest.skip("the device lacks out-of-order queues")
    queue, gate = context.createCommandQueue(properties), context.createUserEvent()
    image = np.random.default_rng(0).integers(0, 256, (9, 70), np.uint8)

    def work(given):
        edges = filters.step(filters.box(given, 1, queue=queue), queue=queue)
        return base64.encode(edges, wrap=76, queue=queue)

    buffer = queue.zeros(image.shape, image.dtype)
    queue.enqueueWriteBuffer(buffer, False, 0, image.nbytes, image, [gate])
    text = work(buffer)  # a wait would never end
    gate.setStatus(webcl.COMPLETE)
    assert np.array_equal(queue.download(text), work(image))


def test_each_input_and_output_crosses_once(python, stand_in, unchecked):
    script = """
        image = np.random.default_rng(0).integers(0, 256, (1000, 1200), "u1")
        text, size = standard.encodebytes(image.tobytes()), image.size
        crosses(lambda: filters.gaussian(image, 2), size, size, 0)
        crosses(lambda: queue.download(filters.step(filters.box(queue.upload(image), 2))), size, size, 0)
        crosses(lambda: base64.encode(image, wrap=76), size, len(text) - 1, 0)  # the host ends the last line
        crosses(lambda: base64.decode(text), len(text), size, 0, tables=0.05)
        crosses(lambda: base64.decode(base64.encode(queue.upload(image))), size, 0, 0, tables=0.07)

        scene = _scene.scene(400_000, 100_000)
        words, count = _scene.encode_evt3(scene), len(scene["t"])
        source = lambda: io.BytesIO(_scene.HEADER + words)
        frames_bytes = 10 * 2 * _scene.WIDTH * _scene.HEIGHT
        for on_device in False, True:
            for work, out, zeroed in [
                (lambda: evt.read(source(), on_device=on_device), 14 * count, 0),
                (lambda: list(evt.chunks(source(), microseconds=9999, on_device=on_device)), 14 * count, 0),
                (lambda: list(evt.frames(source(), 10_000, dtype="u1", on_device=on_device)), frames_bytes, 4 * frames_bytes),
            ]:
                crosses(work, len(words), 0 if on_device else out, zeroed, tables=0.08)
    """
    python(PRELUDE, COUNTING, script, **stand_in("discrete"))


def test_an_empty_buffer_has_its_type(queue):
    buffer = queue.empty((3, 2), "f4")
    assert (buffer.shape, buffer.dtype) == ((3, 2), np.float32)
    assert queue.download(queue.upload(np.ones((3, 2), "f4"), buffer)).sum() == 6


def test_a_pinned_array_is_an_array(context):
    with context.createCommandQueue() as queue:
        arrays = [queue.pinnedArray(shape, "f4") for shape in [(5, 3), 0]]
        queue.download(queue.upload(np.full((5, 3), 2, "f4")), arrays[0])
    gc.collect()
    assert [(array.shape, array.sum()) for array in arrays] == [((5, 3), 30), ((0,), 0)]


def test_a_pinned_view_outlives_everything(python, stand_in):
    script = """
        gc.disable()
        queue = webcl.createContext().createCommandQueue()
        view = queue.pinnedArray((1 << 20, 2), "i4")[1:]
        assert queue.download(queue.upload(np.full(view.shape, 7, "i4")), view) is view
        webcl.releaseAll()
        del queue
        assert settled_count(3) == 3  # its buffer, context, and the queue that will unmap it
        litter = [np.zeros(1 << 21, "i4") + 1 for _ in range(4)]
        assert (view == 7).all()
        del view
        assert (settled_count(0), bad_releases.value) == (0, 0)
    """
    python(PRELUDE, script, **stand_in("discrete"))

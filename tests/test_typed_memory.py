"""Buffers and images that have a dtype, and keep it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import raises

import webclpy as webcl

RW, ORIGIN = webcl.MEM_READ_WRITE, (0, 0, 0)
PAIR = np.dtype([("a", "i4"), ("b", "f4"), ("c", "f4")])


@pytest.mark.parametrize("shape", [5, (2, 3), (), 0, (0, 4), 100_000])
@pytest.mark.parametrize("dtype", ["f4", PAIR, np.dtype(("i2", (4,)))])
def test_zeros_are_as_numpys(queue, shape, dtype):
    buffer, expected = queue.zeros(shape, dtype), np.zeros(shape, dtype)
    assert (buffer.shape, buffer.dtype, buffer.nbytes) == (
        expected.shape,
        expected.dtype,
        expected.nbytes,
    )
    np.testing.assert_array_equal(queue.download(buffer), expected, strict=True)


def test_zeros_refuses_what_no_buffer_holds(queue):
    for shape, dtype in (-1, "f4"), (2, object), (2, "S0"):
        with pytest.raises(ValueError, match="no device array"):
            queue.zeros(shape, dtype)
    with raises("INVALID_BUFFER_SIZE"):
        queue.zeros((2**40, 2**40), "f4")


@given(offset=st.integers(-2, 14), count=st.integers(0, 14), step=st.sampled_from([1, 2, -1]))
def test_offsets_count_elements(queue, offset, count, step):
    model = np.arange(12, dtype="i2")
    buffer = queue.upload(model.reshape(3, 4))
    data = np.arange(100, 140, dtype="i2")[::step][:count]
    if offset >= 0 and offset + count <= 12:
        assert queue.upload(data, out=buffer, offset=offset) is buffer
        model[offset : offset + count] = data
        assert queue.download(buffer, offset=offset).ravel().tolist() == model[offset:].tolist()
        out = np.zeros(40, "i2")[::step][:count]
        assert queue.download(buffer, out, offset).tolist() == data.tolist()
    else:
        for call, *arguments in (queue.upload, data, buffer), (queue.download, buffer, data):
            with raises("INVALID_VALUE", "does not fit"):
                call(*arguments, offset)
    assert queue.download(buffer).ravel().tolist() == model.tolist()


def test_a_plain_buffer_counts_the_arrays_elements(context, queue):
    buffer = queue.upload(np.int32([7]), context.createBuffer(RW, 12), 2)
    assert queue.download(buffer).view("i4").tolist() == [0, 0, 7]
    assert queue.download(buffer, offset=8).tolist() == [7, 0, 0, 0]


def test_an_upload_to_a_buffer_keeps_its_turn(queue, kernel_of):
    double = kernel_of("kernel void double_it(global int *p) { p[get_global_id(0)] *= 2; }")
    buffer = queue.upload(np.ones(1000, "i4"))
    queue.launch(double, 1000, buffer)
    queue.upload(np.int32([5]), buffer, 999)
    assert queue.download(buffer, offset=998).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("own", "other", "passes"),
    [
        ("f4", "f8", False),
        ("f4", "i4", False),
        ("i4", "u4", False),
        ("f4", ">f4", False),
        ("u1", "f4", False),
        ([("x", "f4"), ("y", "f4")], [("y", "f4"), ("x", "f4")], False),
        ([("x", "f4"), ("y", "i4")], "f4", False),
        ([("x", "f4"), ("y", "f4")], "f4", True),
        ("c8", "f4", True),
        ("f4", "u1", True),
    ],
)
def test_another_element_type_is_refused(context, queue, own, other, passes):
    data = np.zeros(16, "u1").view(other)
    typed, plain = queue.upload(np.zeros(256, "u1").view(own)), context.createBuffer(RW, 256)
    box = ORIGIN, ORIGIN, (16, 1, 1), 0, 0, 0, 0
    for call in [
        lambda buffer: queue.upload(data, buffer),
        lambda buffer: queue.download(buffer, data),
        lambda buffer: queue.enqueueWriteBuffer(buffer, True, 0, 16, data),
        lambda buffer: queue.enqueueReadBuffer(buffer, True, 0, 16, data),
        lambda buffer: queue.enqueueWriteBufferRect(buffer, True, *box, data),
        lambda buffer: queue.enqueueReadBufferRect(buffer, True, *box, data),
        lambda buffer: queue.enqueueFillBuffer(buffer, data[:1], 0, 16),
    ]:
        call(plain)
        for buffer in typed, typed.createSubBuffer(RW, 0, 16):
            if passes:
                call(buffer)
            else:
                with raises("INVALID_VALUE", "this buffer holds"):
                    call(buffer)


def test_copies_keep_the_type(context, queue):
    floats = queue.zeros(4, "f4")
    ints = queue.zeros(4, "i4")
    image = queue.uploadImage(np.zeros((1, 1, 4), "f4"))
    for call in [
        lambda buffer: queue.enqueueCopyBuffer(floats, buffer, 0, 0, 16),
        lambda buffer: queue.enqueueCopyBufferRect(buffer, floats, ORIGIN, ORIGIN, (16, 1, 1), 0, 0, 0, 0),
        lambda buffer: queue.enqueueCopyImageToBuffer(image, buffer, (0, 0), (1, 1), 0),
        lambda buffer: queue.enqueueCopyBufferToImage(buffer, image, 0, (0, 0), (1, 1)),
    ]:  # fmt: skip
        for buffer in queue.zeros(4, "f4"), queue.zeros(16, "u1"), context.createBuffer(RW, 16):
            call(buffer)
        with raises("INVALID_VALUE", "holds"):
            call(ints)


def test_sub_buffers_keep_their_dtype(queue, kernel_of):
    origin = queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8
    data = np.arange(origin, dtype="f8").reshape(-1, 4)
    whole = queue.upload(data)
    assert (queue.download(whole.createSubBuffer(RW, origin, 64)) == data[origin // 32 :][:2]).all()
    part = whole.createSubBuffer(RW, origin, 24)
    assert part.shape == (3,)
    with raises("INVALID_ARG_VALUE", "not float64"):
        queue.launch(kernel_of("kernel void k(global float *p) {}"), 1, part)
    with raises("INVALID_VALUE", "cut an element"):
        whole.createSubBuffer(RW, 0, 12)


def test_device_memory_is_no_array(queue):
    for memory in queue.zeros(4, "f4"), queue.uploadImage(np.zeros((2, 2), "f4")):
        for convert in np.asarray, np.sum, queue.upload:
            with pytest.raises(TypeError, match="download"):
                convert(memory)


@pytest.mark.parametrize(
    "shape", [(3, 5), (3, 5, 1), (3, 5, 2), (3, 5, 3), (3, 5, 4), (2, 3, 5, 3)]
)
@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f2", "f4"])
def test_an_image_comes_back_as_it_went(queue, shape, dtype):
    pixels = np.arange(np.prod(shape)).astype(dtype).reshape(shape)[::-1]
    image = queue.uploadImage(pixels)
    assert (image.shape, image.dtype) == (shape, dtype)
    np.testing.assert_array_equal(queue.download(image), pixels, strict=True)
    queue.upload(pixels + 1, image)
    assert (queue.download(image, np.empty(shape, dtype)[:, ::-1]) == pixels + 1).all()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("reader", "channel_type", "scale"), [("f", None, 255), ("ui", webcl.UNSIGNED_INT8, 1)]
)
def test_a_kernel_reads_an_uploaded_image(queue, kernel_of, channels, reader, channel_type, scale):
    kernel = kernel_of(f"""kernel void k(global float4 *out, read_only image2d_t image) {{
        *out = convert_float4(read_image{reader}(image, (int2)(2, 1))); }}""")
    pixels = np.arange(6 * channels, dtype="u1").reshape(2, 3, channels)
    queue.run(kernel, 1, out := np.zeros(4, "f4"), queue.uploadImage(pixels, channel_type))
    lanes = 3 if channels < 3 and reader == "ui" else 4  # PoCL gives such an image an alpha of 0
    assert out[:lanes] == pytest.approx([*pixels[1, 2] / scale, *[0, 0, 0, 1][channels:lanes]])


def test_images_refuse_other_pixels(context, queue):
    for pixels in (
        np.zeros((2, 2)),
        np.zeros(4, "u1"),
        np.zeros((2, 2, 5), "u1"),
        np.zeros((2, 2), ">f4"),
    ):
        with raises("INVALID_IMAGE_FORMAT_DESCRIPTOR", "is no image"):
            queue.uploadImage(pixels)
    with raises("INVALID_IMAGE_FORMAT_DESCRIPTOR"):
        queue.uploadImage(np.zeros((2, 2), "u1"), webcl.FLOAT)
    with raises("INVALID_IMAGE_SIZE"):
        queue.uploadImage(np.zeros((0, 2, 2, 4), "u1"))

    floats, doubles = {"width": 2, "height": 1, "channelType": webcl.FLOAT}, np.zeros((1, 2, 4))
    image = context.createImage(RW, floats)
    for call in [
        lambda: context.createImage(RW, floats, doubles),
        lambda: queue.enqueueWriteImage(image, True, (0, 0), (2, 1), 0, doubles),
        lambda: queue.enqueueReadImage(image, True, (0, 0), (2, 1), 0, doubles),
        lambda: queue.download(image, doubles),
    ]:
        with raises("INVALID_VALUE", "this image holds float32, not float64"):
            call()
    with raises("INVALID_VALUE", "does not fit"):
        queue.download(image, np.zeros((2, 1, 4), "f4"))
    packed = context.createImage(RW, {"width": 1, "height": 1}, np.uint32([0x04030201]))
    assert queue.download(packed).tolist() == [[[1, 2, 3, 4]]]

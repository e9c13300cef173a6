import numpy as np
import pytest
from support import raises, skip_on

import webclpy as webcl

RW = webcl.MEM_READ_WRITE
PIXELS = np.arange(6 * 8 * 4, dtype="u1").reshape(6, 8, 4)
SIZE = {"width": 8, "height": 6}


def contents(queue, image):
    info = image.getInfo()
    pixels = np.ones((info.depth or 1, info.height, info.width, 4), "u1")
    queue.enqueueReadImage(image, True, (0, 0, 0), pixels.shape[2::-1], 0, pixels)
    return pixels.squeeze()


def test_a_new_image_is_zero_and_describes_itself(queue, context):
    image = context.createImage(RW, SIZE)
    assert not contents(queue, image).any()
    assert image.getInfo() == webcl.WebCLImageDescriptor(**SIZE, rowPitch=32)
    assert image.getInfo(webcl.IMAGE_WIDTH) == 8
    assert webcl.WebCLImageDescriptor() in context.getSupportedImageFormats()


def test_pitched_host_data(queue, context):
    image = context.createImage(RW, {"width": 5, "height": 6, "rowPitch": 32}, PIXELS)
    assert np.array_equal(contents(queue, image), PIXELS[:, :5])
    queue.enqueueWriteImage(image, False, (1, 2), (2, 3), 32, PIXELS)
    assert np.array_equal(contents(queue, image)[2:5, 1:3], PIXELS[:3, :2])


def test_three_dimensions(queue, context):
    volume = PIXELS.reshape(2, 3, 8, 4)
    image = context.createImage(RW, {"width": 8, "height": 3, "depth": 2}, volume)
    assert image.getInfo(webcl.MEM_TYPE) == webcl.MEM_OBJECT_IMAGE3D
    assert np.array_equal(contents(queue, image), volume)


def test_copies(queue, context):
    first, second = context.createImage(RW, SIZE), context.createImage(RW, SIZE)
    queue.enqueueCopyBufferToImage(queue.upload(PIXELS), first, 0, (0, 0), (8, 6))
    queue.enqueueCopyImage(first, second, (1, 2), (3, 0), (4, 3))
    queue.enqueueCopyImageToBuffer(
        second, out := queue.upload(PIXELS[:3, :4] * 0), (3, 0), (4, 3), 0
    )
    assert np.array_equal(queue.download(out), PIXELS[2:5, 1:5])
    with raises("MEM_COPY_OVERLAP"):
        queue.enqueueCopyImage(first, first, (7, 5), (1, 1), (8, 6))
    with raises("IMAGE_FORMAT_MISMATCH"):
        floats = context.createImage(RW, {**SIZE, "channelType": webcl.FLOAT})
        queue.enqueueCopyImage(first, floats, (0, 0), (0, 0), (1, 1))
    with raises("INVALID_VALUE"):
        queue.enqueueCopyImageToBuffer(first, out, (0, 0), (8, 6), 0)
    with raises("INVALID_MEM_OBJECT"):
        queue.enqueueCopyImage(out, first, (0, 0), (0, 0), (1, 1))


@pytest.mark.parametrize(
    ("fields", "data", "error"),
    [
        ({"width": 0}, None, "IMAGE_SIZE"),
        ({"height": 2**40}, None, "IMAGE_SIZE"),
        ({"width": "8"}, None, "IMAGE_SIZE"),
        ({"rowPitch": 32}, None, "IMAGE_SIZE"),
        ({"rowPitch": 28}, PIXELS, "IMAGE_SIZE"),
        ({"rowPitch": 36}, PIXELS, "HOST_PTR"),
        ({"channelOrder": 9999}, None, "IMAGE_FORMAT_DESCRIPTOR"),
    ],
)
def test_bad_descriptors(context, fields, data, error):
    with raises(f"INVALID_{error}"):
        context.createImage(RW, SIZE | fields, data)


@pytest.mark.parametrize(
    ("origin", "region", "pitch"), [((1, 0), (8, 6), 0), ((0, 0), (8, 6), 36), ((0,), (1, 1), 0)]
)
def test_transfers_stay_in_bounds(queue, context, origin, region, pitch):
    with raises("INVALID_VALUE"):
        queue.enqueueReadImage(
            context.createImage(RW, SIZE), True, origin, region, pitch, PIXELS.copy()
        )


def test_image_arguments_are_checked(queue, context, kernel_of):
    kernel = kernel_of("kernel void k(read_only image2d_t image, sampler_t sampler) {}")
    sampler = context.createSampler(True, webcl.ADDRESS_REPEAT, webcl.FILTER_LINEAR)
    assert sampler.getInfo(webcl.SAMPLER_NORMALIZED_COORDS) is True
    volume = context.createImage(RW, SIZE | {"depth": 2})
    target = context.createImage(webcl.MEM_WRITE_ONLY, SIZE)
    for index, value in (
        (0, sampler),
        (0, volume),
        (0, target),
        (0, queue.upload(PIXELS)),
        (1, target),
        (1, np.int64(1)),
    ):
        with raises("INVALID_ARG_VALUE"):
            kernel.setArg(index, value)
    with raises("INVALID_VALUE", "normalized"):
        context.createSampler(False, webcl.ADDRESS_REPEAT, webcl.FILTER_LINEAR)
    kernel.release()
    sampler.release()
    with raises("INVALID_SAMPLER"):
        kernel.setArg(1, sampler)


def test_a_typedef_of_a_sampler_takes_no_bytes(kernel_of):
    kernel = kernel_of("typedef sampler_t picker; kernel void k(picker sampler) {}")
    with raises("INVALID_ARG_VALUE"):
        kernel.setArg(0, np.int64(1))


def test_copies_through_a_sub_buffer(queue, context):
    whole, image = queue.upload(bytes(8192)), context.createImage(RW, SIZE, PIXELS)
    part, twin = whole.createSubBuffer(RW, 4096, 256), context.createImage(RW, SIZE)
    queue.enqueueCopyImageToBuffer(image, part, (0, 0), (8, 6), 4)
    queue.enqueueCopyBufferToImage(part, twin, 4, (0, 0), (8, 6))
    assert np.array_equal(queue.download(whole)[4100:][: PIXELS.size], PIXELS.ravel())
    assert np.array_equal(contents(queue, twin), PIXELS)


KINDS = {
    "image1d_t": ({"width": 8, "imageType": webcl.MEM_OBJECT_IMAGE1D}, (8, 4), "5"),
    "image1d_array_t": ({"width": 8, "arraySize": 6}, (6, 8, 4), "(int2)(5, 1)"),
    "image2d_t": (SIZE, (6, 8, 4), "(int2)(5, 1)"),
    "image2d_array_t": (
        {"width": 8, "height": 3, "arraySize": 2},
        (2, 3, 8, 4),
        "(int4)(5, 1, 1, 0)",
    ),
    "image3d_t": ({"width": 8, "height": 3, "depth": 2}, (2, 3, 8, 4), "(int4)(5, 1, 1, 0)"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_read_filled_and_mapped(context, queue, kernel_of, kind):
    descriptor, shape, place = KINDS[kind]
    model, rank = np.resize(PIXELS, shape), len(shape) - 1
    image = context.createImage(RW, {**descriptor, "channelType": webcl.UNSIGNED_INT8}, model)
    origin, region, part = (5, 1, 1)[:rank], (2, 1, 1)[:rank], np.s_[1:2, 1:2, 5:7][-rank:]
    kernel = kernel_of(
        f"kernel void k(global uint4 *out, {kind} image) {{ *out = read_imageui(image, {place}); }}"
    )
    queue.run(kernel, 1, out := np.zeros(4, "u4"), image)
    assert out.tolist() == model[origin[::-1]].tolist()
    with raises("INVALID_ARG_VALUE", "cannot take an image"):
        queue.run(
            kernel,
            1,
            out,
            context.createImage(
                RW, KINDS["image2d_t" if rank != 2 or "1d" in kind else "image3d_t"][0]
            ),
        )

    mapped = queue.enqueueMapImage(image, True, webcl.MAP_READ | webcl.MAP_WRITE, origin, region)
    np.testing.assert_array_equal(mapped, model[part], strict=True)
    with raises("INVALID_OPERATION", "overlaps"):
        queue.enqueueMapImage(image, True, webcl.MAP_READ, origin, region)
    mapped[...] = model[part] = 9
    queue.enqueueUnmapMemObject(image, mapped)
    assert (queue.download(image) == model).all()

    queue.enqueueFillImage(image, (1, 2, 3, 4), origin, region)
    model[part] = 1, 2, 3, 4
    queue.enqueueReadImage(image, True, (0, 0, 0), shape[-2::-1], 0, read := np.zeros_like(model))
    assert (read == model).all()


def test_a_fill_converts_its_colour(context, queue):
    image = context.createImage(RW, {"width": 1, "height": 1})
    queue.enqueueFillImage(image, np.float32([0, 1, 2, 0.2]), (0, 0), (1, 1))
    assert queue.download(image).ravel().tolist() == [0, 255, 255, 51]
    for wrong in (1, 2, 3), "abcd":
        with raises("INVALID_VALUE", "four float32"):
            queue.enqueueFillImage(image, wrong, (0, 0), (1, 1))


def test_an_image_that_lies_in_a_buffer(context, queue, kernel_of):
    if context._handle.monitor:
        skip_on("rusticl", "it cannot put an image in a sub-buffer, which a guarded buffer is")
    kernel = kernel_of(
        "kernel void k(global float4 *out, image1d_buffer_t image) { *out = read_imagef(image, 1); }"
    )
    buffer, descriptor = queue.zeros(8, "f4"), {"width": 2, "channelType": webcl.FLOAT}
    image = context.createImage(RW, {**descriptor, "buffer": buffer})
    queue.upload(np.arange(8, dtype="f4"), buffer)
    del buffer
    queue.run(kernel, 1, out := np.zeros(4, "f4"), image)
    assert out.tolist() == [4, 5, 6, 7]
    with raises("INVALID_IMAGE_DESCRIPTOR"):
        context.createImage(RW, {**descriptor, "buffer": queue.zeros(7, "f4")})


def test_migration_keeps_the_contents(queue):
    objects = [queue.upload(PIXELS), queue.uploadImage(PIXELS)]
    for flags in webcl.MIGRATE_MEM_OBJECT_HOST, 0:
        queue.enqueueMigrateMemObjects(objects, flags, None, event := webcl.WebCLEvent())
        event.wait()
        assert all((queue.download(memory) == PIXELS).all() for memory in objects)
    with raises("INVALID_VALUE"):
        queue.enqueueMigrateMemObjects([])

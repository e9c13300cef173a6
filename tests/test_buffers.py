import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import raises, scaled

import webclpy as webcl

RW = webcl.MEM_READ_WRITE
SIZES = [1, 1000, 200_001, 1 << 20]


@pytest.mark.parametrize("size", SIZES)
def test_new_buffers_are_zero(queue, context, size):
    for _ in range(3):
        queue.upload(np.full(size, 255, "u1")).release()
        assert not queue.download(context.createBuffer(RW, size)).any()


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("flags", [0, webcl.MEM_COPY_HOST_PTR, webcl.MEM_ALLOC_HOST_PTR])
def test_host_data_is_copied(queue, context, size, flags):
    data = np.full(size, 7, "u1")
    buffer = context.createBuffer(RW | flags, size, data)
    data[:] = 0
    assert (queue.download(buffer) == 7).all()
    assert (buffer.getInfo(webcl.MEM_FLAGS), buffer.getInfo(webcl.MEM_SIZE)) == (RW | flags, size)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((9999, 4), "VALUE"),
        ((RW | webcl.MEM_READ_ONLY, 4), "VALUE"),
        ((RW, 0), "BUFFER_SIZE"),
        ((RW, 2**70), "BUFFER_SIZE"),
        ((RW, 5, bytes(4)), "HOST_PTR"),
        ((RW | webcl.MEM_COPY_HOST_PTR, 4), "HOST_PTR"),
        ((RW | webcl.MEM_USE_HOST_PTR, 4, bytes(4)), "HOST_PTR"),
        ((RW, 4, np.zeros((3, 3)).T), "HOST_PTR"),
    ],
)
def test_bad_buffers(context, arguments, error):
    with raises(f"INVALID_{error}"):
        context.createBuffer(*arguments)


@given(st.integers(-2, 70), st.integers(-2, 70), st.integers(0, 20), st.booleans())
def test_transfers_stay_in_bounds(queue, offset, size, length, blocking):
    contents = np.arange(64, dtype="u1")
    buffer, host = queue.upload(contents.view("u4")), np.zeros(length, "u4")
    if offset >= 0 and 0 < size <= min(64 - offset, host.nbytes) and size % 4 == 0:
        queue.enqueueReadBuffer(buffer, blocking, offset, size, host)
        queue.finish()
        assert host.tobytes() == contents[offset : offset + size].tobytes().ljust(
            host.nbytes, b"\0"
        )
    else:
        for transfer in queue.enqueueReadBuffer, queue.enqueueWriteBuffer:
            with raises("INVALID_VALUE"):
                transfer(buffer, blocking, offset, size, host)


def test_unfit_host_arrays(queue):
    buffer = queue.upload(np.zeros(16, "i4"))
    queue.download(buffer)
    frozen = np.frombuffer(bytes(64), "i4")
    for host, complaint in (
        (frozen, "read-only"),
        (bytes(64), "read-only"),
        (np.zeros((4, 4)).T, "C-contiguous"),
    ):
        with raises("INVALID_VALUE", complaint):
            queue.enqueueReadBuffer(buffer, True, 0, 64, host)
    for host in np.array([None] * 8), np.zeros(8, [("a", object)]), [0] * 64, None:
        with pytest.raises(TypeError):
            queue.enqueueReadBuffer(buffer, True, 0, 64, host)
    for out in frozen, np.zeros(16, "f4"), np.zeros(17, "i4"):
        with raises("INVALID_VALUE", "read-only|not float32|does not fit"):
            queue.download(buffer, out)


def test_copy_and_fill(queue):
    buffer = queue.upload(np.arange(8, dtype="i2"))
    queue.enqueueCopyBuffer(buffer, buffer, 0, 8, 4)
    queue.enqueueFillBuffer(buffer, np.int16([-1, -2]), 12, 4)
    assert queue.download(buffer).tolist() == [0, 1, 2, 3, 0, 1, -1, -2]
    with raises("MEM_COPY_OVERLAP"):
        queue.enqueueCopyBuffer(buffer, buffer, 0, 3, 4)
    with raises("INVALID_VALUE", "pattern"):
        queue.enqueueFillBuffer(buffer, b"abc", 0, 12)


@given(st.data())
def test_rectangles_match_numpy(queue, data):
    shape = (3, 4, 5)
    region = [data.draw(st.integers(1, n)) for n in shape]
    corners = [
        [data.draw(st.integers(0, n - r)) for n, r in zip(shape, region, strict=True)] for _ in "ab"
    ]
    here, there = (tuple(slice(o, o + r) for o, r in zip(c, region, strict=True)) for c in corners)
    source, expected = np.arange(60, dtype="u1").reshape(shape) + 1, np.zeros(shape, "u1")
    expected[there] = source[here]
    a, b, size, pitches = corners[0][::-1], corners[1][::-1], region[::-1], (5, 20, 5, 20)

    queue.enqueueReadBufferRect(
        queue.upload(source), True, a, b, size, *pitches, read := expected * 0
    )
    queue.enqueueWriteBufferRect(
        written := queue.upload(expected * 0), False, b, a, size, *pitches, source
    )
    queue.enqueueCopyBufferRect(
        queue.upload(source), copied := queue.upload(expected * 0), a, b, size, *pitches
    )
    for result in read, queue.download(written), queue.download(copied):
        assert np.array_equal(result, expected)


@pytest.mark.parametrize(
    ("origin", "region", "pitches"),
    [
        ((0, 0, 0), (8, 9, 1), (0, 0)),
        ((1, 0, 0), (8, 8, 1), (0, 0)),
        ((0, 0, 0), (8, 8, 1), (10, 0)),
        ((0, 0, 0), (8, 2, 1), (4, 0)),
        ((0, 0, 0), (8, 2, 2), (8, 64)),
        ((0, 0, 0), (8, 2, 1), (9, 0)),
        ((0, 0, 0), (8, 1, 1), (2**64, 0)),
        ((0, 0), (8, 1, 1), (0, 0)),
        ((-1, 0, 0), (8, 1, 1), (0, 0)),
    ],
)
def test_rectangles_stay_inside_the_host_array(queue, origin, region, pitches):
    with raises("INVALID_VALUE"):
        queue.enqueueReadBufferRect(
            queue.upload(bytes(4096)),
            True,
            (0, 0, 0),
            origin,
            region,
            0,
            0,
            *pitches,
            np.zeros(32, "u2"),
        )


@pytest.mark.parametrize("size", [1 << 14, 1 << 18])
def test_sub_buffers_share_and_outlive_their_parent(queue, size):
    step = queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8
    parent = queue.upload(bytes(size))
    part = parent.createSubBuffer(RW, step, 4)
    assert (part.getInfo(webcl.MEM_ASSOCIATED_MEMOBJECT), part.getInfo(webcl.MEM_OFFSET)) == (
        parent,
        step,
    )
    queue.enqueueWriteBuffer(parent, True, step, 4, b"abcd")
    with raises("MISALIGNED_SUB_BUFFER_OFFSET"):
        parent.createSubBuffer(RW, 1, 4)
    with raises("INVALID_MEM_OBJECT"):
        part.createSubBuffer(RW, 0, 4)
    parent.release()
    assert bytes(queue.download(part)) == b"abcd"


@pytest.mark.parametrize("size", [64, 1 << 18])
@pytest.mark.parametrize("flags", [0, webcl.MEM_USE_HOST_PTR, webcl.MEM_ALLOC_HOST_PTR])
def test_mapping(queue, context, size, flags):
    buffer = context.createBuffer(RW | flags, size, np.ones(size, "u1"))
    event = webcl.WebCLEvent()
    view = queue.enqueueMapBuffer(
        buffer, True, webcl.MAP_READ | webcl.MAP_WRITE, 8, 16, None, event
    )
    assert view.tolist() == [1] * 16
    assert event.getInfo(webcl.EVENT_COMMAND_TYPE) == webcl.COMMAND_MAP_BUFFER
    view[:] = 5
    queue.enqueueUnmapMemObject(buffer, view.view("i4"))
    assert queue.download(buffer)[:32].tolist() == [1] * 8 + [5] * 16 + [1] * 8
    with raises("INVALID_VALUE", "no open mapping"):
        queue.enqueueUnmapMemObject(buffer, view)


@pytest.mark.parametrize("size", [1 << 10, 1 << 20])
def test_mappings_overlap_only_for_reading(queue, context, size):
    buffer = context.createBuffer(RW, size)
    part = buffer.createSubBuffer(RW, 0, 64)
    first = queue.enqueueMapBuffer(buffer, True, webcl.MAP_WRITE, 0, 16)
    for same_bytes in buffer, part:
        for flags in webcl.MAP_READ, webcl.MAP_WRITE:
            with raises("INVALID_OPERATION", "overlaps"):
                queue.enqueueMapBuffer(same_bytes, True, flags, 8, 16)
    second = queue.enqueueMapBuffer(buffer, True, webcl.MAP_WRITE, 16, 16)
    first[:], second[:] = 1, 2
    for view in first, second:
        queue.enqueueUnmapMemObject(buffer, view)
    views = [queue.enqueueMapBuffer(b, True, webcl.MAP_READ, 0, 32) for b in (buffer, part)]
    assert [view.tolist() for view in views] == [[1] * 16 + [2] * 16] * 2


def test_mapping_a_buffer_in_a_read_only_file(queue, context, tmp_path):
    (tmp_path / "data").write_bytes(bytes(range(256)) * 64)
    data = np.memmap(tmp_path / "data", "u1", "r")[1:]
    buffer = context.createBuffer(webcl.MEM_READ_ONLY | webcl.MEM_USE_HOST_PTR, len(data), data)
    view = queue.enqueueMapBuffer(buffer, True, webcl.MAP_READ, 0, len(data))
    assert np.array_equal(view, data)
    queue.enqueueUnmapMemObject(buffer, view)
    assert np.array_equal(queue.download(buffer), data)


@pytest.mark.parametrize("size", [(8 << 20) - 1, (8 << 20) + 1, (21 << 20) + 77])
def test_large_copies_that_threads_share(queue, size):
    data = np.random.default_rng(size).integers(0, 256, size, "u1")
    buffer = queue.upload(data)
    assert np.array_equal(queue.download(buffer), data)
    queue.enqueueWriteBuffer(buffer, True, 3, size - 3, data)
    queue.enqueueReadBuffer(buffer, True, 1, size - 1, result := np.zeros(size, "u1"))
    assert np.array_equal(result, np.concatenate([data[1:3], data[:-3], [0]]))


def test_host_memory_cannot_fault_a_kernel(queue, context, kernel_of):
    kernel = kernel_of("kernel void k(global float4 *p) { p[get_global_id(0)] += 1; }")
    memory = webcl.alignedArray(scaled(4100, 68), "f4", zeroed=True)
    flags = RW | webcl.MEM_USE_HOST_PTR
    with raises("INVALID_ARG_VALUE", "alignedArray"):
        kernel.setArg(0, context.createBuffer(flags, 64, memory[1:]))
    queue.launch(kernel, 4, buffer := context.createBuffer(flags, 64, memory[4:]))
    view = queue.enqueueMapBuffer(buffer, True, webcl.MAP_READ, 0, 64)
    assert (view.view("f4") == 1).all()
    queue.enqueueUnmapMemObject(buffer, view)

    frozen = context.createBuffer(webcl.MEM_READ_ONLY | webcl.MEM_USE_HOST_PTR, 64, bytes(64))
    with raises("INVALID_ARG_VALUE", "const"):
        kernel.setArg(0, frozen)
    with raises("INVALID_OPERATION"):
        queue.enqueueWriteBuffer(frozen, True, 0, 4, b"abcd")


def test_rectangles_between_sub_buffers(queue):
    source, target = queue.upload(np.arange(8192).astype("u1")), queue.upload(bytes(8192))
    parts = source.createSubBuffer(RW, 4096, 64), target.createSubBuffer(RW, 4096, 64)
    queue.enqueueCopyBufferRect(*parts, (1, 1, 0), (0, 0, 0), (2, 2, 1), 8, 0, 0, 0)
    assert queue.download(target)[4095:4101].tolist() == [0, 9, 10, 17, 18, 0]


def test_a_newcomers_mistakes_name_their_remedy(queue, context):
    buffer = queue.upload(array := np.zeros(8, "f4"))
    for mistake, remedy in [
        (lambda: context.createBuffer(webcl.MEM_READ_WRITE, array), "upload"),
        (lambda: queue.enqueueFillBuffer(buffer, 0, 0, 32), "float32"),
        (lambda: queue.download(buffer, np.float32), "empty"),
        (lambda: webcl.waitForEvents(context.createUserEvent()), "list"),
    ]:
        with pytest.raises(TypeError, match=remedy):
            mistake()
    with pytest.raises(AttributeError):
        buffer.dtype = np.int32


@pytest.mark.parametrize("rows", [(64, 16), (100, 100)])
def test_rectangles_in_one_buffer_must_not_overlap(queue, rows):
    step = queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 8
    whole = queue.zeros(step + 1024, "u1")
    part, pitches = whole.createSubBuffer(RW, step, 1024), (rows[0], 0, rows[1], 0)
    with raises("MEM_COPY_OVERLAP"):
        queue.enqueueCopyBufferRect(whole, part, (step + 7, 0, 0), (0, 0, 0), (8, 2, 1), *pitches)
    with raises("INVALID_VALUE" if rows[0] != rows[1] else "MEM_COPY_OVERLAP"):
        queue.enqueueCopyBufferRect(part, part, (7, 0, 0), (0, 0, 0), (8, 2, 1), *pitches)

"""Work sizes, and `run` on host arrays."""

import sys
import threading
import time
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Index, raises, scaled, skip_on

import webclpy as webcl

ADD = """kernel void add(global int *y, global const int *x) {
    y[get_global_id(0)] += x[get_global_id(0)];
}"""
SHAPE = """kernel {} void k(global uint *out) {{
    for (int d = 0; d < 3; d++) if (get_global_id(d) != get_global_offset(d)) return;
    for (int d = 0; d < 3; d++)
        vstore3((uint3)(get_global_size(d), get_local_size(d), get_global_offset(d)), d, out);
}}"""


@pytest.fixture(params=["as the device has it", "staged"])
def any_memory(request, queue, monkeypatch):
    handle = queue.context._handle
    if request.param == "staged":
        quirks = handle.quirks._replace(shares_host_memory=False, direct_alignment=0)
        monkeypatch.setattr(handle, "quirks", quirks)


@settings(max_examples=25)  # PoCL compiles for each local size
@given(
    st.lists(
        st.tuples(st.integers(1, 5), st.integers(1, 3), st.integers(0, 9)), min_size=1, max_size=3
    )
)
def test_every_form_of_work_size(queue, kernel_of, axes):
    size, local, offset = (
        [*column] for column in zip(*((n * g, g, o) for n, g, o in axes), strict=True)
    )
    expected = np.array([[1, 1, 0]] * 3, "u4")
    expected[: len(axes)] = np.transpose([size, local, offset])
    kernel = kernel_of(SHAPE.format(""))
    for form in (len(size), offset, size, local), (offset, np.array(size), tuple(local)):
        kernel.setArg(0, out := queue.upload(np.zeros((3, 3), "u4")))
        queue.enqueueNDRangeKernel(kernel, *form)
        assert np.array_equal(queue.download(out), expected)
    queue.launch(kernel, size, out, localSize=local)
    assert np.array_equal(queue.download(out), expected * [1, 1, 0])


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((4, None, [1] * 4), "WORK_DIMENSION"),
        ((2, None, [8]), "GLOBAL_WORK_SIZE"),
        ((1, None, [0]), "GLOBAL_WORK_SIZE"),
        ((1, None, [2**32]), "GLOBAL_WORK_SIZE"),
        ((1, [2**32 - 4], [8]), "GLOBAL_OFFSET"),
        ((1, [0, 0], [8]), "GLOBAL_OFFSET"),
        ((1, None, [8], [3]), "WORK_GROUP_SIZE"),
        ((1, None, [8], [0]), "WORK_GROUP_SIZE"),
        ((1, None, [8], [2, 2]), "WORK_GROUP_SIZE"),
        ((1, None, [8], [2**20]), "WORK_ITEM_SIZE"),
        ((1, None, [8], [3], [webcl.WebCLEvent()]), "EVENT_WAIT_LIST"),
    ],
)
def test_bad_work_sizes(queue, kernel_of, arguments, error):
    with raises(f"INVALID_{error}"):
        queue.enqueueNDRangeKernel(kernel_of(SHAPE.format("")), *arguments)


def test_bad_sizes_for_launch(queue, kernel_of):
    kernel, out = kernel_of(SHAPE.format("")), queue.upload(bytes(36))
    for size in -1, 2**32, 2**70:
        with raises("INVALID_GLOBAL_WORK_SIZE"):
            queue.launch(kernel, size, out)
    for size in 1.5, None, "8", out:
        with pytest.raises(TypeError, match="work size"):
            queue.launch(kernel, size, out)
    with raises("INVALID_KERNEL"):
        queue.launch(out, 1, out)


def verdict(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except webcl.WebCLException as error:
        return error.name


SIZES = st.lists(st.sampled_from([-1, 0, 1, 1, 2, 2, 4, 4, 2**20, 2**32 - 2, 2**32]), max_size=4)


@settings(max_examples=500)
@given(st.booleans(), st.none() | st.integers(0, 4), st.none() | SIZES, SIZES, st.none() | SIZES)
def test_c_and_python_agree_on_work_sizes(context, kernel_of, is_fixed, count, offset, size, local):
    kernel = kernel_of(SHAPE.format("__attribute__((reqd_work_group_size(2, 1, 1)))" * is_fixed))
    queue = context.createCommandQueue()
    queue.enqueueBarrier([gate := context.createUserEvent()])  # so that nothing runs
    kernel.setArg(0, out := queue.upload(bytes(36)))
    plain = offset, size, local
    boxed = [sizes and [*map(Index, sizes)] for sizes in plain]
    first = [] if count is None else [count]
    verdicts = {
        (
            verdict(queue.enqueueNDRangeKernel, kernel, *first, *form),
            verdict(queue.launch, kernel, form[1], out, localSize=form[2]),
        )
        for form in (plain, boxed)
    }
    gate.setStatus(-1)
    assert len(verdicts) == 1


def test_a_verdict_does_not_depend_on_earlier_calls(queue, kernel_of):
    kernel, out, host = kernel_of(SHAPE.format("")), queue.upload(bytes(36)), bytearray(36)
    zero = (0, 0, 0)
    for one in 1.0, 1, 1.0, Index(1), 1.0:
        for call in (
            partial(queue.launch, kernel, 1, out, localSize=one),
            partial(queue.run, kernel, (one, 1), out),
            partial(
                queue.enqueueReadBufferRect, out, True, zero, zero, (4, one, 1), 0, 0, 0, 0, host
            ),
        ):
            with pytest.raises(TypeError) if isinstance(one, float) else nullcontext():
                call()


def test_a_required_group_size_is_the_default(queue, kernel_of):
    kernel = kernel_of(SHAPE.format("__attribute__((reqd_work_group_size(4, 1, 1)))"))
    queue.launch(kernel, 8, out := queue.upload(np.zeros(9, "u4")))
    assert queue.download(out)[1] == 4
    with raises("INVALID_WORK_GROUP_SIZE", "reqd_work_group_size"):
        queue.launch(kernel, 8, out, localSize=2)


def test_empty_work(queue, kernel_of, any_memory):
    empty = np.zeros((0, 3), "i4")
    queue.run(kernel_of(ADD), 0, empty, empty)
    queue.launch(
        kernel_of(ADD),
        0,
        buffer := queue.upload(empty),
        buffer,
        event=(event := webcl.WebCLEvent()),
    )
    webcl.waitForEvents([event])
    assert queue.download(buffer).shape == (0, 3)


VIEWS = {
    "whole": lambda a: a,
    "transposed": lambda a: a.T,
    "strided": lambda a: a[:, ::2].repeat(4, 1)[:, ::2],
    "reversed": lambda a: a[::-1],
    "misaligned": lambda a: np.frombuffer(bytearray(1) + a.tobytes(), "i4", offset=1).reshape(6, 6),
}


@pytest.mark.parametrize("target", VIEWS)
@pytest.mark.parametrize("source", VIEWS)
def test_views_keep_their_order(queue, kernel_of, any_memory, target, source):
    y, x = (VIEWS[name](np.arange(36, dtype="i4").reshape(6, 6) ** 2) for name in (target, source))
    expected = y + x
    queue.run(kernel_of(ADD), 36, y, x)
    assert np.array_equal(y, expected)
    queue.download(queue.upload(x), out=y)
    assert np.array_equal(y, x)


@pytest.mark.parametrize("offset", [0, 1, 4, 16])
def test_wide_vectors_at_any_address(queue, kernel_of, offset):
    kernel = kernel_of("kernel void twice(global float16 *p) { p[get_global_id(0)] *= 2; }")
    data = webcl.alignedArray(1024 + offset, "f4")[offset:]
    data[:] = 3
    queue.run(kernel, 64, data)
    assert (data == 6).all()


def test_read_only_arrays_need_const(queue, kernel_of, any_memory):
    y, x = np.ones(4, "i4"), np.frombuffer(np.arange(4, dtype="i4").tobytes(), "i4")
    queue.run(kernel_of(ADD), 4, y, x)
    assert y.tolist() == [1, 2, 3, 4]
    with raises("INVALID_ARG_VALUE", "declare it const"):
        queue.run(kernel_of(ADD), 4, x, y)


def test_overlapping_arrays(queue, kernel_of, any_memory):
    data = np.ones(1000, "i4")
    queue.run(kernel_of(ADD), 1000, data, data[:])
    queue.run(kernel_of(ADD), 999, data[1:], data[:-1])
    assert data.tolist() == [2] + [4] * 999
    both = kernel_of("kernel void k(global int *a, global int *b) { *a = 5; *b = 6; }")
    queue.run(both, 1, data[::2], data[1::2])
    assert data[:2].tolist() == [5, 6]
    with raises("INVALID_ARG_VALUE", "overlaps"):
        queue.run(both, 1, data[1:], data[:-1])


@pytest.mark.parametrize("count", [4, 100_000])
def test_an_input_that_is_the_output_is_read_from_a_copy(queue, kernel_of, any_memory, count):
    reverse = kernel_of("""kernel void reverse(global int *y, global const int *x) {
        y[get_global_id(0)] = x[get_global_size(0) - 1 - get_global_id(0)];
    }""")
    count = scaled(count, min(count, 256))
    data = webcl.alignedArray(count, "i4")
    data[:] = range(count)
    queue.run(reverse, count, data, data)
    assert np.array_equal(data, np.arange(count)[::-1])
    with queue.context.createBuffer(
        webcl.MEM_READ_ONLY | webcl.MEM_USE_HOST_PTR, data.nbytes, data
    ) as same:
        queue.run(reverse, count, data, same)
    assert np.array_equal(data, np.arange(count))


@pytest.mark.parametrize("use", ["run", "run on a view", "upload", "upload of a view"])
def test_an_array_is_used_after_the_read_that_fills_it(context, kernel_of, any_memory, use):
    queue, add, gate = context.createCommandQueue(), kernel_of(ADD), context.createUserEvent()
    data = webcl.alignedArray(64, "i4", zeroed=True)
    queue.enqueueReadBuffer(queue.upload(np.full(64, 7, "i4")), False, 0, 256, data, [gate])
    view = data[::2] if "view" in use else data
    result = np.zeros(len(view), "i4")
    skip_on("oclgrind", "it is not thread-safe")
    (timer := threading.Timer(0.05, gate.setStatus, [webcl.COMPLETE])).start()
    queue.run(add, len(view), result, queue.upload(view) if "upload" in use else view)
    timer.join()
    assert (result == 7).all()


def test_run_holds_nothing(queue, kernel_of, any_memory):
    kernel, y, x = kernel_of(ADD), bytearray(16), np.ones(4, "i4")
    references = sys.getrefcount(x)
    queue.run(kernel, 4, y, x)
    y.extend(b"resizable")
    assert (y[0], sys.getrefcount(x)) == (1, references)


def test_scripts_work_on_an_out_of_order_queue(context, kernel_of, any_memory):
    skip_on("rusticl", "it has no out-of-order queues")
    queue = context.createCommandQueue(webcl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    y, x = np.zeros(5000, "i4"), np.ones(5000, "i4")
    queue.launch(kernel_of(ADD), 5000, twos := queue.upload(x), queue.upload(x))
    queue.run(kernel_of(ADD), 5000, y, twos)
    assert (y == 2).all()


def test_a_global_offset(queue, kernel_of):
    mark = kernel_of(
        "kernel void mark(global int *p) { p[get_global_id(1) * 4 + get_global_id(0)]++; }"
    )
    queue.run(mark, (2, 1), grid := np.zeros((2, 4), "i4"), globalOffset=(1, 1))
    queue.launch(mark, 1, buffer := queue.upload(grid), globalOffset=3)
    assert queue.download(buffer).tolist() == [[0, 0, 0, 1], [0, 1, 1, 0]]
    for offset in -1, (0, 0), 2**32 - 1:
        with raises("INVALID_GLOBAL_OFFSET"):
            queue.launch(mark, 1, buffer, globalOffset=offset)


def test_timing_a_kernel(queue, kernel_of):
    count = kernel_of("kernel void count(global int *runs, global int *host) { ++*runs; ++*host; }")
    runs, host = queue.zeros(1, "i4"), np.zeros(1, "i4")
    started = time.perf_counter()
    assert 0 <= queue.time(count, 1, runs, host, localSize=1) < time.perf_counter() - started
    assert 4 <= queue.download(runs)[0] <= 102 and host[0] == 0
    with raises("INVALID_ARG_VALUE", "not float64"):
        queue.time(count, 1, runs, np.zeros(1))

"""Arguments follow the kernel's signature."""

import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import Index, raises

import webclpy as webcl

INTEGERS = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"}
INTEGERS |= {"int": "i4", "uint": "u4", "long": "i8", "ulong": "u8"}
TYPES = "typedef struct { char tag; float value; } Pair; typedef float real; typedef long wide;"
PAIR_FIELDS = [("tag", "i1"), ("value", "f4")]
NUMBERS = st.integers(-300, 300) | st.sampled_from([2.0, 2.5, 1e300, np.int32(2), np.float64(2)])
DTYPES = st.sampled_from(["f4", "f8", "i2", "u2", "i8", "u1"])
ARRAYS = st.builds(np.arange, st.sampled_from([1, 3, 4, 8]), dtype=DTYPES)
VALUES = NUMBERS | ARRAYS | st.tuples(NUMBERS, NUMBERS, NUMBERS) | st.sampled_from([None, "1", 1j])


@pytest.fixture(params=["launch", "run", "setArg"])
def echo(request, queue, kernel_of):
    """Passes a value to a parameter of some type, and returns the bytes that arrive."""

    def send(type_name, value, preamble=""):
        kernel = kernel_of(
            f"{preamble} kernel void echo(global {type_name} *out, {type_name} v) {{ *out = v; }}"
        )
        out = queue.upload(bytes(128))
        if request.param == "setArg":
            kernel.setArg(0, out)
            kernel.setArg(1, value)
            queue.enqueueTask(kernel)
        else:
            getattr(queue, request.param)(kernel, 1, out, value)
        return queue.download(out)

    return send


@pytest.mark.parametrize("name", INTEGERS)
@given(data=st.data())
def test_integers_arrive_or_are_refused(echo, name, data):
    limits = np.iinfo(INTEGERS[name])
    edges = st.sampled_from([limits.min, limits.max, 0, 2**63, 2**64])
    value = data.draw(edges) + data.draw(st.integers(-2, 2))
    given = data.draw(st.sampled_from([value, Index(value)]))
    if limits.min <= value <= limits.max:
        assert echo(name, given).view(limits.dtype)[0] == value
    else:
        with raises("INVALID_ARG_VALUE", rf"'echo', parameter 1 \({name} v\) cannot hold {value}"):
            echo(name, given)


@given(st.floats(width=32))
def test_floats_arrive_as_bits(echo, value):
    arrived = echo("float", value).view("f4")[:1]
    assert arrived.tobytes() == np.float32(value).tobytes() or np.isnan([value, *arrived]).all()


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("float", 2, np.float32(2)),
        ("float", Index(2), np.float32(2)),
        ("float", -1, np.float32(-1)),
        ("float", np.float64(0.1), np.float32(0.1)),
        ("float", np.int8(3), np.float32(3)),
        ("float", np.array(2.5), np.float32(2.5)),
        ("float", array.array("f", [1.5]), np.float32(1.5)),
        ("int", np.uint64(7), np.int32(7)),
        ("int", 4.0, np.int32(4)),
        ("int", True, np.int32(1)),
        ("int", np.True_, np.int32(1)),
        ("int", np.uint32([5]), np.int32(5)),
        ("int", b"\1\0\0\0", np.int32(1)),
        ("unsigned int", 5, np.uint32(5)),
        ("long", np.int32([-2, -1]), np.int64(-2)),
        ("float3", (1, 2, 3), np.float32([1, 2, 3])),
        ("float3", np.float32([1, 2, 3]), np.float32([1, 2, 3])),
        ("float3", np.float32([1, 2, 3, 4]), np.float32([1, 2, 3])),
        ("float3", np.array([1.0, 2, 3]), np.float32([1, 2, 3])),
        ("uchar2", np.array([1, 255]), np.uint8([1, 255])),
        ("float2", 1 + 2j, np.float32([1, 2])),
        ("float2", np.complex128(1 + 2j), np.float32([1, 2])),
        ("uchar16", list(range(16)), np.arange(16, dtype="u1")),
    ],
)
def test_conversions(echo, name, value, expected):
    assert echo(name, value)[: expected.nbytes].tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("int", 1.5, "VALUE"),
        ("int", float("nan"), "VALUE"),
        ("int", "1", "VALUE"),
        ("int", None, "VALUE"),
        ("int", np.float32([1]), "VALUE"),
        ("int", np.uint32([2**31]), "VALUE"),
        ("int", np.int16([1, 2]), "SIZE"),
        ("int", np.array([1], ">i4"), "VALUE"),
        ("int", webcl.local(4), "VALUE"),
        ("float", 1e300, "VALUE"),
        ("float", 10**400, "VALUE"),
        ("float", np.complex64(1j), "VALUE"),
        ("float", webcl.NULL, "VALUE"),
        ("int2", 1j, "VALUE"),
        ("uchar2", np.array([1, 256]), "VALUE"),
        ("float4", 1.0, "SIZE"),
        ("float4", (1, 2, 3), "SIZE"),
        ("char2", np.int32([1, 2, 3]), "SIZE"),
        ("char4", np.int32([1, 2, 3, 4, 5]), "VALUE"),
    ],
)
def test_refusals_name_the_parameter(echo, name, value, error):
    with raises(f"INVALID_ARG_{error}", rf"kernel 'echo', parameter 1 \({name} v\)"):
        echo(name, value)


def test_only_set_arg_takes_the_first_of_a_longer_array(queue, kernel_of):
    kernel = kernel_of("kernel void k(global uint *out, uint n, uint2 v) { *out = n + v.y; }")
    kernel.setArg(0, out := queue.upload(np.zeros(1, "u4")))
    kernel.setArg(1, sizes := np.int32([640, 480, -10]))
    kernel.setArg(2, sizes)
    queue.enqueueTask(kernel)
    assert queue.download(out)[0] == 640 + 480
    for call in queue.launch, queue.run:
        with raises("INVALID_ARG_SIZE"):
            call(kernel, 1, out, sizes, (1, 2))


@pytest.mark.parametrize("name", ["float", "uchar", "long", "float3", "short8"])
@given(value=VALUES)
def test_a_typedef_is_the_type_that_it_stands_for(echo, name, value):
    def outcome(type_name):
        try:
            return echo(type_name, value, f"typedef {name} alias;")[
                : 12 if "3" in name else 16
            ].tobytes()
        except webcl.WebCLException as error:
            return error.name, error.message.replace("alias", name)

    assert outcome("alias") == outcome(name)


@pytest.mark.parametrize(("lane", "width"), [("char", 2), ("uint", 3), ("long", 16), ("float", 4)])
@given(data=st.data())
def test_a_tuple_and_a_list_are_judged_alike(echo, lane, width, data):
    """C reads a tuple by itself, and hands a list to Python."""
    lanes = data.draw(
        st.lists(st.integers(-2, 130) | st.just(1.5), min_size=width - 1, max_size=width)
    )

    def outcome(value):
        try:
            return echo(f"{lane}{width}", value)[: 12 if width == 3 else 128].tobytes()
        except webcl.WebCLException as error:
            return str(error)

    assert outcome(tuple(lanes)) == outcome(lanes)


def test_null_pointers(queue, kernel_of):
    kernel = kernel_of("""kernel void k(global int *out, global const int *a, constant float *b) {
        *out = (a ? *a : -1) + (b ? *b : -10); }""")
    out = queue.zeros(1, "i4")
    for a, b, expected in (webcl.NULL, webcl.NULL, -11), (np.int32([5]), webcl.NULL, -5):
        queue.run(kernel, 1, out, a, b)
        assert queue.download(out)[0] == expected
    for index, value in enumerate([out, webcl.NULL, queue.upload(np.float32([3]))]):
        kernel.setArg(index, value)
    queue.enqueueTask(kernel)
    assert queue.download(out)[0] == 2
    for call in queue.run, queue.launch:
        with raises("INVALID_ARG_VALUE", r"not None; .*webcl\.NULL"):
            call(kernel, 1, out, None, webcl.NULL)


def test_nodep_types(queue, kernel_of):
    kernel = kernel_of(
        "kernel void k(global float *out, uint n, float3 v, local int *l) { *out = n + v.z; }"
    )
    kernel.setArg(0, out := queue.upload(np.zeros(1, "f4")), webcl.type.MEM)
    kernel.setArg(1, 4, webcl.type.UINT)
    kernel.setArg(2, [1, 2, 3], webcl.type.FLOAT | webcl.type.VEC3)
    kernel.setArg(3, 16 * webcl.size.INT, webcl.type.LOCAL_MEMORY_SIZE)
    queue.enqueueNDRangeKernel(kernel, None, [1], [1])
    assert queue.download(out)[0] == 7
    with raises("INVALID_ARG_VALUE"):
        kernel.setArg(1, 4, webcl.type.FLOAT)


@pytest.mark.parametrize(
    ("element", "data", "complaint"),
    [
        ("float", np.zeros(4, "f4"), None),
        ("float", np.zeros(4, "f8"), "needs float32 data, not float64"),
        ("float", np.zeros(4, "i4"), "not int32"),
        ("float", np.zeros(4, "u1"), "not uint8"),
        ("float", np.zeros(4, ">f4"), "not >f4"),
        ("float", bytearray(16), None),
        ("int", np.zeros(4, "u4"), None),
        ("uchar", np.zeros(4, bool), None),
        ("void", np.zeros(4, "f8"), None),
        ("float2", np.zeros(4, "c8"), None),
        ("float3", np.zeros((4, 4), "f4"), None),
        ("float3", np.zeros((4, 3), "f4"), r"shape \(n, 4\)"),
        ("Pair", np.zeros(4, np.dtype(PAIR_FIELDS, align=True)), None),
        ("Pair", np.zeros(8, PAIR_FIELDS), "`value` as float32 at byte 4"),
        ("real", np.zeros(4, "f4"), None),
        ("real", np.zeros(4, "i4"), "needs float32 data, not int32"),
        ("wide", np.zeros((2, 2), "i4"), "needs int64 data, not int32"),
    ],
)
def test_pointers_are_checked_by_dtype(queue, kernel_of, element, data, complaint):
    kernel = kernel_of(f"{TYPES} kernel void k(global {element} *p) {{ *(global uchar *)p = 1; }}")
    buffer = queue.upload(data)
    if complaint:
        for attempt in (queue.run, data), (queue.launch, buffer):
            with raises("INVALID_ARG_VALUE", complaint):
                attempt[0](kernel, 1, attempt[1])
    else:
        queue.launch(kernel, 1, buffer)
        queue.run(kernel, 1, data)
        assert bytes(data)[0] == bytes(queue.download(buffer))[0] == 1


def test_wrong_kinds_and_counts(queue, context, kernel_of):
    kernel = kernel_of("kernel void k(global long *p, long n) { *p = n; }")
    buffer = queue.upload(np.zeros(1, "i8"))
    queue.launch(kernel, 1, buffer, 1)
    for arguments in (5, 1), (np.int64(5), 1), (None, 1), (buffer, buffer), (queue, 1):
        for call in queue.launch, queue.run:
            with raises("INVALID_ARG_VALUE", "kernel 'k'"):
                call(kernel, 1, *arguments)
    with raises("INVALID_ARG_VALUE", "upload"):
        queue.launch(kernel, 1, np.zeros(1, "i8"), 1)
    with raises("INVALID_KERNEL_ARGS", r"takes 2 arguments \(p, n\)"):
        queue.launch(kernel, 1, buffer)
    with raises("INVALID_CONTEXT"):
        queue.launch(kernel, 1, webcl.createContext().createBuffer(webcl.MEM_READ_WRITE, 8), 1)
    with raises("INVALID_ARG_INDEX"):
        kernel.setArg(-1, 1)
    with raises("INVALID_KERNEL_ARGS", "setArg"):
        queue.enqueueTask(kernel)


def test_many_arguments(queue, kernel_of):
    names = [f"a{index}" for index in range(40)]
    kernel = kernel_of(
        f"kernel void k(global int *p, int {', int '.join(names)}) {{ *p = {'+'.join(names)}; }}"
    )
    queue.run(kernel, 1, total := np.zeros(1, "i4"), *range(40))
    assert total[0] == sum(range(40))


def test_local_memory(queue, kernel_of):
    kernel = kernel_of("""kernel void reverse(global int *p, local int *l) {
        l[get_local_id(0)] = p[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_global_id(0)] = l[3 - get_local_id(0)]; }""")
    for size in webcl.local(16), np.uint32([16]):
        queue.run(kernel, 8, data := np.arange(8, dtype="i4"), size, localSize=4)
        assert data.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    with raises("INVALID_ARG_VALUE", "webcl.local"):
        queue.run(kernel, 8, data, 16, localSize=4)
    with raises("INVALID_ARG_SIZE"):
        kernel.setArg(1, np.uint32([0]))
    with pytest.raises(webcl.WebCLException):
        queue.run(kernel, 8, data, webcl.local(2**31), localSize=4)


def test_arg_info(kernel_of):
    kernel = kernel_of(
        "kernel void k(global const uint4 *a, read_only image2d_t b, sampler_t c) {}"
    )
    assert kernel.getArgInfo(0).typeQualifier == "const"
    assert [list(kernel.getArgInfo(index).values())[:4] for index in range(3)] == [
        ["a", "uint4", "global", "none"],
        ["b", "image2d_t", "private", "read_only"],
        ["c", "sampler_t", "private", "none"],
    ]

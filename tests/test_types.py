"""A program's own types: typedefs and structs are what the device says they are."""

import numpy as np
import pytest
from random_structs import RandomProgram
from support import raises, scaled, skip_on

import webclpy as webcl
from webclpy._compiler import reflection

BODIES = """
typedef float real;
typedef struct { float m; float2 v; long e; } Body;
typedef struct { float4 pos; float m; } Star;
typedef struct { float x, y; } Point;
struct Line { Point ends[2]; float3 colour; };
typedef union { int i; float f[3]; } Either;
typedef struct { int tag; Either value; } Tagged;
kernel void bodies(global Body *p) { p->e = p->v.y; }
kernel void stars(global Star *p) { p[1].m = p[1].pos.w; }
kernel void points(global Point *p) { p[1].y = p[1].x; }
kernel void lines(global struct Line *p) { p->colour.z = p->ends[1].y; }
kernel void either(global Tagged *p, Either e) { p->value = e; }
kernel void by_value(global real *out, Body b, Point p) { *out = b.v.y + b.e + p.y; }
"""
POINT = [("x", "f4"), ("y", "f4")]


@pytest.fixture(scope="module")
def program(context):
    return context.buildProgram(BODIES)


@pytest.fixture
def probes(monkeypatch):
    """Gets an entry for each build that asks about types."""
    made, create = [], reflection.create_program
    monkeypatch.setattr(reflection, "create_program", lambda *a: made.append(a) or create(*a))
    return made


def test_dtypes_have_the_devices_layout(program):
    body, star = program.dtype("Body"), program.dtype("Star")
    assert [body.fields[name][1] for name in ("m", "v", "e")] == [0, 8, 16]
    assert (star.itemsize, star["pos"]) == (32, np.dtype(("f4", (4,))))
    line = program.dtype("struct  Line")
    assert line == program.dtype("Line")
    assert (line["ends"], line["colour"].shape) == (np.dtype((POINT, (2,))), (4,))
    assert program.dtype("real") == program.dtype("float") == np.float32
    assert program.dtype("Tagged")["value"] == program.dtype("Either") == np.dtype("V12")
    for name in "Nothing", "int; kernel", "void", "":
        with raises("INVALID_VALUE", "no type named"):
            program.dtype(name)


@pytest.mark.parametrize("seed", range(12))
def test_every_member_of_a_random_struct_arrives(context, queue, seed):
    made = RandomProgram(seed)
    program = context.buildProgram(made.source, "-w " + scaled("", "-cl-opt-disable"))
    data, numbers = np.zeros(2, program.dtype("Top")), np.arange(len(made.leaves)) % 127 + 1
    for (_, keys, dtype), number in zip(made.leaves, numbers, strict=True):
        fields = data[1:]
        for key in keys:
            fields = fields[key] if isinstance(key, str) else fields[:, key]
        assert (fields.dtype, fields.shape) == (dtype, (1,))
        fields[:] = number
    queue.run(program.createKernel("read_back"), 1, out := np.zeros(len(numbers), "f4"), data)
    assert out.tolist() == numbers.tolist()


def line_with(**changes):
    fields = {"ends": (POINT, (2,)), "colour": ("f4", (3,))} | changes
    return {"names": [*fields], "formats": [*fields.values()], "offsets": [0, 16], "itemsize": 32}


@pytest.mark.parametrize(
    ("kernel", "dtype", "shape", "complaint"),
    [
        ("bodies", np.dtype([("m", "f4"), ("v", "f4", 2), ("e", "i8")], align=True), 2, r"`v` as float32\[2\] at byte 8, not .* at byte 4"),
        ("bodies", np.dtype([("a", "f4"), ("b", "f4", 2), ("c", "i8")], align=True), 2, "`v` .* which the dtype lacks"),
        ("bodies", [("m", "f4"), ("pad", "i4"), ("v", "c8"), ("e", "u8")], 2, None),
        ("bodies", [("m", "f4"), ("pad", "i4"), ("v", "f4", 2), ("e", "f8")], 2, "`e` as int64"),
        ("bodies", [("m", "f4"), ("pad", "i4"), ("v", ">f4", 2), ("e", "i8")], 2, "`v`.*>f4"),
        ("bodies", "f4", (2, 6), "`e`"),
        ("bodies", "u1", 48, None),
        ("bodies", "V24", 2, None),
        ("stars", np.dtype([("pos", "f4", 4), ("m", "f4")], align=True), 8, "32-byte elements"),
        ("stars", "f4", (2, 8), None),
        ("stars", "f4", 40, "32-byte elements"),
        ("points", "f4", 4, None),
        ("points", "f4", (2, 2), None),
        ("points", "c8", 2, None),
        ("points", "f4", 5, "8-byte elements"),
        ("points", "f4", (2, 3), "8-byte elements"),
        ("points", "f8", 2, "`x`"),
        ("points", "i4", 4, "`x`"),
        ("points", POINT[::-1], 2, "`x` as float32 at byte 0"),
        ("points", [("x", "f4")], 4, "`y`"),
        ("lines", line_with(), 1, None),
        ("lines", line_with(ends=([("x", "f4"), ("y", "i4")], (2,))), 1, r"`ends\.y`"),
        ("lines", line_with(ends=(POINT, (1,))), 1, "`ends`"),
        ("lines", line_with(colour=("f4", (2,))), 1, "`colour`"),
    ],
)  # fmt: skip
def test_arrays_are_checked_against_the_members(program, queue, kernel, dtype, shape, complaint):
    data, kernel = np.zeros(shape, dtype), program.createKernel(kernel)
    for call, argument in (queue.run, data), (queue.launch, queue.upload(data)):
        if complaint:
            with raises("INVALID_ARG_VALUE", rf"{complaint}.*program\.dtype\('\w+"):
                call(kernel, 1, argument)
        else:
            call(kernel, 1, argument)


def test_structs_by_value(program, queue):
    kernel, out = program.createKernel("by_value"), np.zeros(1, "f4")
    body = np.array((1, (2, 3), 40), program.dtype("Body"))
    for turn in range(3):  # after the first, C takes the value by itself
        body["e"] += 1
        queue.run(kernel, 1, out, body[()] if turn else body, np.float32([0, 500]))
        assert out[0] == 544 + turn
    for wrong in np.stack([body, body]), np.float32([1, 2]):
        with raises("INVALID_ARG_SIZE"):
            queue.run(kernel, 1, out, wrong, np.float32([0, 0]))
    for wrong in np.int32([0, 0]), 2.0, (1, 2), queue.upload(np.float32([0, 0])):
        with raises("INVALID_ARG_VALUE", "parameter 2"):
            queue.run(kernel, 1, out, body, wrong)


def test_a_union_takes_any_value_of_its_size(program, queue):
    kernel = program.createKernel("either")
    queue.run(
        kernel, 1, out := np.zeros(1, [("tag", "i4"), ("value", "f4", 3)]), np.float32([1, 2, 3])
    )
    assert out["value"].tolist() == [[1, 2, 3]]
    with raises("INVALID_ARG_SIZE", "12 bytes"):
        queue.run(kernel, 1, out, np.float32(1))


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        ("typedef size_t T;", f"u{np.intp().itemsize}"),
        ("typedef const volatile unsigned short T;", "u2"),
        ("typedef enum { A = -1, B } T;", "i4"),
        ("typedef float T[2][3];", ("f4", (2, 3))),
        ("#define T int2", ("i4", (2,))),
        ("typedef\n#if 1\nfloat\n#else\nint\n#endif\nT;", "f4"),
        ("#define REAL float\ntypedef struct { REAL a; } T;\n#undef REAL\n#define REAL int\n#define a b", [("a", "f4")]),
        ("typedef struct { int a; } I;\n#define INNER I\ntypedef struct { INNER i; } T;", [("i", [("a", "i4")])]),
        ("#define PACKED __attribute__((packed))\ntypedef struct PACKED { char a; int b; } T;", [("a", "i1"), ("b", "i4")]),
        ("typedef struct { int a; struct { float b, c; }; } T;", [("a", "i4"), ("b", "f4"), ("c", "f4")]),
        ("typedef struct { bool a; char text[3]; } T;", [("a", "?"), ("text", "i1", 3)]),
        ("#if 0\ntypedef struct { int a; } T;\n#else\ntypedef struct { float b; } T;\n#endif", [("b", "f4")]),
        ("typedef struct { int a; union { int b; float c; }; } T;", "V8"),
        ("#define FIELD(n) float n;\ntypedef struct { int a; FIELD(b) int c; } T;", "V12"),
        ("#define MORE float b;\ntypedef struct { int a; MORE int c; } T;", "V12"),
        ("#define MAKE(n) typedef struct { int a; } n;\nMAKE(T)", "V4"),
    ],
)  # fmt: skip
def test_declarations_as_people_write_them(context, declarations, expected):
    program = context.buildProgram(f"{declarations}\nkernel void k(global T *p) {{}}", "-w")
    assert program.dtype("T") == np.dtype(expected)


def test_a_macro_that_renames_a_built_in_type(context):
    for name in "pocl", "rusticl":
        skip_on(name, "its own headers would not build")
    program = context.buildProgram("typedef int T; kernel void k(T n) {}", "-Dint=short -w")
    assert program.dtype("T") == np.int16


def test_types_that_have_no_size(context, queue):
    program = context.buildProgram("""
        typedef void data; typedef sampler_t how; typedef image2d_t picture; typedef float real;
        kernel void k(global data *a, global struct Hidden *b, how c, picture d, global real *e) {}
    """, "-w")  # fmt: skip
    kernel, data = program.createKernel("k"), queue.zeros(3, "i2")
    kernel.setArg(0, data)
    kernel.setArg(1, data)
    kernel.setArg(2, context.createSampler(False, webcl.ADDRESS_CLAMP, webcl.FILTER_NEAREST))
    kernel.setArg(3, queue.uploadImage(np.zeros((2, 2, 4), "f4")))
    for index, wrong in (
        (2, np.int64(1)),
        (3, queue.uploadImage(np.zeros((2, 2, 2, 4), "f4"))),
        (4, data),
    ):
        with raises("INVALID_ARG_VALUE", f"parameter {index}"):
            kernel.setArg(index, wrong)


def test_one_more_build_at_most(context, probes):
    plain = context.buildProgram("typedef struct { int a; } Unused; kernel void k(int n) {}")
    plain.createKernel("k")
    assert plain.dtype("int2").shape == (2,) and not probes
    program = context.buildProgram(BODIES)
    program.createKernelsInProgram()
    for name in "Line", "Either", "real":
        program.dtype(name)
    assert len(probes) == 1


@pytest.mark.parametrize("include", ['"real.h"', "<real.h>", "HEADER"])
@pytest.mark.parametrize("fate", ["rewritten", "deleted", "left behind"])
def test_types_are_those_of_the_build(context, queue, tmp_path, monkeypatch, include, fate):
    (folder := tmp_path / "headers").mkdir()
    (folder / "real.h").write_text('#pragma once\n#include "inner.h"\ntypedef wide real;')
    (folder / "inner.h").write_text("typedef long wide; typedef struct { wide a; } Box;")
    monkeypatch.chdir(tmp_path)
    source = f"#define HEADER <real.h>\n#include {include}\n#include {include}\n"
    program = context.buildProgram(
        source + "kernel void k(global real *p) { p[1] = 7; }", "-I headers"
    )
    if fate == "rewritten":
        (folder / "inner.h").write_text("typedef int wide; typedef struct { wide b; } Box;")
    elif fate == "deleted":
        (folder / "inner.h").unlink()
    else:
        monkeypatch.chdir(folder)
    with raises("INVALID_ARG_VALUE", "needs int64 data, not int32"):
        queue.run(kernel := program.createKernel("k"), 1, np.zeros(2, "i4"))
    queue.run(kernel, 1, data := np.zeros(2, "i8"))
    assert data[1] == 7
    if include != "HEADER":
        assert program.dtype("Box") == np.dtype([("a", "i8")])


def test_a_rebuild_has_new_types(context):
    program = context.createProgram("typedef T real; kernel void k(real a) {}")
    with raises("INVALID_PROGRAM_EXECUTABLE"):
        program.dtype("real")
    for name, dtype in ("float", "f4"), ("short", "i2"):
        program.build(None, f"-DT={name}")
        assert program.dtype("real") == dtype


def test_uneven_groups_from_opencl_c_2(context, queue):
    source = "kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }"
    with raises("INVALID_WORK_GROUP_SIZE", "does not divide"):
        queue.run(
            context.buildProgram(source).createKernel("k"), 10, np.zeros(10, "i4"), localSize=4
        )
    for name in "pocl", "rusticl", "oclgrind":
        skip_on(name, "it has no uneven groups")
    kernel = context.buildProgram(source, "-cl-std=CL2.0").createKernel("k")
    queue.run(kernel, 10, sizes := np.zeros(10, "i4"), localSize=4)
    assert sizes.tolist() == [4] * 8 + [2] * 2

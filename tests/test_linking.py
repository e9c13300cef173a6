"""Programs from binaries and SPIR-V, and those compiled and linked apart."""

import shutil
import subprocess

import numpy as np
import pytest
from support import raises, skip_on

import webclpy as webcl

TWICE = "kernel void twice(global float *p) { p[get_global_id(0)] *= 2; }"
HEADERS = {
    "real.h": "typedef float real; typedef struct { char tag; real value; } Box; real plus(real, real);"
}
LIBRARY = '#include "real.h"\nreal plus(real a, real b) { return a + b; }'
MAIN = '#include "real.h"\nkernel void add(global Box *box, real a) { box->value = plus(box->value, a); }'


def doubled(queue, program):
    queue.run(program.createKernel("twice"), 2, data := np.float32([1, 2]))
    return data.tolist()


def compiled(context, source):
    program = context.createProgram(source)
    program.compile(headers=HEADERS)
    return program


def test_a_binary_builds_in_another_context(context, queue):
    program = context.createProgram(TWICE)
    assert program.getInfo(webcl.PROGRAM_BINARIES) == [b""]
    program.build()
    binaries = program.getInfo(webcl.PROGRAM_BINARIES)
    assert program.getInfo(webcl.PROGRAM_BINARY_SIZES) == [len(binaries[0])]
    with webcl.createContext(queue.device) as other:
        loaded = other.createProgramWithBinaries([queue.device], binaries)
        loaded.build()
        assert doubled(other.createCommandQueue(), loaded) == [2, 4]


def test_what_is_no_binary(context, queue):
    for binaries in [], [b""], [b"1", b"2"]:
        with raises("INVALID_VALUE"):
            context.createProgramWithBinaries([queue.device], binaries)
    skip_on("rusticl", "it aborts on one")
    with pytest.raises(webcl.WebCLException, match=r"INVALID_BINARY|BUILD_PROGRAM_FAILURE"):
        context.createProgramWithBinaries([queue.device], [bytes(range(256))]).build()


def test_spirv(context, queue, tmp_path):
    with raises("INVALID_VALUE", "no SPIR-V"):
        context.createProgramWithIL(TWICE.encode())
    if not queue.device.enableExtension("cl_khr_il_program"):
        with raises("INVALID_OPERATION", "lacks SPIR-V"):
            context.createProgramWithIL(b"\x03\x02\x23\x07" + bytes(60))
        return
    if not (shutil.which("clang-15") and shutil.which("llvm-spirv-15")):
        pytest.skip("it needs clang-15 and llvm-spirv-15")
    clang = "clang-15 -c -emit-llvm -target spir64 -cl-std=CL1.2 -Xclang -no-opaque-pointers -x cl - -o k.bc"
    subprocess.run(clang.split(), input=TWICE, text=True, cwd=tmp_path, check=True)
    subprocess.run(["llvm-spirv-15", "--spirv-max-version=1.0", "k.bc"], cwd=tmp_path, check=True)
    program = context.createProgramWithIL((tmp_path / "k.spv").read_bytes())
    program.build()
    assert doubled(queue, program) == [2, 4]


@pytest.mark.parametrize("as_library", [False, True])
def test_a_linked_program_keeps_every_check(context, queue, as_library):
    library = compiled(context, LIBRARY)
    assert (
        library.getBuildInfo(queue.device, webcl.PROGRAM_BINARY_TYPE)
        == webcl.PROGRAM_BINARY_TYPE_COMPILED_OBJECT
    )
    if as_library:
        library = context.linkProgram([library], "-create-library")
    program = context.linkProgram([compiled(context, MAIN), library])
    box, kernel = np.array([(1, 2.5)], program.dtype("Box")), program.createKernel("add")
    queue.run(kernel, 1, box, 2)
    assert box["value"] == 4.5
    with raises("INVALID_ARG_VALUE", "`value`"):
        queue.run(kernel, 1, np.zeros(8, [("tag", "i1"), ("value", "f4")]), 2)


def test_failures_to_compile_and_link(context):
    with raises("COMPILE_PROGRAM_FAILURE", "nonsense"):
        compiled(context, "nonsense")
    with raises("INVALID_PROGRAM_EXECUTABLE"):
        compiled(context, MAIN).createKernel("add")
    for program in context.createProgram(TWICE), context.buildProgram(TWICE):
        with raises("INVALID_OPERATION", "needs `compile`"):
            context.linkProgram([program])
    with raises("INVALID_VALUE"):
        context.linkProgram([])
    skip_on("oclgrind", "it ends the process when a link fails")
    with raises("LINK_PROGRAM_FAILURE"):
        context.linkProgram(
            [compiled(context, LIBRARY), compiled(context, LIBRARY), compiled(context, MAIN)]
        )

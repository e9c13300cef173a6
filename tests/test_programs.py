import queue as queues
from pathlib import Path

import pytest
from support import raises, skip_on

import webclpy as webcl

TWO = "kernel void one(global int *p) { *p = VALUE; }\nkernel void two(int n) {}"


def test_a_failed_build_carries_the_log_with_true_line_numbers(context):
    with raises("BUILD_PROGRAM_FAILURE", r"(?s):3:\d+.*nonsense"):
        context.buildProgram("kernel void k(global int *p) {\n\n    *p = nonsense;\n}")


def test_a_good_build_is_silent(python):
    script = f"webcl.createContext().buildProgram({TWO!r}, '-DVALUE=1')"
    assert not python(script, POCL_KERNEL_CACHE="0").stdout


@pytest.mark.parametrize(
    ("source", "options", "complaint"),
    [
        ("\nint f(int a) { if (a) return 1; }", "", "return"),
        ("\nvoid f(int *p) {} void g(float *p) { f(p); }", "", "incompatible pointer"),
        ("\n#define N 2\n", "-DN=1", "redefined"),
    ],
)
def test_the_compilers_warnings_are_shown(context, queue, source, options, complaint):
    skip_on("rusticl", "its compiler gives no warnings")
    if "pointer" in complaint:
        skip_on("intel(r) opencl", "its compiler takes that for an error")
    source += "kernel void k(int n) {}"
    for _ in "built", "cached":
        with pytest.warns(webcl.BuildWarning, match=rf":2:\d+.*{complaint}") as caught:
            program = context.buildProgram(source, options)
        assert [warning.filename for warning in caught] == [__file__]
        assert complaint in program.getBuildInfo(queue.device, webcl.PROGRAM_BUILD_LOG)
    context.buildProgram(source, f"{options} -w")  # the tests treat any warning as an error


def test_a_programs_life(context, queue):
    program = context.createProgram("\ufeff" + TWO)
    with raises("INVALID_PROGRAM_EXECUTABLE"):
        program.createKernel("one")
    assert program.getBuildInfo(queue.device, webcl.PROGRAM_BUILD_LOG) == ""
    assert program.getBuildInfo(queue.device, webcl.PROGRAM_BUILD_STATUS) == webcl.BUILD_NONE
    program.build(queue.device, "-D VALUE=1")
    assert program.getBuildInfo(queue.device, webcl.PROGRAM_BUILD_OPTIONS) == "-D VALUE=1"
    assert program.getBuildInfo(queue.device, webcl.PROGRAM_BUILD_STATUS) == webcl.BUILD_SUCCESS
    with raises("INVALID_KERNEL_NAME", "there are: .*one"):
        program.createKernel("three")
    kernels = program.createKernelsInProgram()
    assert {kernel.getInfo(webcl.KERNEL_FUNCTION_NAME) for kernel in kernels} == {"one", "two"}
    assert kernels[0].getInfo(webcl.KERNEL_PROGRAM) is program
    with raises("INVALID_OPERATION"):
        program.build(None, "-D VALUE=2")
    del kernels
    program.build(None, "-D VALUE=2")
    queue.run(program.createKernel("one"), 1, result := bytearray(4))
    assert result[0] == 2


@pytest.mark.parametrize(
    ("options", "status"), [("-DVALUE=1", 0), ("", webcl.BUILD_PROGRAM_FAILURE)]
)
def test_building_in_the_background(context, options, status):
    outcomes, program = queues.SimpleQueue(), context.createProgram(TWO)
    program.build(None, options, lambda *given: outcomes.put(given), "mine")
    assert outcomes.get(timeout=60) == (status, "mine")


def test_bad_sources_and_options(context):
    for source in "", "a\0b":
        with raises("INVALID_VALUE"):
            context.createProgram(source)
    with pytest.raises(TypeError):
        context.createProgram(b"kernel")
    with raises("INVALID_BUILD_OPTIONS"):
        context.buildProgram(TWO, "-D")
    with pytest.raises(TypeError, match="callable"):
        context.createProgram(TWO).build(None, None, {})


def test_a_forgotten_kernel_keyword(context):
    program = context.buildProgram("void k(global float *y) {}")
    assert program.createKernelsInProgram() == []
    with raises("INVALID_KERNEL_NAME", "`kernel` missing"):
        program.createKernel("k")


def value_of(queue, program):
    queue.run(program.createKernel("one"), 1, result := bytearray(4))
    return result[0]


def test_a_file_finds_its_headers_in_folders_with_spaces(context, queue, tmp_path, monkeypatch):
    for name, text in {
        "my kernels/one.cl": f'\ufeff// caf\u00e9\r\n#include "near.h"\r\n#include <far.h>\r\n{TWO}',
        "my kernels/near.h": "#define NEAR 1",
        "more h\u00e9aders/far.h": "#define VALUE (NEAR + SUM)",
        "near.h": "#error the working folder must not come first",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    monkeypatch.chdir(tmp_path)
    path, folder = Path("my kernels/one.cl"), tmp_path / "more h\u00e9aders"
    for options in (
        ["-I", folder, "-DSUM=2"],
        [f"-I{folder}", "-D", "SUM=2"],
        f'-I "{folder}" -DSUM=2',
    ):
        assert value_of(queue, context.buildProgram(path, options)) == 3


def test_a_listed_macro_may_have_spaces(context, queue):
    assert value_of(queue, context.buildProgram(TWO, ["-DVALUE=1 + 2"])) == 3
    assert value_of(queue, context.buildProgram(TWO, ["-DVALUE=A -DA=4"])) == 4


@pytest.mark.parametrize("culprit", ["main.cl", "the header.h"])
def test_an_error_names_the_file_and_shows_the_line(context, tmp_path, culprit):
    (folder := tmp_path / "a folder").mkdir()
    files = {"main.cl": b'#include "the header.h"\n', "the header.h": b"// caf\xe9\n"}
    files[culprit] += b"\nkernel void k(global int *p) { *p = nonsense + 42; }\n"
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with raises("BUILD_PROGRAM_FAILURE", rf"(?s)a folder[/\\]{culprit}:3:\d+.*nonsense \+ 42"):
        context.buildProgram(folder / "main.cl")


def test_files_that_are_no_source(context, tmp_path):
    with raises("BUILD_PROGRAM_FAILURE", "pathlib.Path"):
        context.buildProgram("nbody.cl")
    with pytest.raises(FileNotFoundError):
        context.buildProgram(tmp_path / "absent.cl")
    (path := tmp_path / "wide.cl").write_text(TWO, "utf-16")
    with raises("INVALID_VALUE", "wide.cl .*UTF-16"):
        context.buildProgram(path)

"""The build cache. It is switched on here for any driver."""

import os
import subprocess
import sys

import numpy as np
import pytest
from support import raises, skip_on

import webclpy as webcl
from webclpy._compiler import build, cache

SOURCE = """typedef struct { char tag; T value; } Box;
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k(global Box *box, T n) { if (!get_global_id(0)) box->value = n; }"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBCLPY_CACHE", str(tmp_path))
    return tmp_path / "builds"


@pytest.fixture
def context(folder):
    with webcl.createContext() as context:
        context._handle.quirks = context._handle.quirks._replace(needs_cache=True)
        yield context


@pytest.fixture
def compilations(monkeypatch):
    """Gets an entry for each build from source."""
    seen, original = [], build.build

    def counting(program, *arguments):
        seen.extend([program.source] * bool(program.source.text))
        return original(program, *arguments)

    monkeypatch.setattr(build, "build", counting)
    return seen


def works(context, type_name="float"):
    program, queue = context.buildProgram(SOURCE, f"-DT={type_name}"), context.createCommandQueue()
    box, kernel = np.zeros(1, program.dtype("Box")), program.createKernel("k")
    queue.run(kernel, 2, box, 3)
    with raises("INVALID_ARG_VALUE", r"parameter 0 \(global Box\* box\)"):
        queue.run(kernel, 2, np.zeros(8, [("tag", "i1"), ("value", "f2")]), 3)
    with raises("INVALID_WORK_GROUP_SIZE"):
        queue.run(kernel, 2, box, 3, localSize=1)
    return box["value"] == 3 and program.getInfo(webcl.PROGRAM_SOURCE) == SOURCE


def test_a_second_build_is_loaded_with_its_checks(context, compilations, folder):
    assert works(context) and len(compilations) == 2
    assert works(context) and len(compilations) == 2
    assert works(context, "int") and len(compilations) == 4
    assert os.name == "nt" or folder.stat().st_mode & 0o777 == 0o700


def test_a_loaded_program_warns_and_can_be_built_again(context, compilations):
    skip_on("rusticl", "its compiler gives no warnings")
    for _ in range(2):
        with pytest.warns(webcl.BuildWarning, match="redefined"):
            program = context.buildProgram(
                "#define N 2\nkernel void k(global int *p) { *p = M; }", "-DN=1 -DM=1"
            )
    assert len(compilations) == 1
    program.build(None, "-DM=5")
    context.createCommandQueue().run(program.createKernel("k"), 1, result := np.zeros(1, "i4"))
    assert result == 5


@pytest.mark.parametrize(
    "line",
    [
        '#include "{}"',
        '# /* */ inc\\\nlude "{}"',
        '#define H "{}"\n#include H',
        "constant char day[] = __DATE__;",
    ],
)
def test_what_could_go_stale_is_not_kept(context, folder, tmp_path, line):
    (header := tmp_path / "header.h").write_text("")
    context.buildProgram(f"{line.format(header.as_posix())}\nkernel void k(int n) {{}}", "-w")
    assert not list(folder.glob("*"))


@pytest.mark.parametrize(
    "damage", [lambda entry: b"", lambda entry: entry[:-9], lambda entry: entry[:-1] + b"?"]
)
def test_a_damaged_entry_costs_one_build(context, compilations, folder, damage):
    for turn in range(3):
        context.buildProgram("kernel void k(int n) {}").createKernel("k")
        [entry] = folder.iterdir()
        if turn == 0:
            entry.write_bytes(damage(entry.read_bytes()))
    assert len(compilations) == 2


@pytest.mark.parametrize("trouble", ["off", "a file", "others may write", "full"])
def test_a_folder_that_cannot_be_used(context, compilations, folder, monkeypatch, trouble):
    if trouble == "off":
        monkeypatch.setenv("WEBCLPY_CACHE", "0")
    elif trouble == "a file":
        folder.write_text("mine")
    elif trouble == "full":
        monkeypatch.setattr(
            cache.Path, "replace", lambda *_: (_ for _ in ()).throw(OSError(28, "full"))
        )
    elif hasattr(os, "getuid"):
        folder.mkdir()
        folder.chmod(0o777)
    else:
        pytest.skip("it needs Unix's permissions")
    for _ in range(2):
        context.buildProgram("kernel void k(int n) {}").createKernel("k")
    assert len(compilations) == 2 and not list(folder.glob("*"))


def test_the_oldest_entries_make_room(context, folder, monkeypatch):
    context.buildProgram("kernel void k0(int n) {}")
    [oldest] = folder.iterdir()
    os.utime(oldest, (0, 0))
    (notes := folder / "notes.txt").write_text("not ours")
    monkeypatch.setattr(cache, "MOST_BYTES", oldest.stat().st_size * 2.5)
    for n in 1, 2:
        context.buildProgram(f"kernel void k{n}(int n) {{}}")
    assert len(list(folder.iterdir())) == 3 and notes.exists() and not oldest.exists()


def test_ten_processes_at_once(folder):
    script = """
import numpy as np, webclpy as webcl
queue = webcl.defaultQueue()
queue.context._handle.quirks = queue.context._handle.quirks._replace(needs_cache=True)
queue.run(queue.context.buildProgram("kernel void k(global int *p) { *p = 7; }").createKernel("k"), 1, out := np.zeros(1, "i4"))
assert out == 7"""
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(10)]
    assert [process.wait(240) for process in processes] == [0] * 10
    assert len(list(folder.iterdir())) == 1

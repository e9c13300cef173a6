"""The GPU shape of every sample's kernels must compile for the GPUs that we cannot run."""

import glob
import io
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.resources import files
from itertools import product

import numpy as np
import pytest
from support import driver, needs

from webclpy.cli import _scene
from webclpy.samples import _device, base64, evt, filters

TARGETS = {
    "NVIDIA": "-target nvptx64-nvidia-nvcl -S -Xclang -mlink-builtin-bitcode -Xclang {libclc}",
    "AMD": "-target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -S",
    "SPIR-V": "-target spir64 -c -emit-llvm -O0",
}


class Noted(Exception):
    pass


def program_of(format, source, macros):
    evt._programs.kernels_for(_device.Device(None), evt.format_named(format), source, macros=macros)


def calls():
    for dtype in "uint8", "uint16", "int16", "float32":
        image = np.zeros((40, 40), dtype)
        yield from [(filters.step, image), (filters.step, image[0]), (filters.gaussian, image, 2)]
        yield from [(filters.box, image, 2), (filters.box, image, 20)]
        yield filters.convolve, image, [[1, -1, 3]]
    yield filters.step, image.astype("int16"), [[32767] * 3] * 3
    yield base64.encode, b"abc"
    recording = _scene.HEADER + _scene.encode_evt3(_scene.scene(100, 100))
    yield (lambda: next(evt.chunks(io.BytesIO(recording), microseconds=10)),)
    for name in "evt3", "evt2", "evt21", "evt21-legacy":
        yield evt.decode, bytes(8), name
        yield program_of, name, "evt_measure.cl", ""
        yield from ((program_of, name, "evt_frames.cl", f"-DCount={t}") for t in ("int", "uchar"))


@pytest.fixture(scope="module")
def programs():
    """The source and options of each, on devices with doubles and without."""
    needs("clang-15", "llvm-spirv-15")
    if "pocl 3" not in driver():
        pytest.skip("the driver plays no part, so it runs with one")
    found, original = set(), _device.Device.__init__

    def note(device, *sources, macros=""):
        found.add(("".join(map(_device._source, ["common.cl", *sources])), macros))
        raise Noted

    for has_doubles, (function, *arguments) in product([False, True], calls()):

        def initialize(self, queue, has_doubles=has_doubles):
            original(self, queue)
            self.on_cpu, self.has_doubles = False, has_doubles

        with pytest.MonkeyPatch.context() as patch, suppress(Noted):
            patch.setattr(_device.Device, "__init__", initialize)
            patch.setattr(_device.Device, "kernels", note)
            function(*arguments)
    for file in files("webclpy.kernels").iterdir():
        assert file.suffix != ".cl" or any(f'"{file.name}"' in source for source, _ in found)
    return found


@pytest.mark.parametrize("target", TARGETS)
def test_it_compiles(programs, target):
    [libclc] = glob.glob("/usr/lib/clc/nvptx64--nvidiacl.bc") or [pytest.skip("it needs libclc")]

    def compile_(program):
        options = f"{TARGETS[target].format(libclc=libclc)} -DON_CPU=0 {program[1]}".split()
        command = ["clang-15", "-xcl", "-cl-std=CL1.2", "-w", *options, "-o", "-", "-"]
        done = subprocess.run(command, input=program[0].encode(), capture_output=True)
        if target == "SPIR-V" and not done.returncode:
            done = subprocess.run(
                ["llvm-spirv-15", "-o", "-"], input=done.stdout, capture_output=True
            )
        assert (done.returncode, len(done.stdout) > 1000) == (0, True), done.stderr.decode()

    with ThreadPoolExecutor(2) as pool:
        assert len(list(pool.map(compile_, programs))) > 30

"""WEBCLPY_CHECK=1 and `webclpy check`."""

import subprocess
import sys

import numpy as np
import pytest
from support import raises

import webclpy as webcl

RW, N = webcl.MEM_READ_WRITE, 100
TYPES = "typedef struct { int id; float x[3]; } Item; typedef float real;"
ITEM = [("id", "i4"), ("x", "f4", 3)]

# The element type, the array, the work, the kernel's body, and the elements that it should not write.
OVERFLOWS = {
    "one past the end": ("float", ("f4", N), 1, "p[n] = 1;", "element 100"),
    "a loop to <= n": ("int", ("i4", N), 1, "for (int k = 0; k <= n; k++) p[k] = k;", "element 100"),
    "i + 1": ("float", ("f4", N), N, "p[i + 1] = 0;", "element 100"),
    "i - 1": ("float", ("f4", N), N, "p[i - 1] = 0;", "element -1"),
    "reversed as n - i": ("short", ("i2", N), N, "p[n - i] = 0;", "element 100"),
    "well before the start": ("int", ("i4", N), 8, "p[i - 1000] = 0;", "elements -1000 to -993"),
    "both ends": ("int", ("i4", N), 1, "p[-1] = p[n] = 0;", "element -1 and element 100"),
    "a rounded-up size": ("float", ("f4", N), 128, "p[i] = i;", "elements 100 to 127"),
    "a rounded-up size, in place": ("float", ("f4", N), 128, "p[i] *= 2;", "elements 100 to 127"),
    "a rounded-up size, adding": ("float", ("f4", N), 128, "p[i] += n;", "elements 100 to 127"),
    "a rounded-up copy": ("float", ("f4", N), 128, "p[i] = other[i];", "elements 100 to 127"),
    "a rounded-up copy of bytes": ("uchar", ("u1", N), 128, "p[i] = other[i];", "elements 100 to 127"),
    "minus one for a mark": ("int", ("i4", N), 101, "p[i] = -1;", "element 100"),
    "a wrong stride": ("int", ("i4", N), N, "p[2 * i] = 0;", "elements 100 to 198"),
    "bytes for elements": ("int", ("i4", N), N, "p[i * sizeof(int)] = 0;", "elements 100 to 396"),
    "one byte": ("uchar", ("u1", 101), 1, "p[101] = 0;", "element 101"),
    "float3 on packed data": ("float3", ("f4", 3 * N), N, "p[i] = 1;", "elements 75 to 99"),
    "vstore4 on a tail": ("float", ("f4", 102), 26, "vstore4((float4)1, i, p);", "elements 102 to 103"),
    "a wider cast": ("int", ("i4", N), N, "((global long *)p)[i] = 0;", "elements 100 to 199"),
    "a short struct array": ("Item", (ITEM, N - 1), N, "p[i].x[2] *= 2;", "element 99"),
    "a typedef": ("real", ("f4", N), 101, "p[i] -= n;", "element 100"),
    "a histogram's last bin": ("uint", ("u4", 255), 256, "atomic_inc(p + i);", "element 255"),
    "2-D, one row too many": ("int", ("i4", (9, 10)), (10, 10), "p[j * 10 + i] = 0;", "elements 90 to 99"),
    "2-D, width for height": ("int", ("i4", (5, 20)), (20, 5), "p[i * 20 + j] = 0;", "elements 100 to 384"),
    "an empty array": ("int", ("i4", 0), 1, "p[0] = 0;", "element 0"),
}  # fmt: skip


@pytest.fixture(scope="module", params=["as it is", "discrete"])
def context(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEBCLPY_CHECK", "1")
        context = webcl.createContext()
    if request.param == "discrete":
        quirks = context._handle.quirks
        context._handle.quirks = quirks._replace(shares_host_memory=False, direct_alignment=0)
    return context


@pytest.fixture
def queue(context):
    return context.createCommandQueue()


def kernel_for(context, element, body):
    return context.buildProgram(f"""{TYPES} kernel void k(global {element} *p, global const {element} *other, int n) {{
        int i = get_global_id(0), j = get_global_id(1); {body} }}""", "-w").createKernel("k")  # fmt: skip


@pytest.mark.parametrize("name", OVERFLOWS)
def test_an_overflow_is_caught(context, queue, name):
    element, (dtype, shape), size, body, stray = OVERFLOWS[name]
    kernel, around = kernel_for(context, element, body), np.zeros((9, *np.ravel(shape)), dtype)
    array = around[4]
    buffer, other = queue.upload(array), queue.upload(array)
    complaint = rf"kernel 'k', parameter 0 \(global {element}\* p\) .* wrote {stray}\. .*test_checking\.py, line \d+"
    for _ in range(2):
        with raises("OUT_OF_BOUNDS", complaint):
            queue.launch(kernel, size, buffer, other, N)
    with raises("OUT_OF_BOUNDS", complaint):
        queue.run(kernel, size, array, array.copy(), N)
    assert not np.delete(around, 4, 0).view("u1").any()
    queue.launch(kernel, 0, buffer, other, N)
    queue.finish()


def test_sub_buffers_and_host_pointers_have_guards(context, queue):
    kernel = kernel_for(context, "int", "p[i] = n;")
    step = queue.device.getInfo(webcl.DEVICE_MEM_BASE_ADDR_ALIGN) // 32
    whole, host = queue.zeros(3 * step, "i4"), webcl.alignedArray(16, "i4", zeroed=True)
    for buffer in (
        whole.createSubBuffer(RW, 4 * step, 32),
        context.createBuffer(RW | webcl.MEM_USE_HOST_PTR, 32, host),
    ):
        for index, value in enumerate([buffer, buffer, 7]):
            kernel.setArg(index, value)
        with raises("OUT_OF_BOUNDS", "has 8 elements, but the kernel wrote element 8"):
            queue.enqueueNDRangeKernel(kernel, 1, None, [9])
        assert queue.download(buffer).view("i4").tolist() == [7] * 8
    assert queue.download(whole).sum() == 56 and not host[8:].any()


def test_a_stray_read_shows(context, queue):
    for element, dtype in ("float", "f4"), ("int", "i4"):
        queue.run(
            kernel_for(context, element, "p[i] = other[i - 1];"),
            3,
            out := np.zeros(3, dtype),
            np.ones(1, dtype),
            0,
        )
        before, inside, after = out.tolist()
        assert inside == 1 and not (abs(before) < 1e7 or abs(after) < 1e7)


def test_a_write_to_a_read_only_buffer(context, queue):
    kernel = kernel_for(context, "int", "if (i >= n) p[i] = 1;")
    buffer = context.createBuffer(webcl.MEM_READ_ONLY, 40)
    queue.launch(kernel, 10, buffer, buffer, 10)
    with raises("OUT_OF_BOUNDS", "is MEM_READ_ONLY, but the kernel wrote elements 8 to 9"):
        queue.launch(kernel, 10, buffer, buffer, 8)


def test_a_launch_that_is_held_back_raises_at_the_next_wait(context, queue):
    kernel = kernel_for(context, "int", "p[n] = 1;")
    buffer = queue.zeros(4, "i4")
    gate = context.createUserEvent()
    queue.launch(kernel, 1, buffer, buffer, 3, eventWaitList=[gate])
    queue.launch(kernel, 1, buffer, buffer, 4)
    line = sys._getframe().f_lineno - 1
    queue.launch(kernel, 1, buffer, buffer, 2)
    gate.setStatus(webcl.COMPLETE)
    with raises("OUT_OF_BOUNDS", rf"element 4\. .*line {line}\."):
        queue.finish()
    assert queue.download(buffer).tolist() == [0, 0, 1, 1]


SCRIPT = """
import sys, numpy as np, webclpy as webcl
queue = webcl.defaultQueue()
kernel = queue.context.buildProgram("kernel void fill(global int *p) { p[get_global_id(0)] = 1; }").createKernel("fill")
gate = queue.context.createUserEvent()
queue.launch(kernel, int(sys.argv[1]), queue.zeros(8, "i4"), eventWaitList=[gate] * len(sys.argv[2:]))
gate.setStatus(0)
print(sys.argv[1:], __name__)
"""


def test_the_command(tmp_path):
    def check(*arguments):
        command = [sys.executable, "-m", "webclpy", "check", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    (tmp_path / "fill.py").write_text(SCRIPT)
    for start in ["fill.py"], ["-m", "fill"]:
        done = check(*start, "8", "-m", "--help")
        assert (done.returncode, done.stdout, done.stderr) == (
            0,
            "['8', '-m', '--help'] __main__\n",
            "",
        )
    for arguments in ["9"], ["9", "held back, and never waited for"]:
        done = check("fill.py", *arguments)
        assert (
            "wrote element 8" in done.stderr
            and "fill.py, line 6" in done.stderr
            and "runpy" not in done.stderr
        )
        assert done.returncode == 1 or sys.platform != "linux"
    assert check("absent.py").stderr.startswith("webclpy: absent.py")


@pytest.mark.parametrize(
    ("flags", "outcome"), [([], "1 failed"), (["--webcl-no-check"], "1 passed")]
)
def test_the_fixtures_check(tmp_path, flags, outcome):
    (tmp_path / "test_it.py").write_text("""
import webclpy as webcl
def test_it(webcl_queue):
    kernel = webcl_queue.context.buildProgram("kernel void k(global int *p) { p[4] = 1; }").createKernel("k")
    webcl_queue.launch(kernel, 1, webcl_queue.zeros(64, "i4").createSubBuffer(webcl.MEM_READ_WRITE, 0, 16))
""")
    device = webcl.defaultQueue().device.getInfo(webcl.DEVICE_NAME)
    command = [sys.executable, "-m", "pytest", "-q", "--webcl-device", device, *flags]
    assert (
        outcome
        in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120).stdout
    )

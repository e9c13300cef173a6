"""The calls of calls.py made straight from C, which is the driver's own limit."""

import ctypes
import math
import runpy
import subprocess
import time
from pathlib import Path

CSRC = Path(__file__).resolve().parents[2] / "csrc"

PRELUDE = """
uintptr_t c, q, k, d, x, y, i, j, h, data, timed, size, n, side;
static cl_event e;
static cl_int error;
static float one = 1, zero = 0;
#define LATER 0, NULL, NULL
#define NOW 0, NULL, &e

/* Waits as the binding does: see `poll_event` in csrc/waiting.c. */
static void finish(void) {
    clFlush(q);
    cl_int status = 1;
    for (int turn = 0; status > 0 && turn < (POLLS ? 1000 : 20); turn++) {
        for (double next = seconds_now() + 2e-6; turn && seconds_now() < next;) sched_yield();
        clGetEventInfo(e, 0x11D3, sizeof status, &status, NULL);
    }
    error |= clWaitForEvents(1, &e) | clReleaseEvent(e);
}

static cl_int launch(cl_mem out, cl_mem in, cl_event *event) {
    float a = 2;
    int b = 3;
    return clSetKernelArg(k, 0, sizeof out, &out) | clSetKernelArg(k, 1, sizeof in, &in) | clSetKernelArg(k, 2, 4, &a) |
           clSetKernelArg(k, 3, 4, &b) | clEnqueueNDRangeKernel(q, k, 1, NULL, &n, NULL, 0, NULL, event);
}
"""

STATEMENTS = {
    "launch and wait": "error |= launch(y, x, &e); finish()",
    "launch and finish": "error |= launch(y, x, &e); finish()",
    "launch, queued": "error |= launch(y, x, NULL)",
    "enqueueNDRangeKernel, queued": "error |= call ? clEnqueueNDRangeKernel(q, k, 1, NULL, &n, NULL, LATER) : launch(y, x, NULL)",
    "run on host arrays": "cl_mem a = clCreateBuffer(c, 8, size, host, &error), b = clCreateBuffer(c, 8, size, (char *)data, &error);"
        "error |= launch(a, b, &e); finish(); clReleaseMemObject(a); clReleaseMemObject(b)",
    "blocking read": "error |= clEnqueueReadBuffer(q, x, 0, 0, size, host, NOW); finish()",
    "blocking write": "error |= clEnqueueWriteBuffer(q, y, 0, 0, size, host, NOW); finish()",
    "write, queued": "error |= clEnqueueWriteBuffer(q, y, 0, 0, size, host, LATER)",
    "copy": "error |= clEnqueueCopyBuffer(q, x, y, 0, 0, size, LATER)",
    "fill": "error |= clEnqueueFillBuffer(q, y, (char *)&one, 4, 0, size, LATER)",
    "map and unmap": "void *p = clEnqueueMapBuffer(q, y, 0, 3, 0, size, NOW, &error); finish(); error |= clEnqueueUnmapMemObject(q, y, p, LATER)",
    "rectangular read": "error |= clEnqueueReadBufferRect(q, x, 0, o, o, rect, 0, 0, 0, 0, host, NOW); finish()",
    "rectangular write": "error |= clEnqueueWriteBufferRect(q, y, 0, o, o, rect, 0, 0, 0, 0, host, NOW); finish()",
    "rectangular copy": "error |= clEnqueueCopyBufferRect(q, x, y, o, o, rect, 0, 0, 0, 0, LATER)",
    "image write": "error |= clEnqueueWriteImage(q, i, 0, o, area, 0, 0, host, NOW); finish()",
    "image read": "error |= clEnqueueReadImage(q, i, 0, o, area, 0, 0, host, NOW); finish()",
    "image copy": "error |= clEnqueueCopyImage(q, i, j, o, o, area, LATER)",
    "image to buffer": "error |= clEnqueueCopyImageToBuffer(q, j, y, o, area, 0, LATER)",
    "buffer to image": "error |= clEnqueueCopyBufferToImage(q, x, i, 0, o, area, LATER)",
    "new buffer from an array": "clReleaseMemObject(clCreateBuffer(c, 33, size, host, &error))",
    "new zeroed buffer": "cl_mem a = clCreateBuffer(c, 1, size, NULL, &error);"
        "error |= clEnqueueFillBuffer(q, a, (char *)&zero, 4, 0, size, NOW); finish(); clReleaseMemObject(a)",
    "new buffer (PyOpenCL's is not zeroed)": "clReleaseMemObject(clCreateBuffer(c, 1, size, NULL, &error))",
    "new image from an array": "clReleaseMemObject(clCreateImage(c, 33, &(cl_image_format){0x10B5, 0x10DE}, &(cl_image_desc){0x10F1, side, side}, host, &error))",
    "marker and wait": "error |= clEnqueueMarkerWithWaitList(q, NOW); finish()",
    "barrier": "error |= clEnqueueBarrierWithWaitList(q, LATER)",
    "finish, idle": "error |= clFinish(q)",
    "user event": "e = clCreateUserEvent(c, &error); error |= clSetUserEventStatus(e, 0); clReleaseEvent(e)",
    "sub-buffer": "clReleaseMemObject(clCreateSubBuffer(x, 1, 0x1220, (size_t[]){0, 64}, &error))",
    "sampler": "clReleaseSampler(clCreateSampler(c, 0, 0x1131, 0x1140, &error))",
    "device info": "char name[256]; error |= clGetDeviceInfo(d, 0x102B, sizeof name, name, NULL)",
    "profiling info": "uint64_t time; error |= clGetEventProfilingInfo(timed, 0x1283, 8, &time, NULL)",
}  # fmt: skip

LOOP = """
int repeat_{index}(int count) {{
    size_t o[3] = {{0}}, rect[] = {{side * 16, side, 1}}, area[] = {{side, side, 1}};
    char *host = (char *)h;
    for (int call = error = 0; call < count && !error; call++) {{ {statement}; }}
    return error | clFinish(q);
}}"""


def compiled(folder, name, source):
    """A library of C that may call what csrc/opencl.h declares, or None without a loader to link."""
    build = runpy.run_path(CSRC / "build.py")
    types, calls = build["parse_header"](build["read"]("opencl.h"))
    prototypes = [f"{call.result} {call.name}({call.parameters});" for call in calls]
    text = "\n".join([build["read"]("os.h"), types, *prototypes, source])
    command = [
        "cc",
        "-O2",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        folder / name,
        "-l:libOpenCL.so.1",
    ]
    if subprocess.run(command, input=text, text=True).returncode == 0:
        return ctypes.CDLL(folder / name)


def build(folder, polls):
    loops = [LOOP.format(index=n, statement=s) for n, s in enumerate(STATEMENTS.values())]
    return compiled(folder, "direct.so", "\n".join([f"#define POLLS {polls:d}", PRELUDE, *loops]))


def timer(library, name, scope):
    """A function that returns the seconds of one call, on webclpy's own objects."""
    if library is None or name not in STATEMENTS:
        return None
    repeat = library[f"repeat_{list(STATEMENTS).index(name)}"]

    # A queue whose handle has been given out must ask the driver in each `finish`.
    queue = scope["c"].createCommandQueue()

    def seconds(count):
        started = time.perf_counter()
        assert repeat(count) == 0, name
        return (time.perf_counter() - started) / count

    def measure():
        values = {key: scope[key].handle for key in [*"ckdxyij", "timed"] if key in scope}
        values["q"] = queue.handle
        values |= {key: scope[key].ctypes.data for key in ("h", "data")}
        values |= {"size": scope["size"], "n": scope["n"], "side": math.isqrt(scope["size"] // 16)}
        for key, value in values.items():
            ctypes.c_size_t.in_dll(library, key).value = value
        seconds(1)
        count = min(max(int(2e-3 / seconds(1)), 1), 2000)
        return sorted(seconds(count) for _ in range(3))[1]

    return measure

"""Where PoCL, left to itself, would crash, lose work or be slow. Each runs in a new process."""

import os
import shutil

import pytest
from support import driver, needs

from webclpy._runtime.quirks import rows_for

FRESH_KERNEL = """
    import os, signal
    queue = webcl.defaultQueue()
    source = "kernel void k(global int *p) { p[get_global_id(0)] = 7; }"
    kernel, buffer = queue.context.buildProgram(source).createKernel("k"), queue.upload(np.zeros(4, "i4"))
"""
LAUNCH = """
    try:
        queue.launch(kernel, 4, buffer)
        queue.finish()
        print(*queue.download(buffer))
    except webcl.WebCLException as error:
        print(error.name)
"""


@pytest.fixture(autouse=True)
def only_pocl():
    if "pocl" not in driver():
        pytest.skip("it is about PoCL")


def test_a_missing_linker_is_an_exception(python, tmp_path):
    done = python(
        FRESH_KERNEL, LAUNCH, check=False, PATH=str(tmp_path), POCL_CACHE_DIR=str(tmp_path)
    )
    assert done.returncode == 0
    assert done.stdout.strip() in (
        "LINKER_NOT_AVAILABLE",
        "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    )


def test_ctrl_c_does_not_reach_the_linker(python, tmp_path):
    """This linker sends SIGINT to the whole process group, as a terminal does."""
    needs("cc")
    (tmp_path / "ld.c").write_text(f"""
        #include <signal.h>
        #include <unistd.h>
        int main(int count, char **words) {{ kill(0, SIGINT); return execv("{shutil.which("ld")}", words); }}
    """)
    assert os.system(f"cc {tmp_path}/ld.c -o {tmp_path}/ld") == 0
    start = """
        import os, signal
        os.setpgrp()
        signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
    """
    done = python(start, FRESH_KERNEL, LAUNCH, PATH=str(tmp_path), POCL_CACHE_DIR=str(tmp_path))
    assert done.stdout == "interrupted\n7 7 7 7\n"


def test_children_may_be_ignored(python, tmp_path):
    start = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
    end = """
        status = open("/proc/self/status").read()
        assert int(status.split("SigIgn:")[1].split()[0], 16) >> signal.SIGCHLD - 1 & 1
    """
    assert (
        python(start, FRESH_KERNEL, LAUNCH, end, POCL_CACHE_DIR=str(tmp_path)).stdout == "7 7 7 7\n"
    )


@pytest.mark.parametrize("local_size", [None, 64, 4096])
def test_large_private_arrays(python, local_size):
    python(f"""
        source = '''kernel void k(global float *out, int n) {{
            float t[1024];
            for (int i = 0; i < 1024; i++) t[i] = i + get_global_id(0) % 7;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[get_global_id(0)] = t[(n + get_global_id(0)) % 1024];
        }}'''
        queue, out, items = webcl.defaultQueue(), np.zeros(65536, "f4"), np.arange(65536)
        queue.run(queue.context.buildProgram(source).createKernel("k"), len(out), out, 3, localSize={local_size})
        assert np.array_equal(out, (3 + items) % 1024 + items % 7)
    """)


@pytest.mark.parametrize(
    ("start", "is_pinned"),
    [
        ("", True),
        ("os.environ['POCL_AFFINITY'] = '0'", False),
        ("os.environ.update(POCL_MAX_PTHREAD_COUNT='1', POCL_MAX_COMPUTE_UNITS='1')", False),
        ("os.sched_setaffinity(0, [os.cpu_count() - 1])", False),
    ],
)
def test_its_threads_get_a_core_each(python, start, is_pinned):
    if len(os.sched_getaffinity(0)) != os.cpu_count() or os.cpu_count() < 2:
        pytest.skip("it needs all of two or more cores")
    script = f"""
        import os
        {start}
        allowed, environment = os.sched_getaffinity(0), dict(os.environ)
        older = os.listdir("/proc/self/task")
        webcl.defaultQueue().finish(int)
        threads = [int(thread) for thread in os.listdir("/proc/self/task") if thread not in older]
        pinned = [thread for thread in threads if os.sched_getaffinity(thread) != allowed]
        cores = sorted(core for thread in pinned for core in os.sched_getaffinity(thread))
        assert cores == (sorted(allowed) if {is_pinned} else [])
        assert [t for t in threads if os.sched_getscheduler(t) == os.SCHED_BATCH] == pinned
        assert os.environ == environment
    """
    python(script)


def test_its_own_warnings_are_not_the_users(python, tmp_path):
    """Without AVX-512, a call of a built-in function on a wide vector draws one."""
    source = "kernel void k(global float16 *p) { *p = fabs(*p); }"
    script = f"webcl.createContext().buildProgram({source!r})"
    assert not python(script, POCL_KERNELLIB_NAME="sse2", POCL_CACHE_DIR=str(tmp_path)).stdout


def test_its_driver_with_one_thread(python):
    script = """
        from webclpy.cli.selftest.checks import CHECKS
        for name in "rectangular copies", "image copies", "host arrays", "events":
            CHECKS[name].function(webcl.defaultQueue())
    """
    python(script, POCL_DEVICES="basic")


def test_the_table_knows_its_older_spelling():
    device = "OpenCL 1.2 pocl HSTR: pthread-x86_64-pc-linux-gnu-haswell"
    assert rows_for(f"Portable Computing Language | {device} | 1.8")["mistakes_sub_buffer_images"]

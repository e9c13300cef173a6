"""Ctrl-C and other signals. Each test runs in a process of its own."""

import re

from meddler import PRELUDE
from support import needs, scaled


def test_ctrl_c_ends_any_wait_and_other_threads_run(survives, slow_kernels):
    survives("""
        context.buildProgram(f"kernel void k{os.getpid()}(int a) {{}}")
        queue.launch(spin, 1, cell, turns_for(5), event=(event := webcl.WebCLEvent()))
        host = np.zeros(1 << 20, "i4")
        for wait in (
            queue.finish,
            lambda: webcl.waitForEvents([event]),
            lambda: queue.download(cell),
            lambda: queue.enqueueWriteBuffer(cell, True, 0, 4, np.zeros(1, "i4")),
            lambda: queue.enqueueMapBuffer(cell, True, webcl.MAP_READ, 0, 4),
            lambda: queue.run(add, 1, np.zeros(1 << 20, "i4"), 5, 1),
            lambda: [queue.launch(add, 1, cell, 0, 1) for _ in range(2000)],
        ):
            ctrl_c_after(0.05)
            started = time.monotonic()
            try:
                wait()
                sys.exit("the wait ended by itself")
            except KeyboardInterrupt:
                assert time.monotonic() - started < 1
        queue.finish()
    """)


def test_the_driver_leaves_signals_alone(python):
    needs("Linux")
    python("""
        import os, pytest, re
        def dispositions():
            masks = re.findall(r"Sig(?:Ign|Cgt):\\s*(\\w+)", open("/proc/self/status").read())
            return [int(mask, 16) & 0x7A07 for mask in masks]  # HUP INT QUIT USR1 USR2 PIPE ALRM TERM
        before = dispositions()
        queue = webcl.defaultQueue()
        queue.run(queue.context.buildProgram(f"kernel void k(int a{os.getpid()}) {{}}").createKernel("k"), 1, 1)
        reader, writer = os.pipe()
        os.close(reader)
        with pytest.raises(BrokenPipeError):
            os.write(writer, b"x")
        assert dispositions() == before
    """)


def test_ctrl_c_as_a_busy_buffer_is_dropped(survives, slow_kernels):
    """The signal comes during NumPy's work, so Python first looks at it as the function returns."""
    needs("POSIX")
    survives("""
        late = context.buildProgram('''kernel void late(global const uint *p, global uint *out, ulong turns) {
            uint value = 1;
            while (turns--) value = value * value + 1;
            out[0] = p[9999999], out[1] = value;
        }''').createKernel("late")
        data, big, slow = np.arange(10_000_000, dtype="u4"), np.full(10_000_000, 1.5), turns_for(0.2)
        def work(out):
            on_device = queue.upload(data)
            queue.launch(late, 1, on_device, out, slow)
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            return big**1.7
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(3):
            out = queue.upload(np.zeros(2, "u4"))
            try:
                work(out)
                for _ in range(500):
                    time.sleep(0.01)
                sys.exit("the interrupt was lost")
            except KeyboardInterrupt:
                litter = [queue.upload(np.zeros_like(data)) for _ in "ab"]
                assert queue.download(out)[0] == 9_999_999
    """)


def test_ctrl_c_at_random_moments(python, meddling):
    script = f"""
        import random_interrupts
        queue = webcl.defaultQueue()
        baseline = live.value
        random_interrupts.main({scaled(600, 60)}, seed=1)
        gc.collect()
        assert (settled_count(baseline), bad_releases.value) == (baseline, 0)
    """
    done = python(PRELUDE, script, check=False, **meddling)
    # An interrupt can come between a map and its unmap. Oclgrind then blames the next buffer there.
    complaints = re.sub(r"\nInvalid \w+ \w+ mapped buffer\n(\t.*\n)*", "", done.stderr)
    assert (done.returncode, complaints.strip()) == (0, ""), done.stderr

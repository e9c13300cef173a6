"""The end of a process: queued work and its callbacks are not lost, and nothing crashes."""

import numpy as np
import pytest
from support import INTERRUPTED, needs


@pytest.mark.parametrize(
    "state",
    [
        "context.createCommandQueue().launch(spin, 1, queue.upload(bytes(1 << 22)), turns_for(0.3))",
        "for _ in range(99): queue.enqueueReadBuffer(queue.upload(bytes(1 << 22)), False, 0, 1 << 22, bytearray(1 << 22))",
        "queue.launch(context.buildProgram(f'kernel void k{os.getpid()}(int a) {{}}').createKernelsInProgram()[0], 1, 1)",
        "view = queue.enqueueMapBuffer(cell, True, webcl.MAP_WRITE, 0, 4)",
        "queue.enqueueBarrier([gate := context.createUserEvent()]); queue.launch(add, 1, cell, 0, 1); queue.finish(int)",
        "queue.enqueueBarrier([context.createUserEvent()]); queue.launch(add, 1, cell, 0, 1); queue.finish(int)",
        "context.createProgram(f'kernel void k{os.getpid()}() {{}}').build(None, None, lambda: None)",
        "threading.Thread(target=lambda: [queue.launch(spin, 1, cell, 99999) for _ in iter(int, 1)], daemon=True).start()",
    ],
    ids=["dropped queue", "transfers", "first launch", "mapping", "user event", "dropped user event", "build", "daemon"],
)  # fmt: skip
def test_exit_is_clean(survives, asynchronous, state):
    done = survives(f"{state}\nprint('bye')\nsys.exit(3)", check=False, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (3, "bye\n", "")


SAVE = """
    def save(path):
        result = np.memmap(path, "u1", "w+", shape=1 << 20)
        queue.launch(spin, 1, cell, turns_for(1.5))
        queue.enqueueReadBuffer(queue.upload(bytes([7]) * len(result)), False, 0, len(result), result)
"""


def test_exit_waits_for_a_read(survives, tmp_path, slow_kernels):
    survives(SAVE, f"save({str(tmp_path / 'result')!r})")
    assert (np.fromfile(tmp_path / "result", "u1") == 7).all()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_process_waits_too(python, tmp_path, slow_kernels, method):
    needs(*[method] * (method == "fork"))
    script = f"""
        import conftest, multiprocessing, textwrap
        work = "import numpy as np, webclpy as webcl" + textwrap.dedent(conftest.PRELUDE + {SAVE!r})
        work += "save({(tmp_path / "result").as_posix()!r})"
        worker = multiprocessing.get_context({method!r}).Process(target=exec, args=[work, {{}}])
        worker.start()
        worker.join()
        assert worker.exitcode == 0
    """
    python(script)
    assert (np.fromfile(tmp_path / "result", "u1") == 7).all()


def test_exit_waits_for_callbacks_and_the_work_that_they_start(survives):
    script = """
        def first():
            time.sleep(1.2)
            queue.launch(add, 1, cell, 0, 5)
            queue.finish(lambda: print(queue.download(cell)[0]))
        queue.finish(first)
    """
    assert survives(script).stdout == "5\n"


@pytest.mark.parametrize(
    ("ending", "status", "complaint"),
    [("raise KeyError('mine')", 1, "KeyError: 'mine'\n"), ("ctrl_c_after(1)", INTERRUPTED, "")],
    ids=["an uncaught exception", "Ctrl-C"],
)
def test_what_ends_the_wait(survives, slow_kernels, ending, status, complaint):
    start = "queue.launch(spin, 1, cell, turns_for(200)); queue.flush(); print('bye')"
    done = survives(start, ending, check=False, timeout=60)
    assert (done.returncode, done.stdout) == (status, "bye\n")
    assert done.stderr.endswith(complaint) if complaint else not done.stderr

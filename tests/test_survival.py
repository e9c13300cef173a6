"""What takes other bindings down. Each runs in a process of its own."""

import pytest
from support import scaled, skip_on

PRELUDE = '''
    import gc, os, signal, sys, threading, time, timeit
    queue = webcl.defaultQueue()
    context = queue.context
    program = context.buildProgram("""
        kernel void add(global int *p, uint index, int amount) { p[index] += amount; }
        kernel void spin(global uint *p, ulong turns) {
            uint value = *p;
            while (turns--) value = value * value + 1;
            *p = value;
        }""")
    add, spin = program.createKernel("add"), program.createKernel("spin")
    cell = queue.upload(bytes(4))

    def play_discrete(wanted):
        if wanted:
            context._handle.quirks = context._handle.quirks._replace(shares_host_memory=False, direct_alignment=0)

    def turns_for(seconds):
        quickest = min(timeit.repeat(lambda: queue.run(spin, 1, cell, 1_000_000), number=1, repeat=9))
        return int(1_000_000 * seconds / quickest)
'''


@pytest.fixture
def survives(python):
    return lambda script, **options: python(PRELUDE, script, **options)


@pytest.fixture
def asynchronous():
    skip_on("oclgrind", "it runs commands only inside a flush, on the calling thread")


def test_dropping_what_pending_commands_use(survives, asynchronous):
    survives("""
        gate, size = context.createUserEvent(), 1 << 22
        queue.enqueueBarrier([gate])
        flags = webcl.MEM_READ_WRITE | webcl.MEM_USE_HOST_PTR
        add.setArg(0, context.createBuffer(flags, size, np.zeros(size, "u1")))
        add.setArg(1, 9), add.setArg(2, 1)
        gc.collect()
        queue.enqueueTask(add)
        queue.launch(add, 1, context.createBuffer(webcl.MEM_READ_WRITE, size), 9, 1)
        target = context.createBuffer(webcl.MEM_READ_WRITE, size)
        queue.enqueueWriteBuffer(target, False, 0, size, np.full(size, 7, "u1"))
        queue.enqueueReadBuffer(target, False, 0, size, np.empty(size, "u1"))
        queue.enqueueMarker(done := webcl.WebCLEvent())
        add.release(), queue.release(), gc.collect()
        litter = [np.full(size, 9, "u1") for _ in range(8)]
        gate.setStatus(webcl.COMPLETE)
        webcl.waitForEvents([done])
        assert (context.createCommandQueue().download(target) == 7).all()
        assert all((array == 9).all() for array in litter)
    """)


@pytest.mark.parametrize("is_discrete", [False, True])
def test_a_borrowed_array_is_let_go_on_release(survives, is_discrete):
    skip_on("rusticl", "its kernels hold their last arguments")
    survives(f"""
        play_discrete({is_discrete})
        for _ in range(200):
            memory = bytearray(64)
            with context.createBuffer(webcl.MEM_READ_WRITE | webcl.MEM_USE_HOST_PTR, 64, memory) as buffer:
                queue.launch(add, 1, buffer, 0, 1)
                queue.finish()
            memory.append(0)
    """)


@pytest.mark.parametrize("size", [64, 1 << 22])
def test_a_mapped_view_outlives_everything(survives, size):
    survives(f"""
        buffers = [context.createBuffer(webcl.MEM_READ_WRITE, {size}) for _ in "ab"]
        views = [queue.enqueueMapBuffer(b, True, webcl.MAP_WRITE, 0, {size}) for b in buffers]
        queue.enqueueUnmapMemObject(buffers[0], views[0])
        views = [view[1:] for view in views]
        webcl.releaseAll()
        del buffers
        time.sleep(0.2)
        litter = [np.zeros({size}, "u1") for _ in range(8)]
        for view in views:
            view[:] = 1
        assert not any(array.any() for array in litter)
    """)


@pytest.mark.parametrize("is_discrete", [False, True])
def test_releasing_what_other_threads_use(survives, is_discrete):
    skip_on("oclgrind", "it is not thread-safe")
    survives(f"""
        play_discrete({is_discrete})
        def fresh():
            return context.createCommandQueue(), program.createKernel("add"), queue.upload(bytes(1 << 18))
        def work():
            while objects:
                try:
                    for worker, kernel, buffer in objects[-1:]:
                        worker.launch(kernel, 1, buffer, 0, 1)
                        worker.enqueueReadBuffer(buffer, True, 0, 4, np.empty(1, "i4"))
                except webcl.WebCLException as error:
                    assert "released" in error.message, error
        objects = [fresh()]
        sys.setswitchinterval(1e-5)
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        for turn in range(600):
            time.sleep(0.0003)
            objects[0][turn % 3].release()
            objects[0] = fresh()
        objects.clear()
    """)


def test_many_threads_launch_one_kernel(survives):
    skip_on("oclgrind", "it is not thread-safe")
    survives("""
        def work(index):
            for _ in range(10_000):
                queue.launch(add, 1, buffers[index], index, index + 1)
        buffers = [queue.upload(np.zeros(8, "i4")) for _ in range(8)]
        threads = [threading.Thread(target=work, args=[index]) for index in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert np.array_equal([*map(queue.download, buffers)], np.diag(np.arange(1, 9) * 10_000))
    """)


@pytest.mark.parametrize(
    "state",
    [
        "queue.launch(spin, 1, cell, turns_for(20)); queue.flush()",
        "context.createCommandQueue().launch(spin, 1, queue.upload(bytes(1 << 22)), turns_for(20))",
        "for _ in range(99): queue.enqueueReadBuffer(queue.upload(bytes(1 << 22)), False, 0, 1 << 22, bytearray(1 << 22))",
        "queue.launch(context.buildProgram(f'kernel void k{os.getpid()}(int a) {{}}').createKernelsInProgram()[0], 1, 1)",
        "view = queue.enqueueMapBuffer(cell, True, webcl.MAP_WRITE, 0, 4)",
        "queue.enqueueBarrier([context.createUserEvent()]); queue.launch(add, 1, cell, 0, 1); queue.finish(int)",
        "context.createProgram(f'kernel void k{os.getpid()}() {{}}').build(None, None, lambda: None)",
    ],
    ids=["kernel", "dropped queue", "transfers", "first launch", "mapping", "user event", "build"],
)
def test_exit_is_clean(survives, asynchronous, state):
    done = survives(f"{state}\nprint('bye')\nsys.exit(3)", check=False, timeout=15)
    assert (done.returncode, done.stdout, done.stderr) == (3, "bye\n", "")


def test_a_callback_that_is_about_to_fire_does_so_before_exit(survives, asynchronous):
    script = "queue.launch(spin, 1, cell, turns_for(0.1)); queue.finish(lambda: print('done'))"
    assert survives(script).stdout == "done\n"


def test_fork_before_first_use_and_spawn(python, tmp_path):
    (tmp_path / "work.py").write_text(
        "import webclpy\n"
        "def echo(data):\n"
        "    return bytes(webclpy.defaultQueue().download(webclpy.defaultQueue().upload(data)))"
    )
    script = f"""
        import multiprocessing, sys
        sys.path.insert(0, {str(tmp_path)!r})
        from work import echo
        for method in "fork", "spawn":
            with multiprocessing.get_context(method).Pool(2) as pool:
                assert pool.map(echo, [b"a", b"b"]) == [b"a", b"b"]
            assert echo(b"c") == b"c"
    """
    python(script)


def test_fork_after_first_use(survives):
    script = """
        queue.launch(add, 1, cell, 0, 1, event=(event := webcl.WebCLEvent()))
        queue.download(cell)
        if not os.fork():
            for attempt in (
                queue.finish,
                webcl.defaultQueue,
                webcl.createContext,
                lambda: queue.launch(add, 1, cell, 0, 1),
                lambda: queue.download(cell),
                lambda: webcl.waitForEvents([event]),
                lambda: context.buildProgram("kernel void k() {}"),
            ):
                try:
                    attempt()
                    sys.exit("no error")
                except webcl.WebCLException as error:
                    assert "spawn" in error.message
            sys.exit()
        assert os.wait()[1] == 0
        assert queue.download(cell)[0] == 1
    """
    survives(script, PYTHONWARNINGS="ignore::DeprecationWarning")


def test_ctrl_c_ends_any_wait_and_other_threads_run(survives, asynchronous):
    skip_on("rusticl", "it ends a long loop early")
    survives("""
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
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
        ):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            started = time.monotonic()
            try:
                wait()
                sys.exit("the wait ended by itself")
            except KeyboardInterrupt:
                assert time.monotonic() - started < 1
        queue.finish()
    """)


def test_the_driver_leaves_signals_alone(python):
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


def test_many_callbacks_share_one_thread(survives):
    count = scaled(10_000, 200)
    script = f"""
        threads, finished = [], threading.Event()
        def note(event, index):
            threads.append(threading.get_ident())
            if len(threads) == {count}:
                finished.set()
            if index == 7:
                raise KeyError("from a callback")
        for index in range({count}):
            queue.enqueueMarker(event := webcl.WebCLEvent())
            event.setCallback(webcl.COMPLETE, note, index)
        assert finished.wait(60)
        assert len(set(threads)) == 1 and threading.active_count() < 6
    """
    done = survives(script, check=False)
    assert (done.returncode, done.stderr.count("KeyError: 'from a callback'")) == (0, 1)


def test_random_calls_only_raise(python):
    done = python(f"import random_calls; random_calls.main({scaled(5000, 1500)}, seed=1)")
    succeeded, refused = map(int, done.stdout.split())
    assert min(succeeded, refused) > 200

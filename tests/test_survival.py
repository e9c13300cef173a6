"""What takes other bindings down. Each runs in a process of its own."""

import pytest
from support import driver, needs, scaled, skip_on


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
        for _ in range({5 if is_discrete else 200}):
            memory = bytearray(64)
            unlent = sys.getrefcount(memory)
            with context.createBuffer(webcl.MEM_READ_WRITE | webcl.MEM_USE_HOST_PTR, 64, memory) as buffer:
                queue.launch(add, 1, buffer, 0, 1)
                queue.finish()
            deadline = time.monotonic() + 5
            while {is_discrete} and sys.getrefcount(memory) > unlent and time.monotonic() < deadline:
                time.sleep(0.01)  # such a driver says later that it is done with the array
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


def test_a_driver_that_runs_commands_in_a_flush_never_does_so_on_the_dispatcher(survives):
    if "oclgrind" not in driver():
        pytest.skip("it is about Oclgrind, which is not thread-safe")
    survives("""
        queue.launch(add, 1, cell, 0, 1)
        assert not webcl._runtime._native.pending_commands()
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


def test_many_threads_share_queues_events_and_settings(survives):
    """Without a GIL, this is where the shim's lock is contended."""
    skip_on("oclgrind", "it is not thread-safe")
    survives("""
        import sysconfig
        assert not (sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled())
        queues, calls, counter = [queue, context.createCommandQueue()], [], queue.zeros(8, "i4")
        add.setArg(1, np.uint32(0)), add.setArg(2, np.int32(0)), add.setArg(0, counter)
        def work(index):
            mine, own = queues[index % 2], queue.zeros(1, "i4")
            for turn in range(500):
                gate, event = context.createUserEvent(), webcl.WebCLEvent()
                mine.launch(add, [1], own, 0, 1, eventWaitList=[gate], event=event)
                event.setCallback(webcl.COMPLETE, lambda: calls.append(index))
                gate.setStatus(webcl.COMPLETE)
                add.setArg(0, queue.zeros(8, "i4"))
                mine.enqueueNDRangeKernel(add, None, [1])
                if turn % 7 == 0:
                    assert mine.download(own) == turn + 1
            mine.finish(lambda: done.release())
        sys.setswitchinterval(1e-5)
        done = threading.Semaphore(0)
        for index in range(4):
            threading.Thread(target=work, args=[index]).start()
        assert all(done.acquire(timeout=100) for _ in range(4))
        assert np.bincount(calls).tolist() == [500] * 4
    """)


def test_fork_before_first_use_and_spawn(python, tmp_path):
    (tmp_path / "work.py").write_text(
        "import webclpy\n"
        "def echo(data):\n"
        "    return bytes(webclpy.defaultQueue().download(webclpy.defaultQueue().upload(data)))"
    )
    script = f"""
        import multiprocessing, os, sys
        sys.path.insert(0, {str(tmp_path)!r})
        from work import echo
        for method in ["fork"] * hasattr(os, "fork") + ["spawn"]:
            with multiprocessing.get_context(method).Pool(2) as pool:
                assert pool.map(echo, [b"a", b"b"]) == [b"a", b"b"]
            assert echo(b"c") == b"c"
    """
    python(script)


def test_fork_after_first_use(survives):
    needs("fork")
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


@pytest.mark.parametrize(
    "step",
    [
        "queue.launch(spin, 1, queue.upload(block), slow)",
        "for _ in range(300): queue.launch(spin, 1, cell, slow // 300)",
    ],
    ids=["large uploads", "tiny launches"],
)
def test_a_queue_runs_only_so_far_ahead(survives, asynchronous, step):
    survives(f"""
        from support import resident_bytes
        from webclpy._runtime import _native
        block, slow = np.ones(4 << 20, "u4"), turns_for(0.02)
        before, most_pending = resident_bytes(), 0
        for _ in range(60):
            {step}
            most_pending = max(most_pending, len(_native.pending_commands()))
            assert resident_bytes() - before < 400 << 20
        assert most_pending <= 1024
    """)


def test_an_enqueue_never_waits_behind_a_user_event(survives):
    survives("""
        queue.enqueueBarrier([gate := context.createUserEvent()])
        for _ in range(3000):
            queue.launch(add, 1, cell, 0, 1)
        gate.setStatus(webcl.COMPLETE)
        assert queue.download(cell, np.zeros(1, "i4"))[0] == 3000
    """)


def test_freed_memory_goes_back_to_the_system(survives):
    survives("""
        from support import resident_bytes as resident
        data = np.ones(40 << 20, "u1")
        queue.upload(data).release()
        time.sleep(1.5)
        before, deadline = resident(), time.monotonic() + 10
        buffers = [queue.upload(data) for _ in range(2)]
        del buffers
        while resident() - before > 20 << 20:
            assert time.monotonic() < deadline
            time.sleep(0.05)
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

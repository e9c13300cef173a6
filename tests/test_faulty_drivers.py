"""The binding on a driver that fails, or that lacks things; and what it leaves alive."""

import pytest
from meddler import PRELUDE
from support import driver, scaled, skip_on

SOURCE = """
    SOURCE = "kernel void add(global float *y, float a) { y[get_global_id(0)] += a; }"
"""

EVERY_KIND = """
    def use_every_kind(context):
        queue = context.createCommandQueue()
        kernel = context.buildProgram(SOURCE).createKernel("add")
        buffer, large = queue.upload(np.ones(4, "f4")), context.createBuffer(webcl.MEM_READ_WRITE, 1 << 18)
        part = large.createSubBuffer(webcl.MEM_READ_WRITE, 0, 16)
        image = context.createImage(webcl.MEM_READ_WRITE, {"width": 2, "height": 2})
        context.createSampler(False, webcl.ADDRESS_CLAMP, webcl.FILTER_NEAREST)
        context.createUserEvent().setStatus(webcl.COMPLETE)
        queue.launch(kernel, 4, buffer, 1, event=(event := webcl.WebCLEvent()))
        event.setCallback(webcl.COMPLETE, lambda: None)
        queue.enqueueWriteBuffer(part, False, 0, 16, np.ones(4, "f4"), [event])
        queue.enqueueCopyBufferToImage(part, image, 0, (0, 0), (2, 2))
        queue.enqueueUnmapMemObject(large, queue.enqueueMapBuffer(large, True, webcl.MAP_WRITE, 0, 4))
        queue.run(kernel, 4, result := queue.download(buffer), 1)
        queue.finish()
        assert result.tolist() == [3] * 4
"""


def test_each_call_fails_in_turn(python, meddling):
    skip_on("oclgrind", "it never calls back for a finished event, so one failed query loses that")
    script = """
        import itertools
        context = webcl.createContext()
        use_every_kind(context)
        time.sleep(0.6)
        baseline, failures = live.value, 0
        codes = itertools.cycle([webcl.OUT_OF_HOST_MEMORY, webcl.OUT_OF_RESOURCES, -4321])
        for position, code in enumerate(codes, 1):
            ctypes.c_int.in_dll(meddler, "failure_code").value = code
            calls_until_failure.value = position
            try:
                use_every_kind(context)
            except webcl.WebCLException as error:
                assert error.code == code, error
                failures += 1
            unused, calls_until_failure.value = calls_until_failure.value, 0
            if unused > 0 or position == 400:  # past that, all calls are polls
                break
        use_every_kind(context)
        gc.collect()
        assert failures > 30
        assert (settled_count(baseline), bad_releases.value) == (baseline, 0)
    """
    python(PRELUDE, SOURCE, EVERY_KIND, script, **meddling)


@pytest.mark.parametrize("has_leak", [False, True])
def test_creating_and_dropping_leaves_nothing(python, meddling, has_leak):
    script = f"""
        gc.disable()
        for round in range(10):
            ctypes.c_int.in_dll(meddler, "forgets_releases").value = {has_leak} and round == 5
            use_every_kind(webcl.createContext())
        print(settled_count(0), bad_releases.value)
    """
    left, bad_releases = python(PRELUDE, SOURCE, EVERY_KIND, script, **meddling).stdout.split()
    assert (int(left) > 0, int(bad_releases)) == (has_leak, 0)


def test_busy_objects_in_a_reference_cycle(python, meddling):
    """The collector finalizes a cycle's objects in any order."""
    script = """
        for generation in 0, 1, 2:
            context = webcl.createContext()
            kernel = context.buildProgram(SOURCE).createKernel("add")
            queue, array = context.createCommandQueue(), np.zeros(1 << 12, "f4")
            gc.collect(generation)
            buffer = context.createBuffer(webcl.MEM_USE_HOST_PTR, array.nbytes, array)
            queue.launch(kernel, len(array), buffer, 1)
            cycle = [context, kernel, queue, array, buffer]
            cycle.append(cycle)
            del context, kernel, queue, array, buffer, cycle
            gc.collect()
        assert (settled_count(0), bad_releases.value) == (0, 0)
    """
    python(PRELUDE, SOURCE, script, **meddling)


def test_nothing_is_kept_for_finished_commands(python, meddling, unchecked):
    rounds = 12 if "rusticl" in driver() else scaled(200, 12)  # it takes 0.2 ms for a launch
    script = f"""
        from support import resident_bytes as resident
        queue = webcl.defaultQueue()
        kernel, buffer = queue.context.buildProgram(SOURCE).createKernel("add"), queue.upload(np.zeros(256, "f4"))
        queue.run(kernel, 1, buffer, 0)
        baseline = live.value
        for round in range({rounds}):
            for _ in range({scaled(500, 20)}):
                for _ in range(10):
                    queue.launch(kernel, 1, buffer, 0)
                queue.enqueueWriteBuffer(buffer, False, 0, 1024, np.zeros(256, "f4"), None, webcl.WebCLEvent())
            # Let the device keep up, by a means that gives the binding no chance to tidy.
            meddler.clFinish(ctypes.c_void_p(queue.handle))
            if round == 10:
                early = resident()
        assert settled_count(baseline) == baseline
        assert resident() - early < 40 << 20
    """
    python(PRELUDE, SOURCE, script, **meddling)


def test_a_driver_that_waits_in_the_release_of_a_buffer(survives, meddling, slow_kernels):
    script = """
        slow, baseline = turns_for(1), live.value
        queue.launch(spin, 1, queue.upload(bytes(4)), slow, event=(event := webcl.WebCLEvent()))
        assert event.status > webcl.COMPLETE  # dropping the buffer has not waited
        event.release()
        assert (settled_count(baseline), bad_releases.value) == (baseline, 0)
    """
    survives(PRELUDE, script, timeout=60, **meddling, MEDDLER_MODE="waiting release")


def test_a_driver_without_argument_info(python, meddling):
    script = """
        import pytest
        queue = webcl.defaultQueue()
        kernel = queue.context.buildProgram(SOURCE).createKernel("add")
        assert kernel.getArgInfo(0).typeName == ""
        queue.run(kernel, 4, y := np.zeros(4, "f4"), np.float32(2))
        queue.launch(kernel, 4, buffer := queue.upload(y), np.float32(1))
        kernel.setArg(0, buffer)
        kernel.setArg(1, 4, webcl.type.FLOAT)
        queue.enqueueNDRangeKernel(kernel, None, [4])
        assert queue.download(buffer).tolist() == [7] * 4
        with pytest.raises(webcl.WebCLException, match="typed value"):
            queue.launch(kernel, 4, buffer, 1.0)
    """
    python(SOURCE, script, **meddling, MEDDLER_MODE="no argument info")


def test_the_samples_on_a_driver_with_little_memory(python, meddling):
    if scaled(False, True):
        pytest.skip("too large for a simulator")
    script = """
        import io, pytest
        from webclpy.cli import _scene, demo
        from webclpy.samples import evt, filters
        queue = webcl.defaultQueue()
        with pytest.raises(webcl.WebCLException, match="1048576 bytes"):
            queue.upload(bytes(2 << 20))
        for name in "evt", "base64", "filters":
            _, actual, expected = demo.STEPS[name](queue, 4)
            assert all(map(np.array_equal, actual, expected))
        scene = _scene.scene(600_000, 100_000)
        recording = _scene.HEADER + _scene.encode_evt3(scene)
        assert sum(map(len, evt.chunks(io.BytesIO(recording), microseconds=999))) == len(scene["t"])
        frames = evt.frames(io.BytesIO(recording), 30_000, size=(300, 200))
        assert sum(frame.sum() for frame in frames) == ((scene["x"] < 300) & (scene["y"] < 200)).sum()
    """
    python(script, **meddling, MEDDLER_MODE="small memory")

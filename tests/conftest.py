import os
import subprocess
import sys
import textwrap
from pathlib import Path

import meddler
import pytest
from hypothesis import HealthCheck, settings
from support import driver, needs, skip_on

import webclpy as webcl
from webclpy.cli import main
from webclpy.cli.selftest.checks import WORKAROUNDS
from webclpy.samples import _device

settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

PRELUDE = '''
    import gc, os, signal, sys, threading, time, timeit
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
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

    def ctrl_c_after(seconds):
        send = [os.kill, [os.getpid(), signal.SIGINT]] if os.name == "posix" else [signal.raise_signal, [signal.SIGINT]]
        (timer := threading.Timer(seconds, *send)).daemon = True
        timer.start()

    def turns_for(seconds):
        quickest = min(timeit.repeat(lambda: queue.run(spin, 1, cell, 1_000_000), number=1, repeat=9))
        return int(1_000_000 * seconds / quickest)
'''


@pytest.fixture(scope="session", autouse=True)
def own_build_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEBCLPY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def context():
    return webcl.createContext()


@pytest.fixture(scope="session")
def queue(context):
    return context.createCommandQueue()


@pytest.fixture(scope="session")
def kernel_of(context):
    """Builds the one kernel in a source, once."""
    built = {}

    def build(source):
        if source not in built:
            built[source] = context.buildProgram(source)
        [kernel] = built[source].createKernelsInProgram()
        return kernel

    return build


@pytest.fixture
def pretend(monkeypatch):
    """Overrides what the samples believe about the device, such as its work shape."""

    def override(**beliefs):
        original = _device.Device.__init__

        def initialize(self, queue):
            original(self, queue)
            vars(self).update(beliefs)

        monkeypatch.setattr(_device.Device, "__init__", initialize)

    return override


@pytest.fixture(params=["cpu-shared", "gpu-copied", "cpu-copied", "gpu-shared"])
def every_shape(request, pretend):
    shape, memory = request.param.split("-")
    if shape == "cpu":
        skip_on("rusticl", "it has no vectors of over 16 lanes, and ends long loops early")
    pretend(on_cpu=shape == "cpu", shares_memory=memory == "shared")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of recordings and cases that are not ours to ship."""
    if not (folder := os.environ.get("WEBCLPY_TEST_DATA")):
        pytest.skip("WEBCLPY_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def meddling(tmp_path_factory):
    """The environment in which a new process reaches the driver through meddler.c."""
    needs("Linux", "cc")
    return meddler.build(tmp_path_factory.mktemp("meddler"))


@pytest.fixture(scope="session")
def stand_in(meddling, queue):
    """The environment in which the device plays one of personalities.c."""
    if "pocl" not in driver():
        pytest.skip("the stand-ins run on PoCL")
    # Its name is hidden, but not its faults.
    faults = ",".join(name for name in WORKAROUNDS if getattr(queue.device.quirks, name))
    environment = meddling | {"WEBCLPY_WORKAROUNDS": faults, "WEBCLPY_DEVICE": ""}
    return lambda personality: environment | {"MEDDLER_MODE": personality}


@pytest.fixture(scope="session")
def python():
    """Runs a script in a new process, with `webcl` and `np` imported."""

    def run(*parts, timeout=240, check=True, **environment):
        source = "\n".join(["import numpy as np, webclpy as webcl", *map(textwrap.dedent, parts)])
        done = subprocess.run(
            [sys.executable, "-c", source],
            capture_output=True,
            text=True,
            timeout=timeout,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        )
        if check:
            assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done

    return run


@pytest.fixture
def webclpy(tmp_path, monkeypatch, capsysbinary):
    """Runs the command in an empty folder, and returns its status, output and complaints."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(arguments))
        out, err = capsysbinary.readouterr()
        return status, out, err.decode()

    return run


@pytest.fixture
def survives(python):
    """Like `python`, after a prelude that has a queue, a quick kernel and a slow one."""
    return lambda *parts, **options: python(PRELUDE, *parts, **options)


@pytest.fixture
def asynchronous():
    skip_on("oclgrind", "it runs commands only inside a flush, on the calling thread")


@pytest.fixture
def unchecked():
    if os.environ.get("WEBCLPY_CHECK"):
        pytest.skip("with checking on, a launch waits for its kernel and takes more memory")


@pytest.fixture
def slow_kernels(asynchronous, unchecked):
    skip_on("rusticl", "it ends a long loop early")

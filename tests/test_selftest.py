import json
import platform
import re
import time

import pytest
from support import driver

import webclpy as webcl
from webclpy.cli._capabilities import missing
from webclpy.cli.selftest.checks import CHECKS, WORKAROUNDS
from webclpy.samples._device import Device

pytest_plugins = ["pytester"]


@pytest.fixture
def selftest(python, queue):
    def run(*arguments, device=None, checks=None, **environment):
        """Given `checks`, it runs only those, and tries no workaround."""
        device = device or queue.device.getInfo(webcl.DEVICE_NAME)
        command = ["selftest", "--device", device, *arguments]
        script = f"""
            from webclpy.cli import main, selftest
            if {checks}:
                selftest.CHECKS, selftest.WORKAROUNDS = {checks}, []
            exit(main({command!r}))
        """
        return python(script, check=False, **environment)

    return run


def not_passed(done):
    [device] = json.loads(done.stdout)["devices"]
    return {name: r["status"] for name, r in device["checks"].items() if r["status"] != "pass"}


@pytest.mark.parametrize("name", CHECKS)
def test_check(name, queue):
    function, needs = CHECKS[name]
    if lacks := missing(queue.device, needs):
        pytest.skip(f"the device lacks {lacks}")
    function(queue)


def test_the_report_and_that_each_workaround_is_given_only_where_it_is_needed(selftest, queue):
    done = selftest("--json", "--timeout=200")
    report = json.loads(done.stdout)
    [device] = report["devices"]
    assert (done.returncode, report["passed"]) == (0, True), not_passed(done)
    assert (report["webclpy"], report["system"]) == (webcl.__version__, platform.platform())
    assert device["driver_version"] == queue.device.getInfo(webcl.DRIVER_VERSION).strip()
    assert device["workarounds"] == {
        name: dict.fromkeys(["needed", "given"], getattr(queue.device.quirks, name))
        for name in WORKAROUNDS
    }


def test_a_workaround_that_the_table_does_not_give_is_a_failure(selftest, queue):
    if not (given := [name for name in WORKAROUNDS if getattr(queue.device.quirks, name)]):
        pytest.skip("the device needs none")
    done = selftest(WEBCLPY_WORKAROUNDS=f"-{given[-1]}")
    assert done.returncode == 1
    assert f"meanwhile set WEBCLPY_WORKAROUNDS={given[-1]}\n" in done.stdout


def test_wrong_data_fails(selftest, meddling):
    done = selftest(**meddling, MEDDLER_MODE="wrong data", checks=["transfers", "structs"])
    assert done.returncode == 1
    assert "transfers: fail: a round trip: expected 0, got 1 at index 0" in done.stdout


@pytest.mark.parametrize(
    ("mode", "complaint"), [("crash", "crashed with status -6"), ("hang", "hung for 4 s")]
)
def test_the_checks_go_on_after_a_crash_or_a_hang(selftest, meddling, mode, complaint):
    checks, started = ["images and samplers", "transfers"], time.monotonic()
    done = selftest("--timeout=4", **meddling, MEDDLER_MODE=mode, checks=checks)
    assert time.monotonic() - started < 19  # the hung driver's child holds its streams for 20 s
    assert done.returncode == 1
    assert f"images and samplers: fail: the process {complaint}" in done.stdout
    assert re.search(r"transfers +pass", done.stdout)


@pytest.mark.parametrize("personality", ["intel gpu", "mali", "apple", "rocm", "discrete"])
def test_it_passes_on_a_stand_in(selftest, stand_in, personality):
    done = selftest("--json", device="gpu", checks=list(CHECKS), **stand_in(personality))
    assert all("half" in name or "double" in name for name in not_passed(done)), done.stdout
    assert done.returncode == 0


def test_what_a_device_lacks_is_a_skip(selftest, stand_in):
    checks = ["transfers", "profiling"]
    done = selftest("--json", device="gpu", checks=checks, **stand_in("no profiling"))
    assert (done.returncode, not_passed(done)) == (0, {"profiling": "skip"})
    done = selftest(device="gpu", **stand_in("opencl 1.1"))
    assert "is passed over: it has OpenCL 1.1" in done.stdout
    assert done.returncode == 1  # nothing has been checked


def test_the_plugin(pytester, queue):
    pytester.makepyfile("""
        import pytest
        def test_queue(webcl_queue, webcl_context, webcl_device):
            assert (webcl_queue.context, webcl_queue.device) == (webcl_context, webcl_device)
        @pytest.mark.webcl_requires("cl_no_such_extension")
        def test_skipped(webcl_queue):
            assert False
    """)
    name = queue.device.getInfo(webcl.DEVICE_NAME)
    pytester.runpytest_subprocess("--webcl-device", name).assert_outcomes(passed=1, skipped=1)
    result = pytester.runpytest_subprocess("--webcl-device", "abacus")
    result.assert_outcomes(errors=2)
    result.stdout.fnmatch_lines(["*no OpenCL device matches 'abacus'*"])


def test_the_plugin_costs_other_projects_nothing(pytester):
    pytester.makepyfile(
        "import sys\ndef test(): assert 'pytest_webclpy' in sys.modules and 'webclpy' not in sys.modules"
    )
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_samples_use_vectors_on_a_cpu():
    if "pocl" not in driver() or not webcl.defaultQueue().device.quirks.direct_alignment:
        pytest.skip("it is about PoCL on a CPU")
    assert Device(None).on_cpu

import json

import pytest
from support import driver, skip_on

import webclpy as webcl
from webclpy.cli._capabilities import missing
from webclpy.cli.selftest.checks import CHECKS

pytest_plugins = ["pytester"]

# The checks that a driver fails by its own fault.
DRIVER_FAULTS = {}


@pytest.fixture
def selftest(python, queue):
    def run(*arguments, **environment):
        name = queue.device.getInfo(webcl.DEVICE_NAME)
        command = ["selftest", "--device", name, *arguments]
        return python(
            f"from webclpy.cli import main; exit(main({command!r}))", check=False, **environment
        )

    return run


@pytest.mark.parametrize("name", CHECKS)
def test_check(name, queue):
    function, needs = CHECKS[name]
    if lacks := missing(queue.device, needs):
        pytest.skip(f"the device lacks {lacks}")
    for (faulty, check), reason in DRIVER_FAULTS.items():
        if check == name:
            skip_on(faulty, reason)
    function(queue)


def test_the_report(selftest):
    done = selftest("--json", "--timeout=200")
    report = json.loads(done.stdout)
    failed = {
        name
        for name, result in report["devices"][0]["checks"].items()
        if result["status"] == "fail"
    }
    assert failed <= {check for faulty, check in DRIVER_FAULTS if faulty in driver()}
    assert (done.returncode, report["passed"]) == (bool(failed), not failed)


@pytest.mark.parametrize(
    ("mode", "seconds", "complaint"),
    [
        ("wrong data", 200, "transfers: fail: a round trip: expected 0, got 1 at index 0"),
        ("crash", 8, "mapping: fail: the process crashed with status -6"),
        ("hang", 4, "mapping: fail: the process hung"),
    ],
)
def test_a_bad_driver_fails(selftest, meddling, mode, seconds, complaint):
    done = selftest(f"--timeout={seconds}", **meddling, MEDDLER_MODE=mode)
    assert done.returncode == 1
    assert complaint in done.stdout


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

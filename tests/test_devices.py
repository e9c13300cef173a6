"""Which device is chosen, and what is said of the others."""

import glob
import os
import re

import pytest
from support import driver, needs, raises

import webclpy as webcl

DEVICES = "from webclpy.cli import main; exit(main(['devices']))"
REASONS = {
    "opencl 1.1": "it has OpenCL 1.1, and webclpy needs 1.2",
    "unavailable": "its driver says that it is unavailable",
    "no compiler": "it has no compiler",
}


@pytest.mark.parametrize("personality", REASONS)
def test_a_gpu_that_cannot_work_is_passed_over(python, stand_in, personality):
    lines = python(DEVICES, **stand_in(personality), POCL_DEVICES="pthread pthread").stdout
    assert re.search(rf"GPU, .* \[passed over: {REASONS[personality]}\]\n.*CPU, .*default", lines)
    alone = python(
        "from webclpy.samples import base64; base64.encode(b'a')",
        check=False,
        **stand_in(personality),
    )
    assert f"is passed over: {REASONS[personality]}. Install" in alone.stderr


def test_a_gpu_that_works_is_the_default(python, stand_in):
    lines = python(DEVICES, **stand_in("mali"), POCL_DEVICES="pthread pthread").stdout
    assert re.search(r"Mali-T720: GPU, .*default", lines)


def test_an_old_device_that_is_named_is_refused(python, stand_in):
    script = "webcl.createContext(webcl.getPlatforms()[0].getDevices())"
    error = python(script, check=False, **stand_in("opencl 1.1")).stderr
    assert "DEVICE_NOT_AVAILABLE" in error and REASONS["opencl 1.1"] in error


def test_every_key_is_printed(capsys, queue):
    from webclpy.cli import main

    assert main(["devices", "--verbose"]) == 0
    printed, size = capsys.readouterr().out, queue.device.getInfo(webcl.DEVICE_MAX_WORK_GROUP_SIZE)
    assert re.search(rf"DEVICE_MAX_WORK_GROUP_SIZE +{size}\n", printed)
    assert re.search(r"DEVICE_SINGLE_FP_CONFIG .*INF_NAN \| ROUND_TO_NEAREST", printed)
    assert printed.count("DEVICE_") > 70 and "PLATFORM_VENDOR" in printed


def test_a_misspelt_workaround(monkeypatch):
    monkeypatch.setenv("WEBCLPY_WORKAROUNDS", "splits_folder")
    with raises("INVALID_VALUE", "splits_folder, which is no workaround"):
        webcl.createContext()


def test_a_library_with_a_name_of_any_letters(python, tmp_path):
    error = python(
        "webcl.getPlatforms()", check=False, WEBCLPY_LIBRARY=str(tmp_path / "驱动"), PYTHONUTF8="1"
    )
    assert "which does not open" in error.stderr
    needs("Windows")
    from webclpy._runtime.libraries import extra_folder

    if not extra_folder():
        pytest.skip("it needs the cpu extra")
    with open(os.path.join(extra_folder(), "OpenCL.dll"), "rb") as loader:
        (tmp_path / "驱动.dll").write_bytes(loader.read())
    script = "from webclpy._runtime import loader; loader.system_platforms()"
    python(script, WEBCLPY_LIBRARY=str(tmp_path / "驱动.dll"))


def test_a_framework_is_used_beside_the_loader(python):
    """Oclgrind's library that is no ICD stands in for Apple's."""
    framework = glob.glob("/usr/lib/oclgrind/liboclgrind-rt.so")
    if not framework or "pocl 3" not in driver():  # others have another LLVM
        pytest.skip("it needs Debian's Oclgrind and PoCL")
    script = f"""
        from webclpy._runtime import libraries
        from webclpy.cli.selftest.checks import CHECKS
        libraries.FRAMEWORK = {framework[0]!r}
        for platform in webcl.getPlatforms()[:2]:
            for name in "transfers", "local memory", "events":
                CHECKS[name].function(webcl.createContext(platform).createCommandQueue())
            print(platform.getInfo(webcl.PLATFORM_NAME))
    """
    assert python(script).stdout.startswith("Oclgrind\nPortable")

"""pytest fixtures that run a test on every OpenCL device.

pytest loads this into every project, so it imports webclpy only for tests that ask for a device.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import webclpy as webcl


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("webclpy").addoption(
        "--webcl-device",
        action="append",
        metavar="NAME",
        help="test only on these OpenCL devices: cpu, gpu, or part of a name (may be repeated)",
    )
    parser.getgroup("webclpy").addoption(
        "--webcl-no-check", action="store_true", help="do not look for kernels' stray writes"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "webcl_requires(*capabilities): skip on a device that lacks images, out_of_order, "
        "profiling, fp64, fp16 or a cl_ extension",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "webcl_device" not in metafunc.fixturenames:
        return
    import webclpy as webcl
    from webclpy.platform import devices_matching

    try:
        devices = devices_matching(metafunc.config.getoption("webcl_device") or [])
    except webcl.WebCLException as error:  # skipping would pass a run that tested nothing
        metafunc.parametrize("webcl_device", [error], ids=["no-device"], indirect=True)
    else:
        names = ["-".join(device.getInfo(webcl.DEVICE_NAME).split()) for device in devices]
        metafunc.parametrize("webcl_device", devices, ids=names, indirect=True)


@pytest.fixture
def webcl_device(request: pytest.FixtureRequest) -> webcl.WebCLDevice:
    """Each OpenCL device in turn."""
    from webclpy.cli._capabilities import missing
    from webclpy.device import shortcoming

    if isinstance(request.param, Exception):
        pytest.fail(str(request.param), pytrace=False)
    device: webcl.WebCLDevice = request.param
    if reason := shortcoming(device):
        pytest.skip(f"the device cannot be used: {reason}")
    needs = [name for mark in request.node.iter_markers("webcl_requires") for name in mark.args]
    if lacks := missing(device, needs):
        pytest.skip(f"the device lacks {', '.join(lacks)}")
    return device


@pytest.fixture
def webcl_context(
    request: pytest.FixtureRequest, webcl_device: webcl.WebCLDevice
) -> Iterator[webcl.WebCLContext]:
    """A new context on that device, in which a kernel's stray write raises OUT_OF_BOUNDS.

    Everything made from it is released after the test.
    """
    import webclpy as webcl
    from webclpy._checker import unraised_findings

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WEBCLPY_CHECK", "0" if request.config.getoption("webcl_no_check") else "1")
        context = webcl.createContext(webcl_device)
    with context:
        yield context
    if findings := list(unraised_findings()):
        pytest.fail("\n".join(findings), pytrace=False)


@pytest.fixture
def webcl_queue(webcl_context: webcl.WebCLContext) -> webcl.WebCLCommandQueue:
    """A new queue in that context."""
    return webcl_context.createCommandQueue()

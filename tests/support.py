"""Helpers that are not fixtures."""

import functools
from contextlib import contextmanager

import pytest

import webclpy as webcl


@contextmanager
def raises(name, match=None):
    with pytest.raises(webcl.WebCLException, match=match) as caught:
        yield caught
    assert caught.value.name == name
    assert caught.value.code == getattr(webcl, name)


@functools.cache
def driver():
    """The platform's name and version, in lower case."""
    platform = webcl.defaultQueue().device.getInfo(webcl.DEVICE_PLATFORM)
    keys = webcl.PLATFORM_NAME, webcl.PLATFORM_VERSION
    return " ".join(map(platform.getInfo, keys)).lower()


def skip_on(name, reason):
    """For a fault or a limit of one driver's own."""
    if name in driver():
        pytest.skip(f"{name}: {reason}")


def scaled(large, small):
    """An input size, which must be small on the simulator."""
    return small if "oclgrind" in driver() else large


class Index:
    """An integer that only the rules in Python can read, and the quick path in C cannot."""

    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value

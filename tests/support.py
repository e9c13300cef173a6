"""Helpers that are not fixtures."""

import ctypes
import functools
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import webclpy as webcl

INTERRUPTED = 0xC000013A if sys.platform == "win32" else 130  # a process's status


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


def needs(*things):
    """Skips a test on a system that lacks one of these, or a program of that name."""
    known = {
        "Linux": sys.platform == "linux",
        "Windows": sys.platform == "win32",
        "POSIX": os.name == "posix",
        "fork": hasattr(os, "fork"),
    }
    for thing in things:
        if not known.get(thing, shutil.which(thing)):
            pytest.skip(f"it needs {thing}")


def resident_bytes():
    if sys.platform != "win32":
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS; the third is the working set
    ctypes.windll.psapi.GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
    return counters[2]


def scaled(large, small):
    """An input size, which must be small on the simulator."""
    return small if "oclgrind" in driver() else large


class Index:
    """An integer that only the rules in Python can read, and the quick path in C cannot."""

    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value

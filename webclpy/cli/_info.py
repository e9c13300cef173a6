"""Every info key of a platform or a device, as text."""

import re
from contextlib import suppress
from typing import Any

import webclpy as webcl

_CONSTANTS = {name: getattr(webcl, name) for name in webcl.constants.__dict__ if name.isupper()}
_LEAST_KEY = 0x900  # the smaller constants are values
_VALUE_KEYS = r"DEVICE_(PARTITION_(EQUALLY|BY_.*)|TYPE_.*)"

# The keys whose answers are sets of bits, and the names of those.
_BIT_SETS = {
    r"DEVICE_TYPE": r"DEVICE_TYPE_(?!ALL)",
    r".*_FP_CONFIG": r"FP_",
    r"DEVICE_QUEUE_.*PROPERTIES": r"QUEUE_(?=.*_ENABLE)",
    r"DEVICE_EXECUTION_CAPABILITIES": r"EXEC_(?=.*KERNEL)",
    r"DEVICE_SVM_CAPABILITIES": r"DEVICE_SVM_(?!CAPABILITIES)",
    r"DEVICE_PARTITION_AFFINITY_DOMAIN": r"DEVICE_AFFINITY_DOMAIN_",
    r"DEVICE_ATOMIC_.*_CAPABILITIES": r"DEVICE_ATOMIC_(?=ORDER|SCOPE)",
}
# Likewise those with one of several values.
_CHOICES = {
    "DEVICE_GLOBAL_MEM_CACHE_TYPE": ["NONE", "READ_ONLY_CACHE", "READ_WRITE_CACHE"],
    "DEVICE_LOCAL_MEM_TYPE": ["NONE", "LOCAL", "GLOBAL"],
}


def every_key(subject: webcl.WebCLPlatform | webcl.WebCLDevice) -> dict[str, str]:
    """Those that its driver answers, by name."""
    prefixes = "PLATFORM_" if isinstance(subject, webcl.WebCLPlatform) else ("DEVICE_", "DRIVER_")
    found = {}
    for name, key in sorted(_CONSTANTS.items(), key=lambda pair: pair[1]):
        if name.startswith(prefixes) and key >= _LEAST_KEY and not re.fullmatch(_VALUE_KEYS, name):
            with suppress(webcl.WebCLException):
                found[name] = _named(name, subject.getInfo(key))
    return found


def _named(name: str, answer: Any) -> str:
    if name in _CHOICES and answer < len(_CHOICES[name]):
        return _CHOICES[name][int(answer)]
    for keys, prefix in _BIT_SETS.items():
        if answer and re.fullmatch(keys, name):
            bits = [n for n, bit in _CONSTANTS.items() if re.match(prefix, n) and answer & bit]
            return " | ".join(re.sub(prefix, "", bit) for bit in bits) or hex(answer)
    return _shown(answer)


def _shown(answer: Any) -> str:
    if isinstance(answer, list):
        return ", ".join(map(_shown, answer))
    if isinstance(answer, tuple):  # a version, or a name and its version
        return (" " if isinstance(answer[0], str) else ".").join(map(_shown, answer))
    return answer.hex() if isinstance(answer, bytes) else " ".join(str(answer).split())

"""What both directions share: kernels/base64.cl, and the size of its blocks."""

from .._device import Device, Kernels, define

_ALPHABETS = [define(SYMBOL_62=ord(a), SYMBOL_63=ord(b)) for a, b in ("+/", "-_")]


def kernels_for(device: Device, urlsafe: bool) -> Kernels:
    return device.kernels("registers.cl", "base64.cl", macros=_ALPHABETS[bool(urlsafe)])


def block_size_for(device: Device, length: int) -> int:
    """A multiple of both 48 and 64."""
    return 192 * (min(length // (192 * 2 * device.cores), 2048) + 1 if device.on_cpu else 1)

"""`webclpy devices`."""

import argparse
from contextlib import suppress

import webclpy as webcl

from ..device import shortcoming
from ..platform import default_device, devices_of
from ._info import every_key

_KINDS = {webcl.DEVICE_TYPE_GPU: "GPU", webcl.DEVICE_TYPE_CPU: "CPU"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.add_argument("-v", "--verbose", action="store_true", help="print every info key")


def run(options: argparse.Namespace) -> int:
    default = None
    with suppress(webcl.WebCLException):
        default = default_device()
    for platform in webcl.getPlatforms():
        version = " ".join(platform.getInfo(webcl.PLATFORM_VERSION).split())
        print(f"{platform.getInfo(webcl.PLATFORM_NAME)} ({version})")
        if options.verbose:
            _print_keys(platform, "  ")
        for device in devices_of(platform):
            remark = f" [passed over: {reason}]" if (reason := shortcoming(device)) else ""
            print(f"  {describe(device)}{' [default]' if device is default else remark}")
            if options.verbose:
                _print_keys(device, "    ")
        if not devices_of(platform):
            print("  no devices")
    webcl.defaultQueue()  # if there is none, this says why and what to do
    return 0


def describe(device: webcl.WebCLDevice) -> str:
    info = device.getInfo
    return (
        f"{info(webcl.DEVICE_NAME).strip()}: {_KINDS.get(info(webcl.DEVICE_TYPE), 'other')}, "
        f"{info(webcl.DEVICE_MAX_COMPUTE_UNITS)} compute units, "
        f"{info(webcl.DEVICE_GLOBAL_MEM_SIZE) / 2**30:.1f} GiB"
    )


def _print_keys(subject: webcl.WebCLPlatform | webcl.WebCLDevice, indent: str) -> None:
    for name, text in every_key(subject).items():
        print(f"{indent}{name:<48} {text}".rstrip())

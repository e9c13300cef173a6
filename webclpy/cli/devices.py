"""`webclpy devices`."""

import argparse

import webclpy as webcl

from ..platform import devices_of

_KINDS = {webcl.DEVICE_TYPE_GPU: "GPU", webcl.DEVICE_TYPE_CPU: "CPU"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    listing = {platform: devices_of(platform) for platform in webcl.getPlatforms()}
    default = webcl.defaultQueue().device  # if there is none, this says why and what to do
    for platform, devices in listing.items():
        version = " ".join(platform.getInfo(webcl.PLATFORM_VERSION).split())
        print(f"{platform.getInfo(webcl.PLATFORM_NAME)} ({version})")
        for device in devices:
            print(f"  {describe(device)}{' [default]' * (device is default)}")
        if not devices:
            print("  no devices")
    return 0


def describe(device: webcl.WebCLDevice) -> str:
    info = device.getInfo
    return (
        f"{info(webcl.DEVICE_NAME).strip()}: {_KINDS.get(info(webcl.DEVICE_TYPE), 'other')}, "
        f"{info(webcl.DEVICE_MAX_COMPUTE_UNITS)} compute units, "
        f"{info(webcl.DEVICE_GLOBAL_MEM_SIZE) / 2**30:.1f} GiB"
    )

"""The child process of `webclpy selftest`. It answers in JSON, an object a line."""

import faulthandler
import json
import os
import sys
from collections.abc import Iterator

import webclpy as webcl

from ...device import shortcoming
from ...platform import all_devices, devices_matching
from .._capabilities import missing
from .checks import CHECKS, WORKAROUNDS, Check

_DEVICE_KEYS = {
    "name": webcl.DEVICE_NAME,
    "vendor": webcl.DEVICE_VENDOR,
    "device_version": webcl.DEVICE_VERSION,
    "driver_version": webcl.DRIVER_VERSION,
}
_PLATFORM_KEYS = {"platform": webcl.PLATFORM_NAME, "platform_version": webcl.PLATFORM_VERSION}


def listing(*names: str) -> Iterator[object]:
    try:
        for device in devices_matching(list(names)):
            platform = device.getInfo(webcl.DEVICE_PLATFORM)
            yield {
                "index": all_devices().index(device),
                **{name: device.getInfo(key).strip() for name, key in _DEVICE_KEYS.items()},
                **{name: platform.getInfo(key).strip() for name, key in _PLATFORM_KEYS.items()},
                "shortcoming": shortcoming(device),
                "quirks": device.quirks._asdict(),
            }
    except webcl.WebCLException as error:
        yield {"error": error.message}


def results(device_index: str, *jobs: str) -> Iterator[object]:
    """A job is a check's name, or a workaround's, which a minus before it withholds."""
    device, usual = all_devices()[int(device_index)], os.environ.get("WEBCLPY_WORKAROUNDS", "")
    for job in jobs:
        os.environ["WEBCLPY_WORKAROUNDS"] = usual if job in CHECKS else f"{usual},{job}"
        yield (result := _result(device, CHECKS.get(job) or WORKAROUNDS[job.removeprefix("-")]))
        if result["status"] == "fail":
            os._exit(0)  # the driver may have damaged this process


def _result(device: webcl.WebCLDevice, check: Check) -> dict[str, str]:
    try:
        if lacks := missing(device, check.needs):
            return {"status": "skip", "detail": f"the device lacks {', '.join(lacks)}"}
        with webcl.createContext(device) as context:
            check.function(context.createCommandQueue())
    except Exception as error:
        return {"status": "fail", "detail": str(error) or repr(error)}
    return {"status": "pass"}


def main() -> None:
    seconds, action, *arguments = sys.argv[1:]
    with open(os.dup(1), "w", encoding="ascii") as answers:
        os.dup2(2, 1)  # drivers print things
        # This ends a hang even if the parent has been killed.
        faulthandler.dump_traceback_later(2 * float(seconds), exit=True)
        for answer in (listing if action == "list" else results)(*arguments):
            print(json.dumps(answer), file=answers, flush=True)
            faulthandler.dump_traceback_later(2 * float(seconds), exit=True)


if __name__ == "__main__":
    main()

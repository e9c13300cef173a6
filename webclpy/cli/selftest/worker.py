"""The child process of `webclpy selftest`. It answers in JSON, an object a line."""

import json
import os
import sys
from collections.abc import Iterator

import webclpy as webcl

from ...platform import all_devices, devices_matching
from .._capabilities import missing
from .checks import CHECKS


def listing(names: list[str]) -> Iterator[object]:
    try:
        for device in devices_matching(names):
            platform = device.getInfo(webcl.DEVICE_PLATFORM).getInfo(webcl.PLATFORM_NAME)
            yield {
                "index": all_devices().index(device),
                "name": device.getInfo(webcl.DEVICE_NAME).strip(),
                "platform": platform,
            }
    except webcl.WebCLException as error:
        yield {"error": error.message}


def results(device_index: int, first_check: int) -> Iterator[object]:
    device = all_devices()[device_index]
    for function, needs in list(CHECKS.values())[first_check:]:
        if lacks := missing(device, needs):
            yield {"status": "skip", "detail": f"the device lacks {', '.join(lacks)}"}
            continue
        try:
            with webcl.createContext(device) as context:
                function(context.createCommandQueue())
        except Exception as error:
            yield {"status": "fail", "detail": str(error) or repr(error)}
        else:
            yield {"status": "pass"}


def main() -> None:
    action, *arguments = sys.argv[1:]
    with open(os.dup(1), "w", encoding="ascii") as answers:
        os.dup2(2, 1)  # drivers print things
        for answer in listing(arguments) if action == "list" else results(*map(int, arguments)):
            print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()

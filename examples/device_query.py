"""Prints everything that each platform and device says of itself."""

import webclpy as webcl

KEYS = {name: key for name, key in vars(webcl).items() if name.startswith(("DEVICE_", "DRIVER_"))}

described = 0
for platform in webcl.getPlatforms():
    print(platform.getInfo(webcl.PLATFORM_NAME), platform.getInfo(webcl.PLATFORM_VERSION))
    try:
        devices = platform.getDevices(webcl.DEVICE_TYPE_ALL)
    except webcl.WebCLException as error:
        print(" ", error.name)
        continue
    for device in devices:
        print(" ", device.getInfo(webcl.DEVICE_NAME))
        for name, key in KEYS.items():
            try:
                print(f"    {name}: {device.getInfo(key)}")
            except webcl.WebCLException:
                continue  # the name is no info key, or is another vendor's
        formats = webcl.createContext(device).getSupportedImageFormats()
        print(f"    {len(formats)} image formats")
        described += 1

assert described

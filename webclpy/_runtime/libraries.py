"""Where each system keeps its OpenCL loader and the `cpu` extra, and what to do without them."""

import os
import sys

FRAMEWORK = ""  # a library that has one platform of its own, and is no loader

if sys.platform == "win32":
    LOADERS = ["OpenCL.dll"]
    EXTRA_LOADER, EXTRA_DRIVER = "OpenCL.dll", "intelocl64.dll"
    EXTRA_LOADER_NEEDS = []
    DRIVER_REMEDY = (
        "Install the graphics driver from your GPU's vendor, or one for the CPU: "
        "`pip install intel-opencl-rt` (webclpy's `cpu` extra)."
    )
else:
    EXTRA_LOADER, EXTRA_DRIVER = "libOpenCL.so.1", "libintelocl.so"
    # That loader has no search path of its own for these.
    EXTRA_LOADER_NEEDS = ["libintlc.so.5", "libsvml.so", "libimf.so", "libirng.so"]
    if sys.platform == "darwin":
        FRAMEWORK = "/System/Library/Frameworks/OpenCL.framework/OpenCL"
        # conda's, and Homebrew's two.
        _PREFIXES = [sys.prefix, sys.base_prefix]
        _PREFIXES += [
            f"{home}/opt/{formula}"
            for home in ("/opt/homebrew", "/usr/local")
            for formula in ("opencl-icd-loader", "ocl-icd")
        ]
        LOADERS = [f"{prefix}/lib/libOpenCL.1.dylib" for prefix in _PREFIXES]
        DRIVER_REMEDY = "Install a driver for the CPU: `conda install -c conda-forge pocl`."
    else:
        LOADERS = ["libOpenCL.so.1", "libOpenCL.so"]
        DRIVER_REMEDY = (
            "Install your GPU vendor's OpenCL driver, or one for the CPU: "
            "`apt install pocl-opencl-icd` or, on x86-64 without root, "
            "`pip install intel-opencl-rt intel-cmplr-lib-rt` (webclpy's `cpu` extra)."
        )


def extra_folder() -> str | None:
    """Where pip put Intel's runtime, as seen from a `site-packages`."""
    ways = ["../../Library/bin", "../Library/bin"] if sys.platform == "win32" else ["../.."]
    for packages in sys.path:
        for way in ways if packages.endswith(("site-packages", "dist-packages")) else ():
            folder = os.path.normpath(os.path.join(packages, way))
            if os.path.exists(os.path.join(folder, EXTRA_DRIVER)):
                return folder
    return None

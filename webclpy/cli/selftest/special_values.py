"""Infinity, NaN, -0.0, the largest number and a denormal must come back unchanged."""

from typing import Any

import numpy as np

import webclpy as webcl

from ..._arguments.types import NUMERIC
from ...samples._device import Array
from .._capabilities import missing
from .basics import Queue, expect, kernel_of, pixels_of

_ORDER = "+Infinity, -Infinity, NaN, -0.0, the largest value and a denormal"

# Halves are computed as floats, which every device has, and stored with vstore_half.
_LITERALS = {
    "half": ("float", "65504.0f", "0x1p-24f"),
    "float": ("float", "FLT_MAX", "0x1p-149f"),
    "double": ("double", "DBL_MAX", "0x1p-1074"),
}


def _expected(name: str) -> Array:
    limits = np.finfo(NUMERIC[name].lane)
    return np.array(
        [np.inf, -np.inf, np.nan, -0.0, limits.max, limits.smallest_subnormal], limits.dtype
    )


def _flushed(queue: Queue, found: Array, expected: Array) -> Array:
    """A device need not keep the denormals of floats and halves."""
    if found[-1] == 0 and expected.itemsize < 8 and missing(queue.device, ["denormals"]):
        expected[-1] = 0
    return expected


def _kernel(queue: Queue, name: str, parameter: str, statement: str) -> webcl.WebCLKernel:
    """Work-item `i` runs `statement` with `v`, the i-th special value."""
    kind, largest, denormal = _LITERALS[name]
    source = f"""kernel void check({parameter}) {{
        int i = get_global_id(0);
        {kind} values[] = {{INFINITY, -INFINITY, NAN, -0.0f, {largest}, {denormal}}}, v = values[i];
        {statement}
    }}"""
    return kernel_of(queue, source)


def _image(
    queue: Queue, kernel: webcl.WebCLKernel, channel_type: int, dtype: Any, rows: int = 1
) -> Array:
    descriptor = {"width": 6, "height": rows, "channelType": channel_type}
    image = queue.context.createImage(webcl.MEM_WRITE_ONLY, descriptor)
    queue.run(kernel, 6, image)
    return pixels_of(queue, image, dtype)


def in_buffer(name: str, queue: Queue) -> None:
    store = "vstore_half(v, i, out);" if name == "half" else "out[i] = v;"
    queue.run(
        _kernel(queue, name, f"global {name} *out", store), 6, out := np.ones_like(_expected(name))
    )
    expect(out, _flushed(queue, out, _expected(name)), _ORDER)


def in_image(name: str, queue: Queue) -> None:
    kernel = _kernel(
        queue,
        name,
        "write_only image2d_t out",
        "write_imagef(out, (int2)(i, 0), (float4)((float)v));",
    )
    dtype = np.float16 if name == "half" else np.float32
    found = _image(queue, kernel, webcl.HALF_FLOAT if name == "half" else webcl.FLOAT, dtype)[
        0, :, 0
    ]
    with np.errstate(over="ignore", under="ignore"):
        expected = _expected(name).astype(dtype)  # a double's extremes are no floats
    if found[-1] == 0:  # OpenCL lets an image flush denormals
        expected[-1] = 0
    expect(found, expected, _ORDER)


def as_bits(name: str, queue: Queue) -> None:
    """As libraries do where they have no float images: each byte in a normalized channel."""
    bits = {
        "half": "ushort h; vstore_half(v, 0, (private half *)&h); ulong bits = h;",
        "float": "ulong bits = as_uint(v);",
        "double": "ulong bits = as_ulong(v);",
    }[name]
    write = """float8 bytes = convert_float8(as_uchar8(bits)) / 255.0f;
        write_imagef(out, (int2)(i, 0), bytes.lo); write_imagef(out, (int2)(i, 1), bytes.hi);"""
    pixels = _image(
        queue,
        _kernel(queue, name, "write_only image2d_t out", bits + write),
        webcl.UNORM_INT8,
        np.uint8,
        2,
    )
    expected = _expected(name)
    found = np.hstack(list(pixels)).view(expected.dtype)[:, 0]
    expect(found, _flushed(queue, found, expected), _ORDER)


def saturation(queue: Queue) -> None:
    kernel = _kernel(
        queue, "float", "write_only image2d_t out", "write_imagef(out, (int2)(i, 0), (float4)(v));"
    )
    found = _image(queue, kernel, webcl.UNORM_INT8, np.uint8)[0, :, 0]
    # OpenCL prefers a conversion that turns NaN into 0, but does not demand it.
    expect(found, [255, 0, 255 * (found[2] == 255), 0, 255, 0], _ORDER)

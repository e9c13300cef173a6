"""The filters, from a host array to a new one."""

import itertools

import numpy as np
from harness import Row, copying, first_call_row, optional

import webclpy as webcl
from webclpy.samples import filters

cv2, numba = optional("cv2"), optional("numba")
is_gpu = webcl.defaultQueue().device.getInfo(webcl.DEVICE_TYPE) == webcl.DEVICE_TYPE_GPU
cupy, ndimage = map(optional, ["cupy", "cupyx.scipy.ndimage"]) if is_gpu else (None, None)

SIZES = {
    "VGA": (480, 640),
    "1080p": (1080, 1920),
    "odd": (1357, 2011),
    "4K": (2160, 3840),
    "8K": (4320, 7680),
}
KX, KY = (
    np.array([[3, 0, -3], [10, 1, -10], [3, 0, -4]]),
    np.array([[1, 2, 5], [0, -7, 0], [-1, -2, 3]]),
)


def picture(shape, dtype):
    return (
        np.random.default_rng(0).random(shape, np.float32) * (60 if dtype == "uint8" else 9000)
    ).astype(dtype)


def opencv_step(a, threshold):
    if a.dtype == np.uint8:  # its fastest way: saturating 16-bit squares
        sx, sy = cv2.spatialGradient(a)
    else:
        sx, sy = cv2.Sobel(a, cv2.CV_32F, 1, 0), cv2.Sobel(a, cv2.CV_32F, 0, 1)
    cv2.add(cv2.multiply(sx, sx, sx), cv2.multiply(sy, sy, sy), sx)
    out = cv2.compare(sx, threshold**2, cv2.CMP_LE)
    out[0] = out[-1] = out[:, 0] = out[:, -1] = 255
    return out


def numpy_signal_step(a, kx, ky, threshold):
    wide, out = a.astype(np.int64), np.full(len(a), 255, np.uint8)
    sx, sy = (np.correlate(wide, [np.fliplr(k).trace(2 - at) for at in range(5)]) for k in (kx, ky))
    out[2:-2][sx * sx + sy * sy > threshold**2] = 0
    return out


def numba_steps():
    @numba.njit(parallel=True)
    def on_image(a, out):
        out[0] = out[-1] = 255
        for row in numba.prange(1, len(a) - 1):
            up, mid, down, line = a[row - 1], a[row], a[row + 1], out[row]
            line[0] = line[-1] = 255
            for c in range(len(line) - 2):
                rising, falling = (
                    np.int32(down[c + 2]) - np.int32(up[c]),
                    np.int32(up[c + 2]) - np.int32(down[c]),
                )
                sx = np.int32(rising + falling + 2 * (np.int32(mid[c + 2]) - np.int32(mid[c])))
                sy = np.int32(rising - falling + 2 * (np.int32(down[c + 1]) - np.int32(up[c + 1])))
                line[c + 1] = 0 if np.int32(sx * sx + sy * sy) > 10_000 else 255
        return out

    @numba.njit(parallel=True)
    def on_signal(a, kx, ky, threshold, out):
        out[:2] = out[-2:] = 255
        wx, wy = np.zeros(5, np.int32), np.zeros(5, np.int32)
        for i, j in np.ndindex(3, 3):
            wx[i + j] += kx[i, j]
            wy[i + j] += ky[i, j]
        x0, x1, x2, x3, x4 = wx
        y0, y1, y2, y3, y4 = wy
        for block in numba.prange((len(a) + 65535) // 65536):
            part, line = a[block * 65536 :][:65540], out[block * 65536 + 2 :]
            for n in range(len(part) - 4):
                p, q, r, s, t = part[n], part[n + 1], part[n + 2], part[n + 3], part[n + 4]
                sx = np.int32(p * x0 + q * x1 + r * x2 + s * x3 + t * x4)
                sy = np.int32(p * y0 + q * y1 + r * y2 + s * y3 + t * y4)
                line[n] = 0 if sx * sx + sy * sy > threshold * threshold else 255
        return out

    return on_image, on_signal


def nearly_equal(ours, theirs):
    """OpenCV's own 8-bit Gaussian is up to 2 from the exact result."""
    return np.abs(ours.astype(float) - theirs).max() <= (0.1 if ours.dtype.kind == "f" else 3)


def mostly_equal(ours, theirs):
    """OpenCV's float32 squares round."""
    return (ours != theirs).mean() < 1e-4


def step_rows():
    on_image, on_signal = numba_steps() if numba else (None, None)
    for label, target in {"VGA": None, "1080p": 3, "odd": None, "8K": 7}.items():
        a = picture(SIZES[label], "uint8")
        name, ours, limit = (
            f"step, uint8, {label}",
            lambda: filters.step(a),
            copying(a.size, a.size),
        )
        if cv2:
            yield Row(name, ours, {"OpenCV": lambda: opencv_step(a, 100)}, target, limit=limit)
        if numba and target:
            yield Row(name, ours, {"Numba": lambda: on_image(a, np.empty_like(a))}, 1, limit=limit)
    for dtype in ["uint16", "int16", "float32"] if cv2 else []:
        a = picture(SIZES["1080p"], dtype)
        peers = {"OpenCV": lambda: opencv_step(a, 9000)}
        yield Row(
            f"step, {dtype}, 1080p", lambda: filters.step(a, threshold=9000), peers, 1, mostly_equal
        )

    a = picture(32_000_000, "int16")
    name, ours = (
        "step, int16 signal of 32 M, other weights",
        lambda: filters.step(a, KX, KY, 30_000),
    )
    if numba:
        yield Row(
            name, ours, {"Numba": lambda: on_signal(a, KX, KY, 30_000, np.empty(len(a), "u1"))}, 1
        )
    yield Row(name, ours, {"NumPy": lambda: numpy_signal_step(a, KX, KY, 30_000)}, 10)


def linear_row(kind, amount, dtype, channels, label, target=1):
    image = picture(SIZES[label] + ((channels,) if channels > 1 else ()), dtype)
    weights = np.random.default_rng(1).random((amount, amount), np.float32) * 2 / amount**2
    ours, theirs, what = {
        "box": (lambda: filters.box(image, amount), lambda: cv2.blur(image, (2 * amount + 1,) * 2), f"radius {amount}"),
        "gaussian": (lambda: filters.gaussian(image, amount), lambda: cv2.GaussianBlur(image, (0, 0), amount), f"sigma {amount}"),
        "convolve": (lambda: filters.convolve(image, weights), lambda: cv2.filter2D(image, -1, weights), f"{amount}x{amount}"),
    }[kind]  # fmt: skip
    name = f"{kind} {what}, {dtype} x{channels}, {label}"
    return Row(
        name,
        ours,
        {"OpenCV": theirs},
        target,
        nearly_equal,
        limit=copying(image.nbytes, image.nbytes),
    )


def cupy_rows():
    """CuPy's 8-bit filters truncate after each axis, so the comparison is in float32."""
    image, weights = picture((*SIZES["4K"], 3), "float32"), np.full((5, 5), 0.04, np.float32)
    for name, ours, theirs in [
        ("box radius 4", lambda: filters.box(image, 4), lambda a: ndimage.uniform_filter(a, (9, 9, 1), mode="mirror")),
        ("gaussian sigma 2", lambda: filters.gaussian(image, 2), lambda a: ndimage.gaussian_filter(a, (2, 2, 0), mode="mirror")),
        ("convolve 5x5", lambda: filters.convolve(image, weights), lambda a: ndimage.correlate(a, cupy.asarray(weights[..., None]), mode="mirror")),
    ]:  # fmt: skip
        yield Row(
            f"{name}, float32 x3, 4K",
            ours,
            {"CuPy": lambda: theirs(cupy.asarray(image)).get()},
            None,
            nearly_equal,
        )


def rows(folder):
    yield from cupy_rows() if cupy else ()
    yield from step_rows()
    if not cv2:
        return
    usual = {"box": 4, "gaussian": 2, "convolve": 5}
    for (kind, amount), target in zip(usual.items(), [3, 2, 2], strict=True):
        yield linear_row(kind, amount, "uint8", 3, "4K", target)
    for kind, amount in usual.items():
        for dtype, channels in ("uint8", 1), ("uint16", 4), ("int16", 1), ("float32", 3):
            yield linear_row(kind, amount, dtype, channels, "1080p")
        yield linear_row(kind, amount, "uint8", 4, "odd")
        yield linear_row(kind, amount, "uint8", 1, "VGA", None)
    awkward = np.frombuffer(
        b"?" + picture(SIZES["odd"], "uint8").tobytes(), "u1", offset=1
    ).reshape(SIZES["odd"])
    peers = {"OpenCV": lambda: cv2.GaussianBlur(awkward, (0, 0), 2)}
    yield Row(
        "gaussian sigma 2, uint8 x1, odd, unaligned and read-only",
        lambda: filters.gaussian(awkward, 2),
        peers,
        1,
        nearly_equal,
    )
    script = "import numpy; a = numpy.ones((2160, 3840, 3), 'u1'); from {}; print({}.max())".format
    peers = {"OpenCV": script("cv2 import GaussianBlur", "GaussianBlur(a, (0, 0), 2)")}
    yield first_call_row(
        "gaussian sigma 2, uint8 x3, 4K",
        script("webclpy.samples.filters import gaussian", "gaussian(a, 2)"),
        peers,
    )
    others = [
        ("box", 1),
        ("box", 30),
        ("box", 300),
        ("gaussian", 1),
        ("gaussian", 15),
        ("convolve", 3),
        ("convolve", 15),
    ]
    for (kind, amount), dtype in itertools.product(others, ["uint8", "float32"]):
        yield linear_row(kind, amount, dtype, 1, "1080p")

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import scaled

from webclpy.samples import filters

DTYPES = ["uint8", "uint16", "int16", "float32"]
SHAPES = scaled(
    [(37, 131), (9, 70, 3), (5, 17, 4), (1, 1), (1, 90), (70, 1), (3, 2, 1)], [(4, 23, 3), (2, 3)]
)


def picture(shape, dtype, seed=0):
    """Noise, with a good share of the type's extremes."""
    rng = np.random.default_rng(seed)
    if dtype == "float32":
        return rng.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return (
        rng.integers(limits.min - limits.max // 4, limits.max * 1.25, shape)
        .clip(limits.min, limits.max)
        .astype(dtype)
    )


def step_oracle(a, kx=filters.SOBEL_X, ky=filters.SOBEL_Y, threshold=100):
    out, edge = np.full(a.shape, 255, "u1"), 2 if a.ndim == 1 else 1
    if min(a.shape) <= 2 * edge:
        return out
    values = a.astype("f8" if a.dtype.kind == "f" else object)

    def tap(i, j):
        return (
            values[i + j :][: len(a) - 4]
            if a.ndim == 1
            else values[i:, j:][: len(a) - 2, : a.shape[1] - 2]
        )

    with np.errstate(invalid="ignore"):
        sx, sy = (
            sum(tap(i, j) * int(k[i][j]) for i in range(3) for j in range(3)) for k in (kx, ky)
        )
        out[(slice(edge, -edge),) * a.ndim] = np.where(
            sx * sx + sy * sy > threshold * threshold, 0, 255
        )
    return out


def correlate(image, weights):
    rows, columns = np.shape(weights)
    margins = [(rows // 2,) * 2, (columns // 2,) * 2] + [(0, 0)] * (image.ndim - 2)
    padded = np.pad(image.astype("f8"), margins, "reflect")
    with np.errstate(invalid="ignore"):
        return sum(
            padded[i:, j:][: len(image), : image.shape[1]] * w
            for (i, j), w in np.ndenumerate(weights)
        )


def blur(image, weights):
    weights = weights / weights.sum()
    return correlate(correlate(image, weights[:, None]), weights[None])


def box_oracle(image, radius):
    return blur(image, np.ones(2 * radius + 1))


def gaussian_oracle(image, sigma):
    width = round((6 if image.dtype == "u1" else 8) * sigma + 1) | 1
    return blur(image, np.exp(-((np.arange(width) - width // 2) ** 2) / (2 * sigma**2)))


def assert_close(found, image, exact):
    assert (found.dtype, found.shape) == (image.dtype, image.shape)
    if image.dtype.kind == "f":
        tolerance = 1e-5 * np.abs(exact[np.isfinite(exact)]).max(initial=0)
        np.testing.assert_allclose(found, exact, rtol=0, atol=tolerance)
    else:
        limits = np.iinfo(image.dtype)
        assert np.abs(found - exact.clip(limits.min, limits.max)).max() < 1


@pytest.mark.parametrize("dtype", DTYPES)
def test_step(dtype, every_shape):
    threshold = 100 if dtype == "uint8" else 300 if dtype == "float32" else 40_000
    for shape in [
        *scaled([(61, 259), (20_001,)], [(5, 41), (99,)]),
        (0, 0),
        (0,),
        (1, 1),
        (4,),
        (5,),
        (3, 3),
        (2, 99),
        (99, 3),
    ]:
        a = picture(shape, dtype) // (3 if dtype == "uint8" else 1)
        assert np.array_equal(
            filters.step(a, threshold=threshold), step_oracle(a, threshold=threshold)
        )


@settings(max_examples=scaled(120, 12))
@given(
    st.sampled_from(DTYPES[:3]),
    st.sampled_from([1, 12, 3000, 32768]),
    st.booleans(),
    st.integers(0, 999),
)
def test_step_is_exact_right_at_the_threshold(dtype, size, is_image, seed):
    kx, ky = np.random.default_rng(seed).integers(-size, size, (2, 3, 3))
    if seed % 3 == 0:
        kx[:] = ky[:] = -size
    a = picture((5, 40) if is_image else 100, dtype, seed)
    window = a[:3, :3] if is_image else a[np.add.outer(range(3), range(3))]
    sx, sy = (int((window.astype("i8") * k).sum()) for k in (kx, ky))
    for threshold in 0, int(np.hypot(sx, sy)), int(np.hypot(sx, sy)) + 1, 0.5, 10**30:
        assert np.array_equal(filters.step(a, kx, ky, threshold), step_oracle(a, kx, ky, threshold))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_linear_filters(dtype, shape, every_shape):
    image = picture(shape, dtype)
    for radius in scaled([0, 1, 4, 7, 8, 23, 100, 600], [1, 6]):
        assert_close(filters.box(image, radius), image, box_oracle(image, radius))
    for sigma in scaled([0.01, 0.3, 0.75, 2, 8, 8.5, 60], [0.75]):
        assert_close(filters.gaussian(image, sigma), image, gaussian_oracle(image, sigma))
    rng = np.random.default_rng(1)
    for weights in [[1]], rng.random((3, 5)) / 7, rng.normal(0, 30, scaled((8, 6), (2, 2))):
        assert_close(filters.convolve(image, weights), image, correlate(image, weights))


@pytest.mark.parametrize("level", [0, 1, 127, 255])
def test_a_flat_image_stays_flat(level):
    image = np.full(scaled((60, 70), (3, 70)), level, "u1")
    for result in filters.gaussian(image, 1), filters.gaussian(image, 8), filters.box(image, 7):
        assert (result == level).all()


def test_special_values_stay_in_their_windows(every_shape):
    image = picture(scaled((40, 100), (9, 70)), "float32")
    image[1, 5], image[5, 30], image[6, 31], image[7, 60] = np.nan, np.inf, -np.inf, np.inf
    assert_close(filters.box(image, 1), image, box_oracle(image, 1))
    assert_close(filters.box(image, 6), image, box_oracle(image, 6))
    assert_close(filters.gaussian(image, 0.07), image, gaussian_oracle(image, 0.07))
    assert_close(filters.convolve(image, np.eye(3)), image, correlate(image, np.eye(3)))
    for a in image, image.ravel():
        assert np.array_equal(filters.step(a), step_oracle(a))


def test_huge_values_neither_overflow_nor_linger():
    image = np.ones((30, 70), "f4")
    image[2:5, 2:5] = 3e38
    for result in filters.box(image, 1), filters.gaussian(image, 0.5):
        assert np.isfinite(result).all()
        np.testing.assert_allclose(result[10:], 1, rtol=1e-5)


def test_views_and_byte_orders():
    image = picture(scaled((70, 90), (8, 9)), "uint16")
    for view in image.T, image[::2, ::-1], image[1:, 1:], image.astype(">u2"):
        plain = np.array(view, "=u2", order="C")
        assert np.array_equal(filters.step(view), step_oracle(plain))
        assert np.array_equal(filters.box(view, 2), filters.box(plain, 2))


@pytest.mark.parametrize("shape", scaled([(200, 50), (12, 3000)], [(120, 12)]))
def test_tiles_past_the_largest_allocation(shape, pretend):
    image = picture(shape, "int16")
    pretend(piece_bytes=scaled(8000, 2400))
    assert_close(filters.box(image, 2), image, box_oracle(image, 2))
    assert_close(filters.gaussian(image, 0.6), image, gaussian_oracle(image, 0.6))
    assert_close(filters.convolve(image, [[0.5, 0.2]]), image, correlate(image, [[0.5, 0.2]]))
    for a in image, image.ravel():
        assert np.array_equal(filters.step(a, threshold=10**5), step_oracle(a, threshold=10**5))


def test_empty_images():
    for shape in (0, 0), (0, 5, 3), (5, 0):
        image = np.empty(shape, "u1")
        for result in (
            filters.box(image, 9),
            filters.gaussian(image, 1),
            filters.convolve(image, [[1]]),
        ):
            assert result.shape == shape


IMAGE = np.zeros((4, 4), "u1")


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: filters.box(IMAGE.astype("f8"), 1), "float64"),
        (lambda: filters.box(IMAGE[0], 1), "shape"),
        (lambda: filters.box(np.zeros((4, 4, 2), "u1"), 1), "shape"),
        (lambda: filters.box(IMAGE, -1), "radius"),
        (lambda: filters.box(IMAGE, 1.5), "radius"),
        (lambda: filters.box(IMAGE, 10**9), "radius"),
        (lambda: filters.gaussian(IMAGE, 0), "sigma"),
        (lambda: filters.gaussian(IMAGE, np.nan), "sigma"),
        (lambda: filters.convolve(IMAGE, [1, 2]), "weights"),
        (lambda: filters.convolve(IMAGE, [[1], [1, 2]]), "weights"),
        (lambda: filters.convolve(IMAGE, [[np.inf]]), "weights"),
        (lambda: filters.step(np.zeros((4, 4, 3), "u1")), "shape"),
        (lambda: filters.step(IMAGE, kx=np.full((3, 3), 0.5)), "kx"),
        (lambda: filters.step(IMAGE, ky=np.full((3, 3), 32768)), "ky"),
        (lambda: filters.step(IMAGE, threshold="high"), "threshold"),
    ],
)
def test_nonsense_is_named(call, named):
    with pytest.raises((TypeError, ValueError), match=named):
        call()


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_device_without_doubles(dtype, pretend):
    pretend(has_doubles=False)
    image = (picture((9, 70), "uint16") % 3 + 60_000).astype(dtype)
    weights = np.array([[1000.1, -2000.3, 1000.2]])
    assert_close(filters.convolve(image, weights), image, correlate(image, weights))
    assert_close(filters.box(image, 9), image, box_oracle(image, 9))

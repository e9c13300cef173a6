import array
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from webclpy import utils


def test_given_sprintf_cases(shared_data):
    for format, arguments, expected in json.loads(
        (shared_data / "cases/sprintf.json").read_bytes()
    ):
        assert utils.sprintf(format, *arguments) == expected, (format, arguments)


@pytest.mark.parametrize(
    ("format", "arguments", "expected"),
    [
        ("%.2e %.1f %.0f", (0.125, 0.25, 2.5), "1.25e-1 0.3 3"),
        ("%e %g %.3g %f", (0, 0.0, 0, -0.0), "0.000000e+0 0 0.00 0.000000"),
        ("%s %s %s %s", (True, None, -np.inf, [1, 2.0]), "true null -Infinity 1,2"),
        ("%s %s %s", (1e21, 1e-7, 1e20), "1e+21 1e-7 100000000000000000000"),
        ("%d %x %u", (2**33, 2**33, -1), "8589934592 200000000 4294967295"),
        (
            "%d %s %x %s",
            (np.uint64(2**64 - 1), np.float32(2), np.int8(-1), np.True_),
            "18446744073709551615 2 ffffffff true",
        ),
        ("%2$s %1$'*4s %%", ("a", "b"), "b ***a %"),
    ],
)
def test_sprintf(format, arguments, expected):
    assert utils.sprintf(format, *arguments) == expected


@given(st.integers(-(10**20), 10**20), st.sampled_from(["%d", "%+8d", "%-9d|", "%012d", "% d"]))
def test_integers_print_as_in_python(value, format):
    assert utils.sprintf(format, value) == format % value


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_reals_survive_printing(value):
    assert float(utils.sprintf("%s", value)) == float(utils.sprintf("%.16e", value)) == value


def test_a_missing_argument_raises():
    for format in "%d %d", "%2$d", "%0$d":
        with pytest.raises(TypeError, match="needs an argument"):
            utils.sprintf(format, 1)


def test_arithmetic():
    assert (
        utils.DivUp(7, 2),
        utils.DivUp(np.uint8(255), np.uint8(2)),
        utils.DivUp(2**60 + 1, 2),
    ) == (4, 128, 2**59 + 1)
    assert (
        utils.roundUp(4, 7),
        utils.roundUp([4], 8),
        utils.roundUp(np.uint8(16), np.uint8(250)),
    ) == (8, 8, 256)
    assert (utils.roundUp((4, 8), (7, 9)), utils.roundUp(4, [1, 5])) == ([8, 16], [4, 8])
    assert (utils.clamp(5, 0, 3), utils.clamp(-1, 0, 3), utils.min(1, 2), utils.max(1, 2)) == (
        3,
        0,
        1,
        2,
    )
    with pytest.raises(ValueError, match="group size"):
        utils.roundUp(0, 5)


@pytest.mark.parametrize(
    "target",
    [np.zeros((20, 20), "f4")[::2], array.array("h", [0] * 200), [0] * 200, bytearray(200)],
)
def test_fill_array(target):
    utils.fillArray(target, 5, rng=1)
    assert set(np.ravel(target).tolist()) == {0, 1, 2, 3, 4}


def test_print_array(capsys):
    utils.printArray(np.float32([1, 2.5]))
    assert capsys.readouterr().out == "[1, 2.5]\n"


def test_the_package_loads_its_utilities_on_first_use(python):
    python(
        "import sys; assert 'webclpy.utils' not in sys.modules; assert webcl.utils.roundUp(4, 5) == 8"
    )

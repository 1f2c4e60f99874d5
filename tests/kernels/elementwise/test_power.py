import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, random_values
from elementwise_cases import assert_refused, elementwise


def test_float_power():
    x, y = random_values(np.random.default_rng(1), [2, 4, 9], "float32")
    assert_like_litert(*elementwise("POW", [x, np.round(2 * y[0]) / 2]))


def test_integer_power():
    assert_like_litert(*elementwise("POW", [np.int32([[-7], [0], [3]]), np.int32([0, 1, 2, 9])]))


def test_a_negative_integer_exponent_is_refused():
    case = elementwise("POW", [np.int32([2]), np.int32([1, -3])])
    assert_refused(case, "an integer's exponent is -3, expected at least 0", circlet.ExecutionError)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_atan2(dtype):
    values = random_values(np.random.default_rng(2), [2, 50], dtype)
    values[:, :3] = [0, 0, 1], [0, -1, 0]
    assert_like_litert(*elementwise("ATAN2", list(values)))

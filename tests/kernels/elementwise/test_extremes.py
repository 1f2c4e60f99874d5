import numpy as np
import pytest

from comparison import Constant, Input, assert_like_micro, random_values
from elementwise_cases import (
    SPECIAL,
    assert_is,
    assert_near_real,
    elementwise,
    every_value,
    real_values,
)

pytestmark = pytest.mark.parametrize(
    ("name", "function"), [("MAXIMUM", np.maximum), ("MINIMUM", np.minimum)]
)


@pytest.mark.parametrize(
    "dtype", ["float32", "float16", "int8", "uint8", "int16", "int32", "int64"]
)
def test_types(name, function, dtype):
    rng = np.random.default_rng(1)
    x, y = random_values(rng, [3, 1, 70], dtype), random_values(rng, [2, 70], dtype)
    assert_is(elementwise(name, [x, y]), function(x, y), 0)


def test_nan_propagates(name, function):
    assert_is(elementwise(name, [SPECIAL[:, None], SPECIAL]), function.outer(SPECIAL, SPECIAL), 0)


def test_one_quantization_is_like_micro(name, function):
    details = {"scale": 0.1, "zero_point": -3}
    inputs = [every_value("int8", **details), Constant(np.int8([20]), **details)]
    assert_like_micro(*elementwise(name, inputs, details))


@pytest.mark.parametrize("kind", [Input, Constant])
def test_different_quantizations_are_converted(name, function, kind):
    x, y = every_value("int8", scale=0.5, zero_point=7), kind(np.int8([-3]), scale=2.0)
    output = {"scale": 0.25, "zero_point": -5}
    assert_near_real(elementwise(name, [x, y], output), function(real_values(x), -6), output, 0)

import numpy as np
import pytest

from comparison import Input, assert_like_litert, assert_like_micro, random_values
from elementwise_cases import (
    any_quantization,
    assert_near_real,
    assert_refused,
    elementwise,
    quantized_input,
    real_values,
)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("count", [2, 5])
def test_like_litert(dtype, count):
    inputs = list(random_values(np.random.default_rng(1), [count, 3, 19], dtype))
    assert_like_litert(*elementwise("ADD_N", inputs, None, "AddNOptions"))


def test_int8_about_zero_is_like_micro():
    rng = np.random.default_rng(2)
    for count in (2, 3, 7):
        inputs = [Input(x, scale=0.03) for x in random_values(rng, [count, 999], "int8")]
        assert_like_micro(*elementwise("ADD_N", inputs, any_quantization(rng, "int8")))


@pytest.mark.parametrize(("dtype", "count"), [("int8", 3), ("uint8", 40), ("int16", 3)])
def test_each_zero_point_is_taken_off_once(dtype, count):
    rng = np.random.default_rng(3)
    inputs = [quantized_input(rng, [200], dtype) for _ in range(count)]
    output = {"scale": 2 * sum(x.details["scale"] for x in inputs), "zero_point": 9}
    assert_near_real(elementwise("ADD_N", inputs, output), sum(map(real_values, inputs)), output)


def test_shapes_must_be_equal():
    inputs = [np.float32([1, 2]), np.float32([1])]
    assert_refused(elementwise("ADD_N", inputs), "has shape [1], expected [2]")

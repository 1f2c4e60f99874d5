import math

import numpy as np
import pytest

from comparison import Constant, Input, assert_like_micro, random_values
from elementwise_cases import (
    any_quantization,
    assert_is,
    assert_near_real,
    assert_refused,
    elementwise,
    every_value,
    quantized_input,
    real_values,
)
from peer_checks import PEERS


@pytest.mark.parametrize("shape", [[], [5], [3, 1, 5], [2, 3, 4, 5]])
def test_float_prelu(shape):
    rng = np.random.default_rng(1)
    x, slopes = random_values(rng, [2, 3, 4, 5], "float32"), random_values(rng, shape, "float32")
    assert_like_micro(*elementwise("PRELU", [x, Constant(slopes)]), tolerance=0)


@pytest.mark.parametrize(
    ("dtype", "slope_type", "peer"),
    [("int8", "int8", "micro"), ("int16", "int8", "micro"), ("uint8", "uint8", "litert")],
)
def test_quantized_prelu(dtype, slope_type, peer):
    rng = np.random.default_rng(2)
    for _ in range(4):
        inputs = [quantized_input(rng, [9, 7, 5], dtype), quantized_input(rng, [5], slope_type)]
        PEERS[peer](*elementwise("PRELU", inputs, {"type": dtype, **any_quantization(rng, dtype)}))


def test_a_scale_for_each_slope():
    x = Input(random_values(np.random.default_rng(3), [50, 3], "int16"), scale=1e-3)
    slopes = Constant(np.int16([1, -1, 30000]), scale=[0.25, 0.1, 1e-5])
    real, output = real_values(x), {"scale": 0.005}
    expected = np.where(real < 0, real * [0.25, -0.1, 0.3], real)
    assert_near_real(elementwise("PRELU", [x, slopes], output), expected, output, 0.63)


@pytest.mark.parametrize("alpha", [0.2, 0.0, -0.7, 1.5])
@pytest.mark.parametrize(
    ("dtype", "peer"), [("int8", "micro"), ("int16", "micro"), ("uint8", "litert")]
)
def test_quantized_leaky_relu(alpha, dtype, peer):
    rng = np.random.default_rng(4)
    x, output = every_value(dtype, **any_quantization(rng, dtype)), any_quantization(rng, dtype)
    PEERS[peer](*elementwise("LEAKY_RELU", [x], output, "LeakyReluOptions", alpha=alpha))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_float_leaky_relu(dtype):
    x = np.array([-2, -0.5, 0, 3, np.nan, -np.inf], dtype)
    case = elementwise("LEAKY_RELU", [x], None, "LeakyReluOptions", alpha=1.5)
    assert_is(case, np.array([-3, -0.75, 0, 3, np.nan, -np.inf], dtype), 0)


def test_refusals():
    x = every_value("int8", scale=1.0)
    case = elementwise("LEAKY_RELU", [x], {"scale": 1.0}, "LeakyReluOptions", alpha=math.nan)
    assert_refused(case, "alpha is nan, expected a finite number")
    case = elementwise("PRELU", [x, np.float32([1])], {"type": "int8", "scale": 1.0})
    assert_refused(case, "is float32, expected int8")

import numpy as np
import pytest

from comparison import assert_like_micro
from elementwise_cases import (
    any_quantization,
    assert_near_real,
    elementwise,
    every_value,
    real_values,
)
from peer_checks import PEERS

FUNCTIONS = {"LOGISTIC": lambda x: (1 + np.tanh(x / 2)) / 2, "TANH": np.tanh}
pytestmark = pytest.mark.parametrize("name", FUNCTIONS)


def usual_output(name, dtype):
    if dtype == "int16":
        return {"scale": 2.0**-15}
    lowest = np.iinfo(dtype).min
    if name == "LOGISTIC":
        return {"scale": 2.0**-8, "zero_point": lowest}
    return {"scale": 2.0**-7, "zero_point": lowest + 128}


@pytest.mark.parametrize(("dtype", "peer"), [("int8", "micro"), ("uint8", "litert")])
def test_8_bits(name, dtype, peer):
    rng = np.random.default_rng(1)
    for scale in np.geomspace(1e-4, 7, 20):
        x = every_value(dtype, **{**any_quantization(rng, dtype), "scale": scale})
        PEERS[peer](*elementwise(name, [x], usual_output(name, dtype)))


@pytest.mark.parametrize("scale", [2.0**-12, 2.0**-11, 2.0**-10, 2.0**-13, 1e-3, 3e-5, 1e-8, 0.7])
def test_int16(name, scale):
    x = every_value("int16", scale=scale)
    assert_like_micro(*elementwise(name, [x], usual_output(name, "int16")))


@pytest.mark.parametrize(("dtype", "scale"), [("int8", 1 / 255), ("uint8", 0.01), ("int16", 1e-4)])
def test_an_unusual_output_gets_the_right_value(name, dtype, scale):
    x, output = every_value(dtype, scale=3 * scale), {"scale": scale, "zero_point": 5}
    assert_near_real(elementwise(name, [x], output), FUNCTIONS[name](real_values(x)), output)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("scale", [1e-30, 9.0, 1e30])
def test_extreme_input_scales(name, dtype, scale):
    x, output = every_value(dtype, scale=scale), usual_output(name, dtype)
    assert_near_real(elementwise(name, [x], output), FUNCTIONS[name](real_values(x)), output, 1)

import numpy as np
import pytest

from comparison import Input
from elementwise_cases import any_quantization, assert_is, elementwise, every_value
from peer_checks import PEERS

BOUNDS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_floats(name, dtype):
    x = np.array([*np.linspace(-8, 8, 65), np.nan, np.inf, -np.inf], dtype)
    assert_is(elementwise(name, [x]), np.clip(x, *BOUNDS[name]), 0)


@pytest.mark.parametrize(
    ("name", "dtype", "peer"),
    [(name, dtype, "litert") for name in BOUNDS for dtype in ("int8", "uint8")]
    + [("RELU", "int8", "micro"), ("RELU", "int16", "micro"), ("RELU6", "int16", "litert")],
)
def test_quantized(name, dtype, peer):
    rng = np.random.default_rng(1)
    for _ in range(5):
        x = every_value(dtype, **any_quantization(rng, dtype))
        PEERS[peer](*elementwise(name, [x], any_quantization(rng, dtype)))


def test_relu6_rescales_unlike_micro():
    x = Input(np.int8([-4, 2, 100]), scale=0.5)
    assert_is(
        elementwise("RELU6", [x], {"scale": 0.125, "zero_point": -128}), np.int8([-128, -120, -80])
    )

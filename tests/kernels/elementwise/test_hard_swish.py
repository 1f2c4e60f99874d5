import numpy as np
import pytest

from elementwise_cases import (
    any_quantization,
    assert_near_real,
    elementwise,
    every_value,
    real_values,
)
from peer_checks import PEERS


@pytest.mark.parametrize(("dtype", "peer"), [("int8", "micro"), ("uint8", "litert")])
@pytest.mark.parametrize("scale", [1e-4, 0.005, 0.02, 0.05, 0.9, 40.0])
def test_quantized(dtype, peer, scale):
    rng = np.random.default_rng(1)
    for _ in range(4):
        x = every_value(dtype, **{**any_quantization(rng, dtype), "scale": scale})
        output = {**any_quantization(rng, dtype), "scale": scale * rng.uniform(0.3, 3)}
        PEERS[peer](*elementwise("HARD_SWISH", [x], output))


def test_an_output_too_fine_for_16_bit_arithmetic():
    x, output = every_value("int8", scale=0.99), {"scale": 0.005}
    real = real_values(x)
    assert_near_real(
        elementwise("HARD_SWISH", [x], output), real * np.clip(real + 3, 0, 6) / 6, output
    )

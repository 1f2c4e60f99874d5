import numpy as np
import pytest

import circlet
from comparison import Input
from elementwise_cases import (
    any_quantization,
    assert_is,
    assert_refused,
    elementwise,
    every_value,
    run,
)
from peer_checks import PEERS


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize(("name", "peer"), [("SQRT", "litert"), ("RSQRT", "micro")])
def test_quantized(name, peer, dtype):
    rng = np.random.default_rng(1)
    for _ in range(5):
        x = every_value(dtype, **any_quantization(rng, dtype))
        x.values = x.values[x.values >= x.details["zero_point"]]
        PEERS[peer](*elementwise(name, [x], any_quantization(rng, dtype)))


@pytest.mark.parametrize("name", ["SQRT", "RSQRT"])
@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize("place", [0, 70, 130])
def test_a_negative_quantized_value_is_refused(name, dtype, place):
    x = Input(np.full(131, 10, dtype), scale=1.0, zero_point=10)
    run(*elementwise(name, [x], {"scale": 1.0}))
    x.values[place] = 9
    case = elementwise(name, [x], {"scale": 1.0})
    assert_refused(case, "holds 9, below its zero point 10", circlet.ExecutionError)


@pytest.mark.parametrize("scale", [1e-3, 1e-7, 1e-8, 1e-9, 1e-30])
def test_a_fine_output_saturates(scale):
    x = Input(np.int8([0, 1, 2, 9, 127]), scale=0.1)
    assert_is(elementwise("RSQRT", [x], {"scale": scale}), np.full(5, 127, np.int8))

import numpy as np
import pytest

from comparison import Input, Output, single_operator
from peer_checks import assert_like_optimized_litert
from signal_models import assert_refused_at_load


def generator(algorithm, size, shape, dtype):
    return single_operator(
        "STABLEHLO_RNG_BIT_GENERATOR",
        [Input(np.zeros(size, np.uint64))],
        [Output([size], "uint64"), Output(shape, dtype)],
        "StablehloRngBitGeneratorOptions",
        algorithm=algorithm,
    )


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("shape", [[], [3, 7], [16]])
@pytest.mark.parametrize(("algorithm", "size"), [("DEFAULT", 2), ("PHILOX", 3), ("THREEFRY", 2)])
def test_like_litert_even_where_the_counter_carries(algorithm, size, shape, dtype):
    states = np.random.default_rng(0).integers(0, 2**64, (4, 1, size), np.uint64)
    states[0], states[1, 0, 1] = 2**64 - 1, 2**32 - 2
    model = generator(algorithm, size, shape, dtype)
    assert_like_optimized_litert(model, *states)


def test_refuses_a_state_of_the_wrong_size():
    assert_refused_at_load(
        generator("THREEFRY", 3, [1], "int32"), r"has shape \[3\], expected \[2\]"
    )

import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)
from recurrent_models import CLAMPS, runs_for, sizes, state, toss_coin, weights
from tapes import is_native


def float_inputs(rng, batch, rank, depth, units, memory, type="float32"):
    return [
        Input(random_values(rng, [batch, depth], "float32")),
        weights(rng, [units * rank, depth], type),
        weights(rng, [units * rank, memory], type),
        weights(rng, [units]) if toss_coin(rng) else None,
        state([batch, units * rank * memory]),
    ]


@pytest.mark.parametrize("type", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("seed", range(5))
def test_float_and_hybrid_are_like_litert(seed, type):
    rng = np.random.default_rng(seed)
    (batch, rank), (depth, units), (memory,) = sizes(rng, 2, 3), sizes(rng, 2), sizes(rng, 1, 10)
    inputs = float_inputs(rng, batch, rank, depth, units, memory, type)
    fields = {
        "fused_activation_function": ["NONE", "TANH", *CLAMPS][seed % 5],
        "asymmetric_quantize_inputs": toss_coin(rng),
    }
    model = single_operator("SVDF", inputs, [Output()], "SVDFOptions", rank=rank, **fields)
    assert_like_litert(model, *runs_for(rng, inputs, memory + 2))


@pytest.mark.parametrize("type", ["int8", "int16"])
@pytest.mark.parametrize("seed", range(8))
def test_int8_is_like_micro(seed, type):
    rng = np.random.default_rng(seed)
    (batch, rank), (depth, units), (memory,) = sizes(rng, 2, 3), sizes(rng, 2), sizes(rng, 1, 12)
    memories, time_weights = (
        random_quantization(rng, type),
        weights(rng, [units * rank, memory], type),
    )
    bias_scale = memories["scale"] * time_weights.details["scale"]
    inputs = [
        Input(random_values(rng, [batch, depth], "int8"), **random_quantization(rng, "int8")),
        weights(rng, [units * rank, depth], "int8"),
        time_weights,
        Constant(rng.integers(-3000, 3000, units), "int32", scale=bias_scale),
        state([batch, units * rank * memory], type, **memories),
    ]
    output = Output([batch, units], "int8", **random_quantization(rng, "int8"))
    fields = {"rank": rank, "fused_activation_function": "RELU"}
    model = single_operator("SVDF", inputs, [output], "SVDFOptions", **fields)
    assert_like_micro(model, *runs_for(rng, inputs, memory + 2))
    assert is_native(circlet.Interpreter(model))


@pytest.mark.parametrize(
    ("rank", "memory", "message"),
    [
        (0, 2, "rank is 0, expected at least 1"),
        (4, 2, "has 6 filters, no multiple of rank 4"),
        (2, 3, r"has shape \[1, 18\], expected 12 values for each of 1 rows"),
    ],
)
def test_refusals(rank, memory, message):
    inputs = float_inputs(np.random.default_rng(0), 1, 2, 4, 3, 2)
    inputs[4] = state([1, 6 * memory])
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(single_operator("SVDF", inputs, [Output()], "SVDFOptions", rank=rank))

import numpy as np
import pytest

from comparison import (
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)

USUAL = {
    "float32": {},
    "int8": {"scale": 1 / 128},
    "uint8": {"scale": 1 / 128, "zero_point": 128},
}


def normalization(x, activation="NONE", **details):
    output = Output(x.values.shape, x.type, **details)
    return single_operator(
        "L2_NORMALIZATION", [x], [output], "L2NormOptions", fused_activation_function=activation
    )


@pytest.mark.parametrize("dtype", USUAL)
def test_equals_the_peers(dtype):
    rng = np.random.default_rng(0)
    for length in [1, 2, 3, 17, 128, 1000, 30000] * 4:
        values = random_values(rng, (*rng.integers(1, 3, rng.integers(3)), length), dtype)
        model = normalization(Input(values, **random_quantization(rng, dtype)), **USUAL[dtype])
        (assert_like_litert if dtype == "uint8" else assert_like_micro)(model, [values])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_rows_at_or_near_zero(dtype):
    values = np.array([[0, 0], [1, 0], [0, -1], [1, 1], [1e-7, 0]]).astype(dtype)
    assert_like_micro(normalization(Input(values, **USUAL[dtype]), **USUAL[dtype]), [values])


def test_a_sum_of_squares_past_32_bits_does_not_wrap():
    x = Input(np.full(40000, 127, np.int8), scale=1.0, zero_point=-128)
    assert_gives(normalization(x, **USUAL["int8"]), [x.values], [np.ones(40000, np.int8)])


@pytest.mark.parametrize(
    ("dtype", "details", "expected"),
    [
        ("float32", {}, [0.6, 0]),
        ("int8", {"scale": 1 / 128}, [77, 0]),
        ("int8", {"scale": 0.01, "zero_point": 3}, [63, 3]),
        ("int16", {"scale": 0.001}, [600, 0]),
    ],
)
def test_activation_and_other_output_scales(dtype, details, expected):
    x = Input(np.array([30, -40], dtype), **({"scale": 0.5} if details else {}))
    assert_gives(normalization(x, "RELU", **details), [x.values], [np.array(expected, dtype)])

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, assert_like_litert, random_values
from elementwise_cases import (
    any_quantization,
    assert_is,
    assert_near_real,
    assert_refused,
    elementwise,
    quantized_input,
    real_values,
)
from peer_checks import PEERS


def nonzero(rng, shape, dtype):
    values = random_values(rng, shape, dtype)
    return np.where(values == 0, 3, values).astype(dtype)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name in ("DIV", "FLOOR_DIV", "FLOOR_MOD") for dtype in ("float32", "int32")]
    + [
        ("FLOOR_DIV", "int8"),
        ("FLOOR_DIV", "int16"),
        ("FLOOR_MOD", "int8"),
        ("FLOOR_MOD", "int64"),
    ],
)
@pytest.mark.parametrize("kind", [Input, Constant])
def test_like_litert(name, dtype, kind):
    rng = np.random.default_rng(1)
    x, y = random_values(rng, [5, 67], dtype), nonzero(rng, [67], dtype)
    assert_like_litert(
        *elementwise(name, [x, kind(y)], None, "DivOptions" if name == "DIV" else None)
    )


@pytest.mark.parametrize("kind", [Input, Constant])
def test_the_ends_of_int32(kind):
    x = [-(2**31), -(2**31), 2**31 - 1, -7, 7, 2**31 - 2]
    y = [-1, 2**31 - 1, -(2**31), 2, -2, 2**31 - 1]
    inputs = [np.int32(x), kind(np.int32(y))]
    assert_is(elementwise("DIV", inputs), np.int32([-(2**31), -1, 0, -3, -3, 0]))
    assert_is(elementwise("FLOOR_DIV", inputs), np.int32([-(2**31), -2, -1, -4, -4, 0]))
    assert_is(
        elementwise("FLOOR_MOD", inputs), np.int32([a % b for a, b in zip(x, y, strict=True)])
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_fused_activation(dtype):
    inputs = [np.array([-8, 8, 80], dtype), np.array([2], dtype)]
    case = elementwise("DIV", inputs, None, "DivOptions", fused_activation_function="RELU6")
    assert_is(case, np.array([0, 4, 6], dtype))


@pytest.mark.parametrize(
    ("dtype", "peer"), [("int8", "micro"), ("uint8", "litert"), ("int16", "litert")]
)
def test_quantized(dtype, peer):
    """The peers shift by more than 31 bits where the quotient is below half a step."""
    rng = np.random.default_rng(2)
    for _ in range(10):
        x, y = (quantized_input(rng, [999], dtype) for _ in range(2))
        y.values[y.values == y.details["zero_point"]] ^= 1
        output, real = any_quantization(rng, dtype), real_values(x) / real_values(y)
        assert_near_real(elementwise("DIV", [x, y], output), real, output)
        is_large = abs(real) >= output["scale"] / 2
        x.values, y.values = x.values[is_large], y.values[is_large]
        PEERS[peer](*elementwise("DIV", [x, y], output, "DivOptions"))


def test_quantized_floor_division_is_of_real_values():
    x, y = (
        Input(np.int8([17, 3]), scale=0.5, zero_point=10),
        Input(np.int8([0]), scale=1, zero_point=-2),
    )
    assert_is(elementwise("FLOOR_DIV", [x, y], {"scale": 0.5}), np.int8([2, -4]))
    assert_is(elementwise("FLOOR_MOD", [x, y], {"scale": 0.5}), np.int8([3, 1]))


@pytest.mark.parametrize("name", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
@pytest.mark.parametrize("kind", [Input, Constant])
def test_integers_are_not_divided_by_zero(name, kind):
    case = elementwise(name, [np.int32([1, 2]), kind(np.int32([1, 0]))])
    assert_refused(
        case, "division by zero: tensor 1 'tensor_1' is 0 at [1]", circlet.ExecutionError
    )


def test_a_quantized_zero_is_no_divisor():
    x = Input(np.array(5, np.int8), scale=1.0, zero_point=5)
    assert_refused(elementwise("DIV", [x, x], {"scale": 1.0}), "is 5 at []", circlet.ExecutionError)


def test_floats_are_divided_by_zero():
    inputs = [np.float32([1, -1, 0]), np.float32([0])]
    for name in ("DIV", "FLOOR_DIV"):
        assert_is(elementwise(name, inputs), np.float32([np.inf, -np.inf, np.nan]))
    assert_is(elementwise("FLOOR_MOD", inputs), np.float32([np.nan] * 3))

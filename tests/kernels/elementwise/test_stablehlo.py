import numpy as np
import pytest

from comparison import Input, random_values
from elementwise_cases import assert_is, assert_refused, elementwise
from peer_checks import assert_like_optimized_litert

FUNCTIONS = {"ADD": np.add, "MULTIPLY": np.multiply, "MAXIMUM": np.maximum, "MINIMUM": np.minimum}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int32", "bool"])
def test_arithmetic(name, dtype):
    x, y = random_values(np.random.default_rng(1), [2, 3, 23], dtype)
    assert_is(elementwise(f"STABLEHLO_{name}", [x, y]), FUNCTIONS[name](x, y), 0)


@pytest.mark.parametrize("name", [*FUNCTIONS, "AND", "SHIFT_LEFT"])
def test_is_like_litert(name):
    rng = np.random.default_rng(2)
    inputs = [rng.integers(low, 20, (2, 23), np.int32) for low in (-999, 0)]
    assert_like_optimized_litert(*elementwise(f"STABLEHLO_{name}", inputs))


def test_quantized_operands_are_real_numbers():
    x = Input(np.int8([3, 9]), scale=0.5, zero_point=1)
    assert_is(elementwise("STABLEHLO_MULTIPLY", [x, x], {"scale": 0.25}), np.int8([4, 64]))


def test_and():
    assert_is(
        elementwise("STABLEHLO_AND", [np.int16([12, -1]), np.int16([10, 77])]), np.int16([8, 77])
    )
    flags = np.array([True, True, False])
    assert_is(elementwise("STABLEHLO_AND", [flags, flags[::-1]]), np.array([False, True, False]))


def test_shift_left():
    inputs = [np.int8([1, -3, 65, 1, 1]), np.int8([3, 2, 1, 8, -1])]
    assert_is(elementwise("STABLEHLO_SHIFT_LEFT", inputs), np.int8([8, -12, -126, 0, 0]))


def test_shapes_must_be_equal():
    case = elementwise("STABLEHLO_ADD", [np.int32([1, 2]), np.int32([1])])
    assert_refused(case, "has shape [1], expected [2]")

import numpy as np
import pytest

from comparison import Input, Output, assert_like_litert, feed, random_values, single_operator
from elementwise_cases import assert_is, assert_refused, broadcasting_shapes, elementwise


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "float32", "int64"])
def test_broadcasting_is_like_litert(dtype):
    rng = np.random.default_rng(1)
    for _ in range(4):
        shapes = broadcasting_shapes(rng, 3)
        inputs = list(map(random_values, [rng] * 3, shapes, ("bool", dtype, dtype)))
        assert_like_litert(*elementwise("SELECT_V2", inputs), tolerance=0)


@pytest.mark.parametrize("shape", [[], [3], [3, 2, 3]])
def test_the_first_version_chooses_rows(shape):
    rng = np.random.default_rng(2)
    values = random_values(rng, [2, 3, 2, 3], "float32")
    inputs = [Input(x) for x in (random_values(rng, shape, "bool"), *values)]
    assert_like_litert(single_operator("SELECT", inputs, [Output([3, 2, 3])]), feed(inputs))


@pytest.mark.parametrize(
    "values", [np.array([b"a", b"", b"ccc"], object), np.array([1j, 2, 3 + 1j])]
)
def test_other_types(values):
    case = elementwise("SELECT_V2", [np.array([True, True, False]), values, values[:1]])
    assert_is(case, values[[0, 1, 0]])


def test_different_quantizations_are_converted():
    x, y = Input(np.int8([10, 20]), scale=1.0), Input(np.int8([10, 20]), scale=2.0, zero_point=1)
    case = elementwise("SELECT", [np.array([True, False]), x, y], {"scale": 2.0})
    assert_is(case, np.int8([5, 19]))


def test_refusals():
    x = np.zeros((2, 3), np.float32)
    assert_refused(elementwise("SELECT_V2", [x, x, x]), "is float32, expected bool")
    assert_refused(elementwise("SELECT", [x[0] > 0, x, x]), "the shapes are [3], [2, 3], [2, 3];")

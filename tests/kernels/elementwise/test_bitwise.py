import numpy as np
import pytest

from comparison import assert_like_litert, random_values
from elementwise_cases import broadcasting_shapes, elementwise

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]


@pytest.mark.parametrize(
    ("name", "count"), [("LOGICAL_AND", 2), ("LOGICAL_OR", 2), ("LOGICAL_NOT", 1)]
)
def test_logical(name, count):
    rng = np.random.default_rng(1)
    for _ in range(4):
        inputs = [random_values(rng, shape, "bool") for shape in broadcasting_shapes(rng, count)]
        assert_like_litert(*elementwise(name, inputs))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ["BITWISE_XOR", "RIGHT_SHIFT"])
def test_bitwise(name, dtype):
    x = random_values(np.random.default_rng(2), [20, 1], dtype)
    assert_like_litert(*elementwise(name, [x, np.arange(-3, 40).astype(dtype)]))

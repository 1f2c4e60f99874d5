import numpy as np
import pytest

from comparison import Input, Output, assert_gives, assert_like_litert, single_operator


def where(values):
    return single_operator("WHERE", [Input(values)], [Output([], "int64")])


@pytest.mark.parametrize("dtype", ["bool", "float32", "int8", "uint8", "int32", "uint32", "int64"])
def test_equals_litert(dtype):
    rng = np.random.default_rng(0)
    for rank in range(1, 5):
        runs = rng.integers(-1, 2, (3, *rng.integers(1, 6, rank))).astype(dtype)
        runs.reshape(3, -1)[:, 0] = 1
        assert_like_litert(where(runs[0]), *([values] for values in runs))


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), ()])
def test_an_all_false_mask_gives_an_empty_result(shape):
    values = np.zeros(shape, bool)
    assert_gives(where(values), [values], [np.zeros((0, len(shape)), np.int64)])

import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    random_values,
    single_operator,
)


def top_k(values, k, index_type="int32"):
    outputs = [Output([], values.dtype), Output([], index_type)]
    return single_operator("TOPK_V2", [Input(values), k], outputs)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64"])
def test_equals_litert(dtype):
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape = (*rng.integers(1, 4, rng.integers(3)), rng.integers(1, 40))
        values = rng.choice(random_values(rng, 12, dtype), shape)
        k = Constant(int(rng.integers(1, shape[-1] + 1)), rng.choice(["int16", "int32"]))
        assert_like_litert(top_k(values, k, rng.choice(["int16", "int32"])), [values])


def test_nan_comes_last():
    values = np.float32([[np.nan, -np.inf, np.nan, 1], [0, np.nan, 2, -0.0]])
    expected = [np.float32([[1, -np.inf, np.nan], [2, 0, 0]]), np.int32([[3, 1, 0], [2, 0, 3]])]
    assert_gives(top_k(values, Constant(3)), [values], expected)


def test_k_given_at_run_time():
    values = np.int32([5, 9, 7])
    net = circlet.Interpreter(top_k(values, Input(np.int32(1))))
    for k, indices in [(2, [1, 2]), (0, []), (-1, []), (3, [1, 2, 0])]:
        assert net.run(values, np.int32(k))[1].tolist() == indices
    with pytest.raises(circlet.ExecutionError, match="k is 4, expected at most a row's length, 3"):
        net.run(values, np.int32(4))


@pytest.mark.parametrize(
    ("shape", "k", "message"),
    [
        ((), 1, "is a scalar"),
        ((3,), [1, 1], "expected one value"),
        ((40000,), 1, "is int16, too narrow for rows of 40000"),
    ],
)
def test_refusals(shape, k, message):
    values = np.zeros(shape, np.int8)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(top_k(values, Constant(k), "int16")).run(values)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint16", "uint32", "uint64"])
@pytest.mark.parametrize("k", [1, 7, 300])
def test_long_rows_equal_a_stable_sort(dtype, k):
    values = np.random.default_rng(k).integers(-40, 40, (3, 300)).astype(dtype)
    values[1].sort()
    order = np.argsort(-values if values.dtype.kind == "f" else ~values, stable=True)[:, :k]
    expected = [np.take_along_axis(values, order, 1), order.astype(np.int32)]
    assert_gives(top_k(values, Constant(k)), [values], expected)

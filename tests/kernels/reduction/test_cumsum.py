import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)


def cumsum(x, axis, output=None, **options):
    result = Output(x.values.shape, x.type, **(output or x.details))
    return single_operator("CUMSUM", [x, axis], [result], "CumsumOptions", **options)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64", "int8"])
def test_equals_the_peers(dtype):
    rng = np.random.default_rng(0)
    for _ in range(20):
        rank = int(rng.integers(1, 5))
        values = random_values(rng, rng.integers(1, 7, rank), dtype)
        axis = Constant(int(rng.integers(-rank, rank)))
        options = {"exclusive": bool(rng.integers(2)), "reverse": bool(rng.integers(2))}
        if dtype == "int8":
            x, output = Input(values, scale=0.03), random_quantization(rng, dtype)
            assert_like_micro(cumsum(x, axis, output, **options), [values])
        else:
            assert_like_litert(cumsum(Input(values), axis, **options), [values])


def test_the_sum_starts_at_zero_whatever_the_zero_point():
    x = Input(np.int8([11, 12, 13]), scale=0.5, zero_point=10)
    assert_gives(cumsum(x, Constant(0)), [x.values], [np.int8([11, 13, 16])])


def test_a_long_quantized_sum_does_not_wrap():
    x = Input(np.full(100, 100, np.int8), scale=1.0)
    model = cumsum(x, Constant(0), {"scale": 100.0})
    assert_gives(model, [x.values], [np.arange(1, 101, dtype=np.int8)])


def test_axis_given_at_run_time():
    values = np.float32([[1, 2], [3, 4]])
    net = circlet.Interpreter(cumsum(Input(values), Input(np.int32(0))))
    assert net.run(values, np.int32(0))[0].tolist() == [[1, 2], [4, 6]]
    assert net.run(values, np.int32(-1))[0].tolist() == [[1, 3], [3, 7]]
    with pytest.raises(circlet.ExecutionError, match="axis 2 is out of range for rank 2"):
        net.run(values, np.int32(2))


@pytest.mark.parametrize(
    ("axis", "message"),
    [(1, "axis 1 is out of range for rank 1"), ([0, 0], r"shape \[2\], expected one value")],
)
def test_refusals(axis, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(cumsum(Input(np.float32([1])), Constant(axis))).run([1.0])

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
    random_values,
    single_operator,
)

TABLES = {"ARG_MAX": "ArgMaxOptions", "ARG_MIN": "ArgMinOptions"}
# [outer, length, inner]. A byte's position fits beside it in 16 bits up to a length of 256.
LOOP_SHAPES = [
    *[(outer, length, 1) for outer in (2, 37) for length in (1, 2, 21, 32, 256, 257)],
    *[(2, length, inner) for length in (1, 7, 256, 257) for inner in (3, 70)],
]


def search(name, values, axis, index_type="int32"):
    inputs, output = [Input(values), Constant(axis)], Output([], index_type)
    return single_operator(name, inputs, [output], TABLES[name], output_type=index_type)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int32", "bool"])
@pytest.mark.parametrize("name", TABLES)
def test_equals_litert(name, dtype):
    rng = np.random.default_rng(0)
    for _ in range(10):
        rank = int(rng.integers(1, 5))
        values = random_values(rng, rng.integers(1, 5, rank), dtype)
        assert_like_litert(search(name, values, int(rng.integers(-rank, rank))), [values])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("ARG_MAX", dtype) for dtype in ("uint8", "float32", "int64", "float16")],
        *[("ARG_MIN", dtype) for dtype in ("int8", "int16")],
    ],
)
def test_the_first_extreme_wins_in_every_shape_of_loop(name, dtype):
    rng = np.random.default_rng(0)
    formula = np.argmax if name == "ARG_MAX" else np.argmin
    for shape in LOOP_SHAPES:
        net = circlet.Interpreter(search(name, np.zeros(shape, dtype), 1, "int64"))
        values = random_values(rng, shape, dtype)
        rising = np.sort(values, 1)
        for run in (values, rising, rising[:, ::-1], values * 0, values * 0 + values.min()):
            np.testing.assert_array_equal(net.run(run)[0], formula(run, 1), strict=True)


@pytest.mark.parametrize(("dtype", "length"), [("uint8", 256), ("int16", 65536), ("int16", 65537)])
def test_the_last_position_that_a_key_holds(dtype, length):
    values = np.full(length, np.iinfo(dtype).min, dtype)
    values[-1] += 1
    assert_gives(search("ARG_MAX", values, 0), [values], [np.int32(length - 1)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_loses_and_zeros_are_equal(dtype):
    nan, inf = np.nan, np.inf
    rows = [[nan, -inf, -inf], [nan, inf, -nan], [nan, nan, nan], [-0.0, 0.0, -0.0], [1, nan, 2]]
    values = np.array(rows, dtype)
    assert_gives(search("ARG_MAX", values, 1), [values], [np.int32([1, 1, 0, 0, 2])])
    assert_gives(search("ARG_MIN", values, 1), [-values], [np.int32([1, 1, 0, 0, 2])])


@pytest.mark.parametrize(
    ("shape", "axis", "index_type", "message"),
    [
        ((2, 0), 1, "int32", "axis 1 of tensor 0 'tensor_0' is empty"),
        ((2,), 1, "int32", "axis 1 is out of range for rank 1"),
        ((), 0, "int32", "axis 0 is out of range for rank 0"),
        ((2,), 0, "float32", "is float32, expected int32 or int64"),
    ],
)
def test_refusals(shape, axis, index_type, message):
    values = np.zeros(shape, np.float32)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(search("ARG_MAX", values, axis, index_type)).run(values)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("name", TABLES)
def test_equals_tflite_micro(name, dtype):
    values = random_values(np.random.default_rng(0), [3, 40, 5], dtype)
    operands, output = [Input(values), Constant([1], "int32")], Output([3, 5], "int32")
    model = single_operator(name, operands, [output], TABLES[name], output_type="int32")
    assert_like_micro(model, [values])

import numpy as np
import pytest

import circlet
from comparison import (
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    random_values,
    single_operator,
)


def unique(values, index_type="int32"):
    outputs = [Output([], values.dtype), Output([], index_type)]
    inputs = [Input(values)]
    return single_operator("UNIQUE", inputs, outputs, "UniqueOptions", idx_out_type=index_type)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_equals_litert(dtype, index_type):
    rng = np.random.default_rng(0)
    runs = [[rng.choice(random_values(rng, count, dtype), 30)] for count in (9, 1, 40)]
    assert_like_litert(unique(runs[0][0], index_type), *runs)


@pytest.mark.parametrize(
    ("values", "distinct", "places"),
    [
        (np.float32([np.nan, 1, np.nan, 0, -0.0]), [np.nan, 1, np.nan, 0], [0, 1, 2, 3, 3]),
        (np.array([b"b", b"a", b"b"], object), [b"b", b"a"], [0, 1, 0]),
        (np.int32([]), [], []),
    ],
)
def test_special_values(values, distinct, places):
    assert_gives(unique(values), [values], [np.array(distinct, values.dtype), np.int32(places)])


def test_refuses_a_matrix():
    values = np.int32([[1]])
    with pytest.raises(circlet.ModelError, match=r"has shape \[1, 1\], expected rank 1"):
        circlet.Interpreter(unique(values)).run(values)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint64", "bool"])
def test_many_values_equal_a_dict(dtype):
    values = np.random.default_rng(0).integers(-900, 900, 3000).astype(dtype)
    order = {value: place for place, value in enumerate(dict.fromkeys(values.tolist()))}
    model = single_operator("UNIQUE", [Input(values)], [Output([], dtype), Output([], "int32")])
    places = np.int32([order[value] for value in values.tolist()])
    assert_gives(model, [values], [np.array(list(order), dtype), places])

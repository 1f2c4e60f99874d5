import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    feed,
    random_values,
    single_operator,
)

VALUES = Input(np.float32([1, 2, 4]))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("kind", [Constant, Input])
def test_segment_sum_equals_litert(dtype, kind):
    rng = np.random.default_rng(0)
    for _ in range(8):
        values = random_values(rng, rng.integers(1, 7, rng.integers(1, 4)), dtype)
        ids = np.cumsum([0, *rng.integers(0, 2, len(values) - 1)], dtype=np.int32)
        inputs = [Input(values), kind(ids)]
        assert_like_litert(
            single_operator("SEGMENT_SUM", inputs, [Output([], dtype)]), feed(inputs)
        )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("name", ["MAX", "MIN", "PROD", "SUM"])
def test_unsorted_segments_equal_litert(name, dtype):
    rng = np.random.default_rng(0)
    for _ in range(10):
        values = random_values(rng, rng.integers(1, 5, rng.integers(1, 4)), dtype)
        count, depth = int(rng.integers(1, 7)), rng.integers(values.ndim + 1)
        ids = np.asarray(rng.integers(-2, count, values.shape[:depth]), np.int32)
        inputs = [Input(values), Input(ids), Constant(count)]
        model = single_operator(f"UNSORTED_SEGMENT_{name}", inputs, [Output([], dtype)])
        assert_like_litert(model, feed(inputs))


def test_skipped_segments_are_zero_and_the_length_follows_the_ids():
    model = single_operator("SEGMENT_SUM", [VALUES, Input(np.int32([0, 0, 0]))], [Output()])
    net = circlet.Interpreter(model)
    assert net.run(VALUES.values, [1, 1, 3])[0].tolist() == [0, 3, 0, 4]
    assert net.run(VALUES.values, [0, 0, 0])[0].tolist() == [7]


def test_no_values():
    inputs = [Input(np.zeros((0, 2), np.float32)), Input(np.zeros(0, np.int32))]
    model = single_operator("SEGMENT_SUM", inputs, [Output()])
    assert_gives(model, feed(inputs), [inputs[0].values])
    model = single_operator("UNSORTED_SEGMENT_PROD", [*inputs, Constant(1)], [Output()])
    assert_gives(model, feed(inputs), [np.float32([[1, 1]])])


@pytest.mark.parametrize(
    ("ids", "count", "error", "message"),
    [
        ([0, 2, 1], None, circlet.ExecutionError, "the segment id 1 follows 2"),
        ([-1, 0, 0], None, circlet.ExecutionError, "the first segment id is -1"),
        ([0, 0, 2**31 - 1], None, circlet.UnsupportedError, "would take 8,589,934,592 bytes"),
        ([0, 0], None, circlet.ModelError, r"has shape \[2\], expected \[3\]"),
        ([0, 2, 1], 2, circlet.ExecutionError, "the segment id 2 is out of range for 2 segments"),
        ([0, 0, 0], -1, circlet.ModelError, r"negative shape \[-1\]"),
        ([[0], [0], [0]], 2, circlet.ModelError, r"has shape \[3, 1\], expected \[3\]"),
    ],
)
def test_refusals(ids, count, error, message):
    inputs = [VALUES, Input(np.int32(ids)), *([] if count is None else [Constant(count)])]
    name = "SEGMENT_SUM" if count is None else "UNSORTED_SEGMENT_SUM"
    with pytest.raises(error, match=message):
        circlet.Interpreter(single_operator(name, inputs, [Output()])).run(*feed(inputs))

"""Arithmetic on shapes is folded in every plan, so it must not wait for a compiler."""

import numpy as np
import pytest

from circlet.runtime import Recorder
from comparison import Constant, Output, assert_gives, single_operator

SHAPE = [2, 3, 5]


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("REDUCE_PROD", [SHAPE, [0]], 30),
        ("SUM", [SHAPE, [0]], 10),
        ("REDUCE_MAX", [SHAPE, [0]], 5),
        ("MUL", [SHAPE, 2], [4, 6, 10]),
        ("FLOOR_DIV", [SHAPE, 2], [1, 1, 2]),
        ("MAXIMUM", [SHAPE, 3], [3, 3, 5]),
        ("GATHER", [SHAPE, [2, 0]], [5, 2]),
        ("UNSORTED_SEGMENT_PROD", [SHAPE, [1, -1, 1], 2], [1, 10]),
        ("SCATTER_ND", [[[1], [1], [0]], SHAPE, [3]], [5, 5, 0]),
        ("SPARSE_TO_DENSE", [[2], [3], 7, 1], [1, 1, 7]),
        ("ONE_HOT", [1, 3, 4, 0], [0, 4, 0]),
        ("RANGE", [1, 4, 2], [1, 3]),
        ("BROADCAST_ARGS", [[2, 1, 1], [3, 1]], [2, 3, 1]),
    ],
)
def test_needs_no_routine(name, operands, expected, monkeypatch):
    monkeypatch.setattr(Recorder, "launch", lambda _, call, *__: pytest.fail(str(call.routine)))
    inputs = [Constant(np.int32(values)) for values in operands]
    assert_gives(single_operator(name, inputs, [Output([], "int32")]), [], [np.int32(expected)])

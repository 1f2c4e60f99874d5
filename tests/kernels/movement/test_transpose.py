import numpy as np
import pytest

import circlet
from comparison import assert_results
from model_builder import ModelBuilder
from movement_checks import (
    ALL_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


def test_is_like_micro():
    for rng, dtype in trials(["float32", "int8", "int16"]):
        values = random_tensor(rng, random_shape(rng, 1, 5), dtype)
        axes = rng.permutation(values.ndim).tolist()
        check("TRANSPOSE", [values, axes], values.transpose(axes), like="micro")


def test_takes_every_type_negative_axes_and_empty_tensors():
    for rng, dtype in trials(ALL_TYPES):
        values = random_tensor(rng, random_shape(rng, 1, 7, rng.integers(2)), dtype)
        axes = rng.permutation(values.ndim) - rng.integers(2) * values.ndim
        check("TRANSPOSE", [values, operand(rng, axes)], values.transpose(axes))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "int64"])
def test_matrices_with_short_long_and_odd_sides(dtype):
    rng = np.random.default_rng(0)
    for rows, columns in (2, 70), (70, 3), (3, 70), (4, 33), (16, 16), (17, 35), (64, 9), (67, 130):
        values = random_tensor(rng, [2, rows, columns], dtype)
        check("TRANSPOSE", [values, [0, 2, 1]], values.swapaxes(1, 2))


def test_tiles_between_any_two_axes():
    for rng, dtype in trials(["int8", "float32"], each=15):
        values = random_tensor(rng, rng.choice([2, 3, 5, 8, 19], 4), dtype)
        axes = rng.permutation(4).tolist()
        check("TRANSPOSE", [values, axes], values.transpose(axes))


def test_moving_only_axes_of_length_one_takes_no_memory():
    graph = ModelBuilder()
    source, column, total = graph.input([1, 256]), graph.tensor([256, 1]), graph.tensor([256, 256])
    graph.operator("TRANSPOSE", [source, graph.constant([1, 0])], [column])
    graph.operator("ADD", [source, column], [total], "AddOptions")
    graph.outputs(total)
    net, row = circlet.Interpreter(graph.build()), ramp(1, 256)
    assert_results(net.run(row), [row + row.T])
    assert net.arena_bytes < 4 * (256 * 256 + 2 * 256)


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ([1, -1], "the permutation [1, -1] names an axis twice"),
        ([0, 2], "axis 2 is out of range for rank 2"),
        ([0], "has shape [1], expected [2]"),
    ],
)
def test_refusals(axes, message):
    refuses(message, "TRANSPOSE", [ramp(2, 3), axes])

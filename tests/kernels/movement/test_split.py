import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_results, single_operator
from model_builder import ModelBuilder
from movement_checks import (
    ALL_TYPES,
    PEER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


def split_problem(rng, dtype, sizes, shortest=1):
    shape = random_shape(rng, 1, 5, shortest)
    axis = int(rng.integers(-len(shape), len(shape)))
    shape[axis] = sum(sizes)
    values = random_tensor(rng, shape, dtype)
    ends = np.cumsum(sizes)
    pieces = [values.take(np.arange(e - n, e), axis) for n, e in zip(sizes, ends, strict=True)]
    return values, axis, pieces


def test_split_is_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        count = int(rng.integers(1, 5))
        values, axis, pieces = split_problem(rng, dtype, [int(rng.integers(1, 20))] * count)
        check("SPLIT", [axis, values], pieces, "SplitOptions", num_splits=count, like="micro")


def test_split_takes_every_type_empty_tensors_and_a_run_time_axis():
    for rng, dtype in trials(ALL_TYPES):
        values, axis, pieces = split_problem(rng, dtype, [int(rng.integers(4))] * 3, shortest=0)
        check("SPLIT", [operand(rng, axis), values], pieces, "SplitOptions", num_splits=3)


def test_split_v_is_like_micro_with_the_rest_in_any_position():
    for rng, dtype in trials(PEER_TYPES):
        sizes = rng.integers(1, 40, rng.integers(1, 5)).tolist()
        values, axis, pieces = split_problem(rng, dtype, sizes)
        sizes[rng.integers(len(sizes))] = -1
        inputs = [values, sizes, axis]
        check("SPLIT_V", inputs, pieces, "SplitVOptions", num_splits=len(sizes), like="micro")


def test_split_v_takes_every_type_empty_pieces_and_run_time_operands():
    for rng, dtype in trials(ALL_TYPES):
        sizes = rng.integers(0, 4, 3).tolist()
        values, axis, pieces = split_problem(rng, dtype, sizes)
        inputs = [values, operand(rng, sizes, rng.choice(["int32", "int64"])), operand(rng, axis)]
        check("SPLIT_V", inputs, pieces, "SplitVOptions", num_splits=3)


@pytest.mark.parametrize("length", [1, 2, 3, 15, 16, 17, 63, 64, 65, 129, 2047, 2048, 2049])
def test_pieces_of_every_width_leave_their_neighbours_alone(length):
    values = random_tensor(np.random.default_rng(length), [3, 2 * length + 1], "int8")
    pieces = [values[:, :length], values[:, length : length + 1], values[:, length + 1 :]]
    check("SPLIT_V", [values, [length, 1, -1], 1], pieces, "SplitVOptions", num_splits=3)


def test_int64_is_split():
    check("SPLIT", [0, np.arange(4)], [[0, 1], [2, 3]], "SplitOptions", num_splits=2)


@pytest.mark.parametrize(("sizes", "cut"), [([-1, 3], 2), ([5, -1], 5), ([-1, 5], 0)])
def test_the_rest_may_come_first_or_be_empty(sizes, cut):
    values = ramp(5)
    pieces = [values[:cut], values[cut:]]
    check("SPLIT_V", [values, sizes, -1], pieces, "SplitVOptions", num_splits=2)


def test_only_the_second_output_is_used():
    graph = ModelBuilder()
    source, unused, used = graph.input([2, 4]), graph.tensor([2, 2]), graph.tensor([2, 2])
    inputs = [graph.constant(1), source]
    graph.operator("SPLIT", inputs, [unused, used], "SplitOptions", num_splits=2)
    graph.outputs(used)
    assert_gives(graph.build(), [ramp(2, 4)], [np.float32([[2, 3], [6, 7]])])


def test_stored_values_are_never_requantised():
    source = Input(np.int8([10, 20]), scale=1.0)
    outputs = [Output([1], "int8", scale=4.0, zero_point=3)] * 2
    model = single_operator("SPLIT", [Constant(0), source], outputs, "SplitOptions", num_splits=2)
    assert_gives(model, [source.values], [np.int8([10]), np.int8([20])])


def test_sizes_that_change_between_runs_reach_later_operators():
    graph = ModelBuilder()
    source, sizes = graph.input([2, 6]), graph.input([2], "int32")
    head, tail, doubled, joined = (graph.tensor([2, 1], signature=[2, -1]) for _ in range(4))
    inputs = [source, sizes, graph.constant(-1)]
    graph.operator("SPLIT_V", inputs, [head, tail], "SplitVOptions", num_splits=2)
    graph.operator("ADD", [head, head], [doubled], "AddOptions")
    graph.operator("CONCATENATION", [tail, doubled], [joined], "ConcatenationOptions", axis=1)
    graph.outputs(joined)
    net, values = circlet.Interpreter(graph.build()), ramp(2, 6)
    for cut in 2, 5, 0, 2, 6:
        with pytest.raises(circlet.ExecutionError, match="do not add up"):
            net.run(values, np.int32([cut, 7]))
        expected = np.hstack([values[:, cut:], 2 * values[:, :cut]])
        assert_results(net.run(values, np.int32([cut, -1])), [expected])


@pytest.mark.parametrize(
    ("axis", "count", "outputs", "message"),
    [
        (1, 2, ["float32"] * 2, "axis 1 has length 5, no multiple of 2 pieces"),
        (2, 2, ["float32"] * 2, "axis 2 is out of range for rank 2"),
        (-3, 2, ["float32"] * 2, "axis -3 is out of range for rank 2"),
        ([0, 1], 2, ["float32"] * 2, "has shape [2], expected one value"),
        (0, 0, ["float32"] * 2, "it has 2 outputs, but num_splits is 0"),
        (0, 2, ["float32", "int32"], "is int32, expected float32"),
    ],
)
def test_split_refusals(axis, count, outputs, message):
    inputs = [axis, ramp(2, 5)]
    refuses(message, "SPLIT", inputs, "SplitOptions", num_splits=count, outputs=outputs)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([2, 2], "the sizes [2, 2] do not add up to the axis's length, 5"),
        ([6, -1], "the sizes [6, -1] do not add up to the axis's length, 5"),
        ([-1, -1], "the sizes [-1, -1] have more than one -1"),
        ([7, -2], "the sizes [7, -2] have a negative one other than -1"),
        ([1, 2, 2], "has shape [3], expected [2]"),
    ],
)
def test_split_v_refusals(sizes, message):
    inputs = [ramp(5), sizes, 0]
    refuses(message, "SPLIT_V", inputs, "SplitVOptions", num_splits=2, outputs=["float32"] * 2)

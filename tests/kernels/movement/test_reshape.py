import numpy as np
import pytest

from comparison import Input, Output, assert_gives, single_operator
from movement_checks import (
    ALL_TYPES,
    PEER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    sparse_matrix,
    trials,
)


def test_reshape_is_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        values = random_tensor(rng, random_shape(rng, 1), dtype)
        shape = rng.permutation([*values.shape, 1]).tolist()
        check("RESHAPE", [values, shape], values.reshape(shape), like="micro")


def test_reshape_takes_every_type_and_a_run_time_shape_with_a_rest():
    for rng, dtype in trials(ALL_TYPES):
        values = random_tensor(rng, random_shape(rng), dtype)
        shape = rng.permutation([*values.shape[1:], -1])
        check("RESHAPE", [values, operand(rng, shape)], values.reshape(shape))


@pytest.mark.parametrize(
    ("old", "wanted", "new"),
    [
        ([2, 3], [-1], [6]),
        ([0, 3], [-1, 3], [0, 3]),
        ([0, 6], [0, -1, 2], [0, 3, 2]),
        ([1], [], []),
    ],
)
def test_reshape_reads_its_input_or_its_options_but_no_stale_shape(old, wanted, new):
    check("RESHAPE", [ramp(*old), np.int32(wanted)], ramp(*new))
    check("RESHAPE", [ramp(*old)], ramp(*new), "ReshapeOptions", new_shape=wanted)


def test_old_files_spell_a_scalar_with_a_zero():
    check("RESHAPE", [ramp(1)], ramp(), "ReshapeOptions", new_shape=[0])


def test_reshape_falls_back_on_the_declared_shape():
    model = single_operator("RESHAPE", [Input(ramp(6))], [Output([3, 2])])
    assert_gives(model, [ramp(6)], [ramp(3, 2)])


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([4, -1], "the new shape [4, -1] does not hold the 6 values of [2, 3]"),
        ([0, -1], "the new shape [0, -1] does not hold the 6 values of [2, 3]"),
        ([-1, -1], "the new shape [-1, -1] has more than one -1"),
        ([-2, -3], "the new shape [-2, -3] has a negative length"),
    ],
)
def test_reshape_refusals(shape, message):
    refuses(message, "RESHAPE", [ramp(2, 3), shape])


@pytest.mark.parametrize(
    ("axes", "shape"),
    [([], [2, 3]), ([0], [2, 1, 3, 1]), ([-1, 2], [1, 2, 3]), ([2, -3], [1, 2, 3, 1])],
)
def test_squeeze_is_like_litert(axes, shape):
    inputs, expected = [ramp(1, 2, 1, 3, 1)], ramp(*shape)
    check("SQUEEZE", inputs, expected, "SqueezeOptions", squeeze_dims=axes, like="litert")


def test_squeeze_refuses_a_longer_axis():
    message = "axis 1 of [1, 2] is not of length 1"
    refuses(message, "SQUEEZE", [ramp(1, 2)], "SqueezeOptions", squeeze_dims=[-1])


def test_expand_dims_is_like_litert():
    for rng, dtype in trials(PEER_TYPES):
        values = random_tensor(rng, random_shape(rng), dtype)
        axis = int(rng.integers(-values.ndim - 1, values.ndim + 1))
        inputs = [values, operand(rng, axis)]
        check("EXPAND_DIMS", inputs, np.expand_dims(values, axis), like="litert")


def test_expand_dims_refuses_an_axis_beyond_the_new_rank():
    refuses("axis 3 is out of range for rank 3", "EXPAND_DIMS", [ramp(1, 2), 3])


def test_densify():
    stored = sparse_matrix(np.float32([5, 6, 7]))
    check("DENSIFY", [stored], np.float32([[5, 0, 6], [0, 7, 0]]), like="litert")

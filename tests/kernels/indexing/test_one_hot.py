import numpy as np
import pytest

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


@pytest.mark.parametrize(
    ("types", "peer"), [(["float32", "int8", "bool"], "litert"), (ALL_TYPES, None)]
)
def test_indices_out_of_range_leave_all_off(types, peer):
    for rng, dtype in trials(types):
        depth, shape = int(rng.integers(1 if peer else 0, 6)), random_shape(rng, 0, 3)
        indices, axis = (
            np.asarray(rng.integers(-1, depth + 1, shape)),
            rng.integers(-1, len(shape) + 1),
        )
        on, off = (random_tensor(rng, [], dtype) for _ in range(2))
        expected = np.moveaxis(np.where(indices[..., None] == np.arange(depth), on, off), -1, axis)
        inputs = [indices, operand(rng, depth), operand(rng, on, dtype), operand(rng, off, dtype)]
        check("ONE_HOT", inputs, expected, "OneHotOptions", axis=axis, like=peer)


def test_a_long_index_does_not_wrap():
    check("ONE_HOT", [np.int64([2**32]), 2, 1, 0], np.int32([[0, 0]]), "OneHotOptions", axis=-1)


def test_refusals():
    refuses("the depth is -1, expected 0 or more", "ONE_HOT", [[0], -1, ramp(), ramp()])
    refuses("is int32, expected float32", "ONE_HOT", [[0], 2, ramp(), 0])

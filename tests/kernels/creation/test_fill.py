import numpy as np
import pytest

from comparison import Input
from movement_checks import (
    ALL_TYPES,
    NUMBER_TYPES,
    PEER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES, "litert"), (ALL_TYPES, None)])
def test_fill(types, peer):
    for rng, dtype in trials(types):
        shape, value = random_shape(rng, 1, 6, 1 if peer else 0), random_tensor(rng, [], dtype)
        inputs = [operand(rng, shape, "int64"), operand(rng, value, dtype)]
        check("FILL", inputs, np.full(shape, value, dtype), like=peer)


def test_fill_makes_a_scalar():
    check("FILL", [np.int32([]), np.array(7, np.float32)], np.float32(7))


def test_fill_refusals():
    refuses("the negative shape [2, -1]", "FILL", [[2, -1], ramp()])
    refuses("the limit array_bytes", "FILL", [np.int32([2**20, 2**20]), ramp()])
    refuses("has shape [2], expected one value", "FILL", [[2], ramp(2)])


def test_zeros_like():
    for rng, dtype in trials(NUMBER_TYPES, each=2):
        values = random_tensor(rng, random_shape(rng), dtype)
        check("ZEROS_LIKE", [values], np.zeros_like(values))


def test_zeros_like_ignores_the_zero_point_as_micro_does():
    details = {"scale": 1.0, "zero_point": 5}
    inputs = [Input(np.int8([1, 2]), **details)]
    check("ZEROS_LIKE", inputs, np.int8([0, 0]), quantization=details, like="micro")


def test_a_long_row_is_filled_to_its_end():
    check("FILL", [[2, 70_001], np.array(7, np.int8)], np.full((2, 70_001), 7, np.int8))

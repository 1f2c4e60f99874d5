import numpy as np
import pytest

from comparison import Constant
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


@pytest.mark.parametrize(
    ("types", "shortest", "peer"),
    [(["float32", "int8", "int32"], 1, "litert"), (ALL_TYPES, 0, None)],
)
def test_tile(types, shortest, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        counts = rng.integers(shortest, 4, values.ndim)
        check("TILE", [values, operand(rng, counts, "int64")], np.tile(values, counts), like=peer)


@pytest.mark.parametrize(
    ("name", "types", "peer"),
    [("BROADCAST_TO", PEER_TYPES, "litert"), ("BroadcastTo", ALL_TYPES, None)],
)
def test_broadcast_to(name, types, peer):
    for rng, dtype in trials(types):
        shape = random_shape(rng, 1, 5, shortest=1 if peer else 0)
        smaller = [rng.choice([1, length]) for length in shape[rng.integers(len(shape) + 1) :]]
        values = random_tensor(rng, smaller, dtype)
        check(name, [values, operand(rng, shape)], np.broadcast_to(values, shape), like=peer)


def test_nothing_repeated_very_often_is_nothing():
    check("TILE", [ramp(0, 2), Constant(np.int64([2**62, 2]))], ramp(0, 4))


def test_refusals():
    refuses("the multiples are [-1], expected 0 or more", "TILE", [ramp(2), [-1]])
    refuses("the multiples are [1, 1], expected 0 or more", "TILE", [ramp(2), [1, 1]])
    refuses("the limit array_bytes", "TILE", [ramp(2, 2), [2**31 - 1] * 2])
    refuses("the shape [2] does not broadcast to [2, 3]", "BROADCAST_TO", [ramp(2), [2, 3]])
    refuses("the shape [1, 2] does not broadcast to [2]", "BROADCAST_TO", [ramp(1, 2), [2]])
    refuses("the negative shape [-1]", "BROADCAST_TO", [ramp(1), [-1]])

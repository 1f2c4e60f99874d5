import numpy as np
import pytest

from movement_checks import (
    ALL_TYPES,
    PEER_TYPES,
    check,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


def test_reverse_is_like_litert():
    for rng, dtype in trials(PEER_TYPES):
        values = random_tensor(rng, random_shape(rng, 1), dtype)
        axis = int(rng.integers(-values.ndim, values.ndim))
        check("REVERSE_V2", [values, [axis]], np.flip(values, axis), like="litert")


def test_reverse_takes_every_type_and_axes_that_are_no_neighbours():
    for rng, dtype in trials(ALL_TYPES):
        values = random_tensor(rng, random_shape(rng, 1), dtype)
        axes = rng.permutation(values.ndim)[: rng.integers(values.ndim + 1)]
        check("REVERSE_V2", [values, axes], np.flip(values, tuple(axes)))


@pytest.mark.parametrize(("types", "peer"), [(["float32", "int16"], "litert"), (ALL_TYPES, None)])
def test_reverse_sequence(types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 2, 4), dtype)
        batch, time = rng.permutation(values.ndim)[:2]
        lengths = rng.integers(values.shape[time] + 1, size=values.shape[batch])
        expected = values.copy()
        for place in np.ndindex(values.shape):
            other, length = list(place), lengths[place[batch]]
            other[time] = length - 1 - place[time] if place[time] < length else place[time]
            expected[place] = values[tuple(other)]
        options = {"batch_dim": batch, "seq_dim": time, "like": peer}
        check("REVERSE_SEQUENCE", [values, lengths], expected, "ReverseSequenceOptions", **options)


def test_reverse_refuses_an_axis_named_twice():
    refuses("the axes [1, -1] name one twice", "REVERSE_V2", [ramp(2, 2), [1, -1]])


@pytest.mark.parametrize(
    ("lengths", "time", "message"),
    [
        ([1, 4], 1, "a sequence has length 4, expected 0 to 3"),
        ([-1, 1], 1, "a sequence has length -1, expected 0 to 3"),
        ([1], 1, "has shape [1], expected [2]"),
        ([1, 1], 0, "batch_dim and seq_dim are both axis 0"),
    ],
)
def test_reverse_sequence_refusals(lengths, time, message):
    inputs = [ramp(2, 3), lengths]
    refuses(message, "REVERSE_SEQUENCE", inputs, "ReverseSequenceOptions", seq_dim=time)

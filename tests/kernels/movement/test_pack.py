import numpy as np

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


def check_both_ways(rng, dtype, shape, like=None):
    layers = [random_tensor(rng, shape, dtype) for _ in range(rng.integers(1, 5))]
    count, axis = len(layers), int(rng.integers(-len(shape) - 1, len(shape) + 1))
    packed = np.stack(layers, axis)
    check("PACK", layers, packed, "PackOptions", values_count=count, axis=axis, like=like)
    check("UNPACK", [packed], layers, "UnpackOptions", num=count, axis=axis, like=like)


def test_are_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        check_both_ways(rng, dtype, random_shape(rng, 1, 3), like="micro")


def test_take_every_type_scalars_and_empty_tensors():
    for rng, dtype in trials(ALL_TYPES):
        check_both_ways(rng, dtype, random_shape(rng, 0, 3, shortest=0))


def test_refusals():
    pair = [ramp(2), ramp(3)]
    refuses("has shape [3], expected [2]", "PACK", pair, "PackOptions", values_count=2)
    refuses("it has 2 inputs, but values_count is 3", "PACK", pair, "PackOptions", values_count=3)
    refuses("it has 1 outputs, but num is 2", "UNPACK", [ramp(2)], "UnpackOptions", num=2)
    refuses("axis 0 has length 2, but there are 1", "UNPACK", [ramp(2)], "UnpackOptions", num=1)

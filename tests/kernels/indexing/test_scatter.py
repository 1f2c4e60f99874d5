import numpy as np
import pytest

from movement_checks import (
    ALL_TYPES,
    NUMBER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


@pytest.mark.parametrize(
    ("types", "peer"), [(["float32", "int8", "bool"], "litert"), (NUMBER_TYPES, None)]
)
def test_scatter_nd_adds_up_repeats(types, peer):
    for rng, dtype in trials(types):
        shortest = 1 if peer else 0
        shape, outer = random_shape(rng, 1, 3), random_shape(rng, shortest, 2, shortest)
        depth = rng.integers(shortest, len(shape) + 1)
        indices = (rng.random([*outer, depth]) * shape[:depth]).astype(np.int32)
        updates, expected = random_tensor(rng, outer + shape[depth:], dtype), np.zeros(shape, dtype)
        for place in np.ndindex(*outer):
            expected[(*indices[place], ...)] += updates[place]
        check("SCATTER_ND", [indices, updates, operand(rng, shape)], expected, like=peer)


@pytest.mark.parametrize(
    ("types", "peer"), [(["float32", "int8", "int64"], "litert"), (ALL_TYPES, None)]
)
def test_sparse_to_dense_keeps_the_last_of_repeats(types, peer):
    for rng, dtype in trials(types):
        shape, count = random_shape(rng, 1, 4), rng.integers(1 if peer else 0, 9)
        indices = rng.integers(shape, size=(count, len(shape)))
        values, default = (random_tensor(rng, s, dtype) for s in ([count] * rng.integers(2), []))
        expected = np.full(shape, default, dtype)
        for index, value in zip(indices, np.broadcast_to(values, count), strict=True):
            expected[tuple(index)] = value
        inputs = [indices, operand(rng, shape), values, operand(rng, default, dtype)]
        check("SPARSE_TO_DENSE", inputs, expected, like=peer)


@pytest.mark.parametrize(("indices", "expected"), [(1, [9, 5, 9]), ([0, 2], [5, 9, 5])])
def test_sparse_to_dense_takes_plain_positions(indices, expected):
    check("SPARSE_TO_DENSE", [indices, [3], 5, 9], np.int32(expected), like="litert")


def test_refusals():
    indices, message = np.int32([[0, 3]]), "the index [0, 3] is out of range for the axes [2, 3]"
    refuses(message, "SCATTER_ND", [indices, ramp(1), [2, 3]])
    refuses(message, "SPARSE_TO_DENSE", [indices, [2, 3], ramp(1), ramp()])
    refuses("has shape [1], expected [1, 4]", "SCATTER_ND", [indices, ramp(1), [2, 3, 4]])
    refuses("indices have 2 components for rank 1", "SCATTER_ND", [indices, ramp(1), [2]])
    refuses("2 components for rank 1", "SPARSE_TO_DENSE", [indices, [2], ramp(1), ramp()])
    refuses("has shape [2], expected [1]", "SPARSE_TO_DENSE", [indices, [2, 4], ramp(2), ramp()])

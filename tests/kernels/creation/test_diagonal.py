import numpy as np
import pytest

from movement_checks import (
    NUMBER_TYPES,
    PEER_TYPES,
    check,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES, "litert"), (NUMBER_TYPES, None)])
def test_both_operators(types, peer):
    for rng, dtype in trials(types):
        matrices = random_tensor(rng, random_shape(rng, 2, 4, 1 if peer else 0), dtype)
        places = np.arange(min(matrices.shape[-2:]))
        diagonal = random_tensor(rng, [*matrices.shape[:-2], len(places)], dtype)
        replaced, square = matrices.copy(), np.zeros((*diagonal.shape, len(places)), dtype)
        replaced[..., places, places] = square[..., places, places] = diagonal
        check("MATRIX_SET_DIAG", [matrices, diagonal], replaced, like=peer)
        check("MATRIX_DIAG", [diagonal], square, like=peer)


def test_refusals():
    refuses("is a scalar, expected rank 1 or more", "MATRIX_DIAG", [ramp()])
    refuses("has shape [3], expected rank 2 or more", "MATRIX_SET_DIAG", [ramp(3), ramp(3)])
    refuses("has shape [3], expected [2]", "MATRIX_SET_DIAG", [ramp(3, 2), ramp(3)])

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, single_operator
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


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES, "litert"), (ALL_TYPES, None)])
def test_starts_are_clamped(types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        update = random_tensor(rng, rng.integers(1 if peer else 0, np.add(values.shape, 1)), dtype)
        starts = rng.integers(-2, 6, values.ndim)
        first = np.clip(starts, 0, np.subtract(values.shape, update.shape))
        expected = values.copy()
        expected[tuple(map(slice, first, first + update.shape))] = update
        inputs = [values, update, operand(rng, starts, rng.choice(["int32", "int64"]))]
        check("DYNAMIC_UPDATE_SLICE", inputs, expected, like=peer)


def test_a_run_leaves_no_trace_in_a_constant_operand():
    inputs = [Constant(ramp(3)), Constant([9.0]), Input(np.int32([0]))]
    net = circlet.Interpreter(single_operator("DYNAMIC_UPDATE_SLICE", inputs, [Output()]))
    assert [net.run([start])[0].tolist() for start in (0, 2)] == [[9, 1, 2], [0, 1, 9]]


def test_refuses_too_large_an_update():
    message = "an update of shape [3] does not fit in [2]"
    refuses(message, "DYNAMIC_UPDATE_SLICE", [ramp(2), ramp(3), [0]])

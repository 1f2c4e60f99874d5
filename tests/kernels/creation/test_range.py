import numpy as np
import pytest

from comparison import Constant, Input, Output, assert_like_litert, feed, single_operator
from movement_checks import check, operand, refuses, trials


def test_is_like_litert_to_the_last_bit():
    for rng, dtype in trials(["float32", "int32", "int64"], each=10):
        start, delta = rng.uniform(-50, 50), rng.choice([-1, 1]) * rng.uniform(1, 4)
        bounds = start, start + delta * rng.uniform(2, 200), delta
        inputs = [operand(rng, bound, dtype) for bound in np.array(bounds).astype(dtype)]
        model = single_operator("RANGE", inputs, [Output([1], dtype)])
        assert_like_litert(model, feed(inputs), tolerance=0)


@pytest.mark.parametrize("bounds", [(3, 3, 1), (-(2**31), 2**31 - 1, 2**30), (5, 0, -2)])
def test_empty_wide_and_falling_ranges(bounds):
    check("RANGE", list(bounds), np.int32(range(*bounds)))


@pytest.mark.parametrize("kind", [Input, Constant])
@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ((0, 1, 0), "steps of 0.0 do not lead from 0.0 to 1.0"),
        ((2, 1, 1), "steps of 1.0 do not lead from 2.0 to 1.0"),
        ((0, np.inf, 1), "steps of 1.0 do not lead from 0.0 to inf"),
        ((np.nan, 1, 1), "steps of 1.0 do not lead from nan to 1.0"),
        ((0, 1e30, 1), "the limit array_bytes"),
    ],
)
def test_refusals(kind, bounds, message):
    refuses(message, "RANGE", [kind(bound) for bound in np.float32(bounds)])

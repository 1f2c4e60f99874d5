import numpy as np
import pytest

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


def spread(values, value, lows, highs, gaps):
    shape = np.maximum((np.array(values.shape) - 1) * (gaps + 1) + 1, 0) + lows + highs
    if shape.min() < 0:
        return None
    result = np.full(shape, value, values.dtype)
    for place in np.ndindex(values.shape):
        target = lows + place * (gaps + 1)
        if ((target >= 0) & (target < shape)).all():
            result[tuple(target)] = values[place]
    return result


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES, "litert"), (ALL_TYPES, None)])
def test_dilate(types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 4, 1 if peer else 0), dtype)
        value, steps = random_tensor(rng, [], dtype), rng.integers(1, 4, values.ndim)
        inputs = [values, operand(rng, steps), operand(rng, value, dtype)]
        check("DILATE", inputs, spread(values, value, 0, 0, steps - 1), like=peer)


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES * 3, "litert"), (ALL_TYPES, None)])
def test_stablehlo_pad_adds_and_cuts(types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 3, 1 if peer else 0), dtype)
        value, gaps = random_tensor(rng, [], dtype), rng.integers(0, 3, values.ndim)
        lows, highs = rng.integers(-3, 5, (2, values.ndim))
        options = {"edge_padding_low": lows, "edge_padding_high": highs, "interior_padding": gaps}
        problem = "STABLEHLO_PAD", [values, value]
        expected = spread(values, value, lows, highs, gaps)
        if expected is None:
            refuses("negative shape", *problem, "StablehloPadOptions", outputs=[dtype], **options)
        else:
            like = peer if expected.size else None
            check(*problem, expected, "StablehloPadOptions", like=like, **options)


def test_refusals():
    refuses("the dilations [0] have one below 1", "DILATE", [ramp(2), [0], ramp()])
    problem = "STABLEHLO_PAD", [ramp(2), ramp()], "StablehloPadOptions"
    edges = {"edge_padding_low": [0], "edge_padding_high": [0]}
    refuses("the paddings are [0], [0] and [], expected 1 numbers in each", *problem, **edges)
    refuses("the interior padding [-1] has a negative", *problem, **edges, interior_padding=[-1])

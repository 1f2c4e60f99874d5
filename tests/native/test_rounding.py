"""The rounding rules against exact fractions, and their vector forms against the rules."""

import math
from fractions import Fraction

import numpy as np
import pytest

from circlet.native import rounding
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.linear_sum import Plane, fit_linear_sum
from circlet.native.routines.quantized_functions import rescaled
from tapes import run_calls

INT32 = np.iinfo(np.int32)


def half_up(fraction):
    return math.floor(fraction + Fraction(1, 2))


def half_away(fraction):
    return half_up(fraction) if fraction >= 0 else -half_up(-fraction)


def sums(rng):
    sizes = rng.integers(INT32.min, INT32.max, 400) >> rng.integers(0, 31, 400)
    return np.concatenate([sizes, np.arange(-70, 70), [INT32.min, INT32.max]])


def test_round_away_is_not_fooled_by_the_float_below_a_half():
    values = np.array([0.5, -0.5, 2.5, -2.5, np.nextafter(0.5, 0), 2.0**52 + 1])
    assert rounding.round_away(values).tolist() == [1, -1, 3, -3, 0, 2**52 + 1]


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [(0.5, (2**30, 0)), (3.0, (3 * 2**29, 2)), (1 - 2**-40, (2**30, 1)), (2**-40, (0, 0))],
)
def test_split_multiplier(ratio, expected):
    assert rounding.split_multiplier(ratio) == expected


@pytest.mark.parametrize("exponent", [0, -1, -2, -9, -31])
@pytest.mark.parametrize("multiplier", [2**30, 1_518_500_250, 2**31 - 1])
def test_rescale_twice_rounds_up_and_then_away(multiplier, exponent):
    values = sums(np.random.default_rng(0))
    products = [half_up(Fraction(int(value) * multiplier, 2**31)) for value in values]
    expected = [half_away(Fraction(product, 2**-exponent)) for product in products]
    assert rounding.rescale_twice(values, multiplier, exponent).tolist() == expected


@pytest.mark.parametrize("ratio", [2**-33, 2**-32, 1e-6, 0.25, 0.3, 0.5, 0.99, 1.0, 37.7, 2.0**29])
@pytest.mark.parametrize(
    ("dtype", "limits"),
    [
        ("int32", (0, INT32.min, INT32.max)),
        ("int16", (0, -32768, 32767)),
        ("int8", (-5, -128, 127)),
        ("int8", (-5, -5, 100)),
        ("uint8", (200, 0, 255)),
    ],
)
def test_vector_rescaling_equals_the_rule(ratio, dtype, limits):
    values = sums(np.random.default_rng(1))
    function, parameters = rescaled("identity", np.dtype(dtype), limits, [0], [ratio])
    results = np.zeros(len(values), dtype)
    run_calls(map_call(function, results, [values.astype(np.int32)], parameters))
    zero_point, low, high = limits
    assert (
        results.tolist()
        == np.clip(rounding.rescale(values, ratio) + zero_point, low, high).tolist()
    )


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_fitted_sum_gives_every_entry_of_its_table(dtype):
    rng, limits, fits = np.random.default_rng(0), np.iinfo(dtype), 0
    values = np.arange(limits.min, limits.max + 1)
    for _ in range(200):
        slopes, intercept = (
            rng.uniform(-1, 1, 2) * 2.0 ** rng.integers(-6, 7, 2),
            rng.uniform(-9, 99),
        )

        def exact(x, y, slopes=slopes, intercept=intercept):
            real = x * slopes[0] + y * slopes[1] + intercept + 1e-6 * np.sin(x * y)
            return np.floor(real).astype(np.int64)

        if formula := fit_linear_sum(
            exact, np.dtype(dtype), Plane(slopes, intercept, 1e-6, 3, 120)
        ):
            results, operands = np.zeros((256, 256), dtype), values.astype(dtype)
            run_calls(map_call(formula[0], results, [operands[:, None], operands], formula[1]))
            np.testing.assert_array_equal(results, exact(values[:, None], values).clip(3, 120))
            fits += 1
    assert fits > 100


def test_a_table_that_is_not_linear_gets_no_fit():
    def halves_to_even(x, y):
        return np.rint((x + y) / 2).astype(np.int64)

    plane = Plane((0.5, 0.5), 0.5, 1e-9, -128, 127)
    assert fit_linear_sum(halves_to_even, np.dtype("int8"), plane) is None

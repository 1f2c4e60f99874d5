import math

import numpy as np
import pytest

import circlet
from circlet.kernels.linear import winograd_method
from circlet.native.codegen.backends import instruction_set
from circlet.native.routines.winograd import Winograd
from comparison import Constant, Input, Output, assert_gives, single_operator
from layer_samples import FLOAT, INT8, UINT8, Geometry, check_dense, dense_sample, generator, pick

SAME = {"stride_h": 1, "stride_w": 1, "padding": "SAME"}


@pytest.fixture
def whatever_it_costs(monkeypatch):
    """Layers take the routine wherever they can."""
    monkeypatch.setattr(winograd_method, "LEAST_SAVING", -math.inf)


def routines(calls):
    return [call.routine for call in calls if isinstance(call.routine, Winograd)]


def geometry_of(sizes, taps=(3, 3), padding="SAME"):
    return Geometry(list(sizes), list(taps), [1, 1], [1, 1], padding)


@pytest.mark.usefixtures("whatever_it_costs")
@pytest.mark.parametrize(
    ("sizes", "taps", "depth", "channels"),
    [
        ((17, 22), (3, 3), 40, 24),
        ((3, 4), (3, 3), 6, 67),
        ((1, 41), (1, 3), 16, 32),
        ((9, 10), (2, 3), 12, 5),
        ((13, 6), (5, 1), 32, 16),
    ],
)
@pytest.mark.parametrize("form", [FLOAT, INT8, UINT8], ids=str)
def test_equals_the_plain_sum(form, sizes, taps, depth, channels, calls):
    rng = generator(depth, form)
    geometry = geometry_of(sizes, taps, pick(rng, ["SAME", "VALID"]))
    check_dense(dense_sample(rng, form, geometry, 1, depth, channels), geometry)
    assert routines(calls)


def test_a_wide_3x3_layer_takes_it_and_a_small_one_does_not(calls):
    rng = generator(0, FLOAT)
    for size, count in (4, 0), (32, 1):
        geometry = geometry_of((size, size))
        check_dense(dense_sample(rng, FLOAT, geometry, 1, size, size), geometry)
        assert len(routines(calls)) == count


@pytest.mark.usefixtures("whatever_it_costs")
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")
@pytest.mark.parametrize("operand", ["source", "weights"])
def test_nan_and_infinity_reach_only_their_own_sums(operand, calls):
    rng, geometry = generator(0, FLOAT), geometry_of((17, 22), padding="VALID")
    sample = dense_sample(rng, FLOAT, geometry, 1, 40, 24)
    sample.activation, values = "NONE", getattr(sample, operand).values
    values.flat[rng.integers(values.size, size=4)] = np.nan, np.inf, -np.inf, np.inf
    check_dense(sample, geometry)
    assert routines(calls)


@pytest.mark.usefixtures("whatever_it_costs")
def test_inputs_whose_transform_overflows(calls):
    values = np.full((1, 8, 8, 4), 3e38, np.float32)
    values[:, ::2] *= -1
    weights = np.zeros((4, 3, 3, 4), np.float32)
    weights[:, 1, 1] = np.eye(4)
    operands = [Input(values), Constant(weights)]
    model = single_operator("CONV_2D", operands, [Output()], "Conv2DOptions", **SAME)
    assert_gives(model, [values], [values])
    assert routines(calls)


@pytest.mark.usefixtures("whatever_it_costs")
@pytest.mark.parametrize(("depth", "outputs"), [(226, 16), (228, 8)])
def test_the_largest_sums_take_a_form_that_is_exact(depth, outputs, calls):
    """9 * 128 * 128 * depth passes 2**25 between these, and F(4x4, 3x3) takes six bits."""
    values = np.full((1, 16, 16, depth), -128, np.int8)
    weights = Constant(np.full((16, 3, 3, depth), -128, np.int8), scale=1.0)
    total = 9 * 128 * 128 * depth
    operands = [Input(values, scale=1.0), weights, Constant(np.int32([5 - total] * 16), scale=1.0)]
    output, options = Output((), "int8", scale=1.0), SAME | {"padding": "VALID"}
    model = single_operator("CONV_2D", operands, [output], "Conv2DOptions", **options)
    assert_gives(model, [values], [np.full((1, 14, 14, 16), 5, np.int8)])
    [routine] = routines(calls)
    assert routine.down.outputs * routine.across.outputs == outputs


@pytest.mark.usefixtures("whatever_it_costs")
@pytest.mark.parametrize(("size", "vectors"), [(24, 1), (4, 10)])
def test_threads_change_no_bit(size, vectors):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1, size, size, 64)).astype(np.float32)
    shape = vectors * instruction_set().code.lanes, 3, 3, 64
    operands = [Input(values), Constant(rng.normal(size=shape).astype(np.float32))]
    model = single_operator("CONV_2D", operands, [Output()], "Conv2DOptions", **SAME)
    alone, shared = (circlet.Interpreter(model, threads=n).run(values)[0] for n in (1, 2))
    np.testing.assert_array_equal(alone, shared)

"""No peer here runs these, so they are held against luci-interpreter's formulas."""

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, feed, random_values, single_operator

EPSILON = 2**-7
TABLES = {"INSTANCE_NORM": "InstanceNormOptions", "RMS_NORM": "RmsNormOptions"}


def norm(name, inputs, **options):
    return single_operator(
        name, inputs, [Output()], TABLES[name], format="circle", epsilon=EPSILON, **options
    )


@pytest.mark.parametrize(("shape", "axis"), [((2, 3, 5, 4), 3), ((2, 4, 7), 1), ((1, 1, 1, 4), 3)])
@pytest.mark.parametrize(("gammas", "betas"), [(4, 4), (1, 4), (4, 1)])
@pytest.mark.parametrize(("activation", "low"), [("NONE", -np.inf), ("RELU", 0)])
def test_instance_norm(shape, axis, gammas, betas, activation, low):
    rng = np.random.default_rng(0)
    x, gamma, beta = (random_values(rng, size, "float32") for size in (shape, gammas, betas))
    x += 1000
    expected = np.empty_like(x)
    for image, channel in np.ndindex(len(x), 4):
        plane = np.moveaxis(x, axis, 1)[image, channel].astype(np.float64)
        gain = gamma[channel % gammas] / np.sqrt(np.mean(plane**2) - plane.mean() ** 2 + EPSILON)
        result = plane * gain + beta[channel % betas] - plane.mean() * gain
        np.moveaxis(expected, axis, 1)[image, channel] = np.maximum(result, low)
    inputs = [Input(x), Constant(gamma), Input(beta)]
    model = norm("INSTANCE_NORM", inputs, fused_activation_function=activation)
    assert_gives(model, feed(inputs), [expected])


@pytest.mark.parametrize("shape", [(6,), (3, 6), (2, 3, 6), (2, 1, 3, 6)])
@pytest.mark.parametrize("gammas", [1, 6])
def test_rms_norm(shape, gammas):
    rng = np.random.default_rng(0)
    x, gamma, beta = (random_values(rng, size, "float32") for size in (shape, gammas, 6))
    expected = gamma * np.apply_along_axis(
        lambda row: row / np.sqrt(row @ row / 6 + EPSILON), -1, x
    )
    inputs = [Input(x), Constant(gamma)]
    assert_gives(norm("RMS_NORM", inputs), [x], [expected])
    assert_gives(norm("RMS_NORM", [*inputs, Constant(beta)]), [x], [expected + beta])


def test_squares_past_float32_do_not_overflow():
    x = np.float32([1e30, -1e30])
    assert_gives(norm("RMS_NORM", [Input(x), Constant([2.0])]), [x], [np.float32([2, -2])])


@pytest.mark.parametrize(
    ("name", "shape", "gamma", "message"),
    [
        ("INSTANCE_NORM", (2, 3), [1.0], "expected rank 3 or 4"),
        ("INSTANCE_NORM", (1, 3, 2), [1.0, 1.0], "has 2 values, expected 1 or one per channel, 3"),
        ("RMS_NORM", (2, 3), [1.0, 1.0], "has 2 values, expected 1 or one per channel, 3"),
        ("RMS_NORM", (2, 3), [1], "is int32, expected float32"),
        ("RMS_NORM", (), [1.0], "is a scalar"),
    ],
)
def test_refusals(name, shape, gamma, message):
    x = np.zeros(shape, np.float32)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(norm(name, [Input(x), Constant(gamma), Constant([0.0])])).run(x)

import numpy as np
import pytest

import circlet
from circlet.native.routines.dense import Dense
from comparison import Constant, Input, Output, assert_gives, feed, single_operator
from layer_samples import (
    CHANNELS,
    FLOAT,
    INT8,
    INT16,
    UINT8,
    Form,
    Geometry,
    Sample,
    check_dense,
    dense_sample,
    generator,
    ones,
    pick,
)

FORMS = [
    INT8,
    UINT8,
    INT16,
    FLOAT._replace(judge="litert"),
    Form("int8", "int8", None, "twice", is_per_channel=False),
    Form("int8", "int4", "int32", "micro"),
    Form("uint8", "uint8", "int32", "twice"),
    Form("int16", "int16", "int64", "wide"),
    Form("float32", "float16", "float16", "float"),
    Form("float16", "float16", "float16", "float"),
    Form("float32", "int8", "float32", "litert"),
    Form("float32", "uint4", "float32", "float"),
]
DENSE_FORMS = [
    *FORMS,
    Form("int16", "int8", "int32", "micro"),
    Form("int16", "int8", None, "micro"),
    Form("float32", "int8", "float32", "litert", is_per_channel=False),
    Form("float32", "int4", "float32", "litert"),
]


def depthwise_sample(rng, form, geometry, multiplier=1, depth=None, **details):
    depth = depth or pick(rng, CHANNELS)
    source_shape = pick(rng, [1, 1, 2]), *geometry.sizes, depth
    return Sample(rng, form, source_shape, (1, *geometry.taps, depth * multiplier), 3, **details)


def check_depthwise(sample, geometry):
    multiplier = sample.channels // sample.source.values.shape[3]
    options = geometry.options | {"depth_multiplier": multiplier}
    sample.check(
        *("DEPTHWISE_CONV_2D", sample.operands, "DepthwiseConv2DOptions", options),
        lambda source, weights: geometry.convolve(source, weights.swapaxes(0, 3)),
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", DENSE_FORMS, ids=str)
def test_convolution(form, seed):
    rng = generator(seed, form)
    geometry = Geometry.random(rng)
    is_symmetric_hybrid = form.source == "float32" and not form.is_per_channel
    groups = 1 if seed % 2 == 0 or is_symmetric_hybrid else pick(rng, [1, 2, 3])
    check_dense(dense_sample(rng, form, geometry, groups), geometry)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_depthwise_convolution(form, seed):
    rng = generator(seed, form)
    geometry = Geometry.random(rng)
    multiplier = 1 if seed % 2 == 0 else pick(rng, [1, 2, 3, 8])
    check_depthwise(depthwise_sample(rng, form, geometry, multiplier), geometry)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", [FLOAT, INT8, UINT8], ids=str)
def test_the_usual_3x3_layers_on_wide_images(form, seed):
    rng = generator(seed, form)
    stride, width = pick(rng, [1, 1, 2]), pick(rng, [8, 14, 16, 25, 32, 48])
    geometry = Geometry([pick(rng, [4, 7, 16]), width], [3, 3], [stride] * 2, [1, 1], "SAME")
    depth, channels = pick(rng, [3, 8, 16, 32, 64]), pick(rng, [8, 16, 32, 64])
    check_dense(dense_sample(rng, form, geometry, 1, depth, channels), geometry)
    check_depthwise(depthwise_sample(rng, form, geometry, 1, channels), geometry)


@pytest.mark.parametrize("form", [INT8, UINT8, INT16], ids=str)
def test_dead_channels_and_left_shifts(form):
    rng = generator(0, form)
    geometry = Geometry.random(rng)
    check_dense(dense_sample(rng, form, geometry, channels=24, is_extreme=True), geometry)
    check_depthwise(depthwise_sample(rng, form, geometry, depth=24, is_extreme=True), geometry)


@pytest.mark.parametrize("form", [FLOAT, INT8, INT16], ids=str)
def test_filters_and_biases_given_at_run_time(form):
    rng = generator(0, form)
    geometry, live = Geometry.random(rng), pick(rng, [["weights"], ["bias"], ["weights", "bias"]])
    check_dense(dense_sample(rng, form, geometry, pick(rng, [1, 2]), live=live), geometry)
    check_depthwise(depthwise_sample(rng, form, geometry, live=live), geometry)


@pytest.mark.parametrize("form", [INT8, UINT8, INT16], ids=str)
def test_the_largest_products_neither_saturate_nor_pass_32_bits_unnoticed(form):
    rng, geometry = generator(0, form), Geometry([24, 25], [24, 24], [1, 1], [1, 1], "VALID")
    for make, check in (dense_sample, check_dense), (depthwise_sample, check_depthwise):
        sample = make(rng, form, geometry, depth=4)
        sample.activation = "NONE"
        for tensor in sample.source, sample.weights:
            limits = np.iinfo(tensor.values.dtype)
            tensor.values[...] = limits.min or limits.max
        sample.weights.details["scale"] /= 512
        sample.bias.details["scale"] /= 512
        check(sample, geometry)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("seed", range(2))
def test_nan_and_infinity_reach_only_their_own_windows(seed):
    rng = generator(seed, FLOAT)
    geometry = Geometry.random(rng, largest=20)
    for make, check in (dense_sample, check_dense), (depthwise_sample, check_depthwise):
        sample = make(rng, FLOAT, geometry)
        values = sample.source.values
        values.flat[rng.integers(values.size, size=3)] = np.nan, np.inf, -np.inf
        check(sample, geometry)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("form", [FLOAT, INT8, UINT8, INT16], ids=str)
def test_layers_with_few_channels_share_lanes(form, calls):
    rng = generator(0, form)
    for depth, channels, taps, stride in (
        (3, 8, 3, 2),
        (19, 1, 1, 1),
        (8, 3, 7, 1),
        (9, 12, 3, 2),
        (16, 2, 3, 1),
        (33, 6, 1, 1),
    ):
        geometry = Geometry([31, 32], [taps] * 2, [stride] * 2, [1, 1], "SAME")
        sample = dense_sample(rng, form, geometry, 1, depth, channels)
        if form == FLOAT:  # a step that overlaps the one before it must not make NaN of these
            sample.source.values.flat[rng.integers(31 * 32 * depth, size=9)] = np.inf
        check_dense(sample, geometry)
    tiles = [call.routine.tile for call in calls if isinstance(call.routine, Dense)]
    assert sum(tile.fold > 1 for tile in tiles) >= 2


def convolution(source, weights, bias=None, name="CONV_2D", output=None, **options):
    table = "Conv2DOptions" if name == "CONV_2D" else "DepthwiseConv2DOptions"
    operands, options = [source, weights, bias], {"stride_w": 1, "stride_h": 1} | options
    return single_operator(name, operands, [output or Output()], table, **options), feed(operands)


@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("shape", [(0, 3, 3, 1), (1, 0, 3, 1), (2, 3, 0, 1)])
def test_an_empty_image_gives_an_empty_result(name, shape):
    model, inputs = convolution(Input(ones(*shape)), Constant(ones(1, 3, 3, 1)), name=name)
    assert_gives(model, inputs, [ones(*shape)])


@pytest.mark.parametrize("kind", [Constant, Input])
@pytest.mark.parametrize("weight_type", ["float32", "int8"])
def test_no_input_channels_leave_the_bias(kind, weight_type):
    weights = kind(ones(2, 3, 3, 0, dtype=weight_type), scale=0.5)
    model, inputs = convolution(Input(ones(1, 2, 2, 0)), weights, Constant([1.0, -2.0]))
    assert_gives(model, inputs, [ones(1, 2, 2, 2) * np.float32([1, -2])])


def test_fused_tanh():
    source, weights = Input(ones(1, 1, 1, 2)), Constant(ones(1, 1, 1, 2) / 4)
    model, inputs = convolution(source, weights, fused_activation_function="TANH")
    assert_gives(model, inputs, [np.tanh(ones(1, 1, 1, 1) / 2)])


def test_scales_by_channel_may_name_the_wrong_axis():
    source, output = Input(ones(1, 1, 2, 1, dtype="int8"), scale=1), Output((), "int8", scale=1)
    weights = Constant(ones(2, 1, 2, 1, dtype="int8"), scale=[1, 3], axis=2)
    model, inputs = convolution(source, weights, output=output, padding="VALID")
    assert_gives(model, inputs, [np.int8([[[[2, 6]]]])])


@pytest.mark.parametrize(
    ("weights", "bias", "options", "message"),
    [
        (ones(2, 1, 1, 3), None, {}, r"4 channels, which does not suit filters of \[2, 1, 1, 3\]"),
        (ones(3, 1, 1, 2), None, {}, r"4 channels, which does not suit filters of \[3, 1, 1, 2\]"),
        (ones(1, 1, 1, 6), None, {"name": "DEPTHWISE_CONV_2D"}, "does not suit a filter"),
        (ones(2, 1, 1, 4), ones(3), {}, "has 3 values for 2 channels"),
        (ones(2, 1, 1, 4), ones(2, dtype="int32"), {}, "is int32, expected float32"),
        (ones(2, 1, 1, 4, dtype="int8"), None, {}, "is int8 but has no scale"),
        (ones(2, 1, 1, 4), None, {"stride_w": 0}, "stride is 0, expected at least 1"),
        (ones(2, 5, 1, 4), None, {"padding": "VALID"}, "a window of 5 does not fit an axis of 3"),
    ],
)
def test_refusals(weights, bias, options, message):
    bias = None if bias is None else Constant(bias)
    model, inputs = convolution(Input(ones(1, 3, 3, 4)), Constant(weights), bias, **options)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model).run(*inputs)

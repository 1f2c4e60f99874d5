import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_results, single_operator
from layer_samples import (
    CHANNELS,
    FLOAT,
    INT8,
    INT16,
    UINT8,
    Form,
    Geometry,
    Sample,
    generator,
    ones,
    pick,
)

FORMS = [
    FLOAT,
    INT8,
    UINT8,
    INT16,
    Form("int16", "int8", "int16", "micro"),
    Form("int16", "int16", None, "wide"),
    Form("uint8", "uint8", "int32", "twice"),
    Form("float32", "int8", "float32", "litert"),
]


def check(rng, form, geometry, options=None, **details):
    batch, channels, depth = pick(rng, [1, 2]), pick(rng, CHANNELS[:8]), pick(rng, CHANNELS[:8])
    shapes = (batch, *geometry.counts, depth), (channels, *geometry.taps, depth)
    sample = Sample(rng, form, *shapes, **details)
    source, weights, *bias = sample.operands
    operands = [Constant([batch, *geometry.sizes, channels]), weights, source, *bias]
    options = geometry.options | (options or {})
    sample.check("TRANSPOSE_CONV", operands, "TransposeConvOptions", options, geometry.spread)


def transposed(shape, weights, source, stride=2, **options):
    operands, options = [shape, weights, source], {"stride_w": stride, "stride_h": stride} | options
    return single_operator(
        "TRANSPOSE_CONV", operands, [Output()], "TransposeConvOptions", **options
    )


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_number_formats(form):
    rng = generator(0, form)
    check(rng, form, Geometry.random(rng, is_dilated=False))


@pytest.mark.parametrize(
    "form", [INT16._replace(bias=None), Form("int16", "int8", "int32", "litert")], ids=str
)
def test_only_an_int32_bias_keeps_int16_sums_to_32_bits(form):
    geometry = Geometry([12, 12], [2, 2], [2, 2], [1, 1], "SAME")
    check(generator(0, form), form, geometry, {"quantized_bias_type": "int32"})


@pytest.mark.parametrize("form", [INT8, FORMS[-1]], ids=str)
def test_places_that_no_tap_reaches_hold_the_bias(form):
    check(generator(0, form), form, Geometry([8, 7], [2, 3], [3, 2], [1, 1], "SAME"))


@pytest.mark.parametrize("form", [FLOAT, INT8], ids=str)
def test_filters_and_biases_given_at_run_time(form):
    rng = generator(0, form)
    check(rng, form, Geometry.random(rng, is_dilated=False), live=["weights", "bias"])


def test_the_output_shape_may_change_from_run_to_run():
    source = np.float32([[1, 2], [3, 4]]).reshape(1, 2, 2, 1)
    model = transposed(Input(np.int32([1, 4, 4, 1])), Constant(ones(1, 2, 2, 1)), Input(source))
    net, doubled = circlet.Interpreter(model), source.repeat(2, 1).repeat(2, 2)
    for size in 4, 3:
        assert_results(net.run(np.int32([1, size, size, 1]), source), [doubled[:, :size, :size]])
    with pytest.raises(circlet.ExecutionError, match=r"negative shape \[1, -4, 4, 1\]"):
        net.run(np.int32([1, -4, 4, 1]), source)


@pytest.mark.parametrize("size", [0, 1, 5])
def test_a_source_of_another_size_is_padded_or_cropped(size):
    source = ones(1, size, size, 1)
    model = transposed(Constant([1, 4, 4, 1]), Constant(ones(1, 2, 2, 1)), Input(source))
    expected = np.zeros((1, 4, 4, 1), np.float32)
    expected[:, : 2 * size, : 2 * size] = 1
    assert_gives(model, [source], [expected])


def test_a_huge_stride_costs_nothing():
    source = ones(1, 1, 1, 1)
    model = transposed(Constant([1, 2, 1, 1]), Constant(source), Input(source), stride=2**31 - 1)
    assert_gives(model, [source], [np.float32([1, 0]).reshape(1, 2, 1, 1)])


@pytest.mark.parametrize(
    ("shape", "depth", "stride", "message"),
    [
        ([1, 4, 4], 1, 2, r"has shape \[3\], expected \[4\]"),
        ([2, 4, 4, 1], 1, 2, r"is \[2, 4, 4, 1\], expected a batch of 1 and 1 channels"),
        ([1, 4, 4, 1], 3, 2, "has 1 channels, but the filters have 3"),
        ([1, 4, 4, 1], 1, 0, "stride is 0, expected at least 1"),
    ],
)
def test_refusals(shape, depth, stride, message):
    source = ones(1, 2, 2, 1)
    model = transposed(Constant(shape), Constant(ones(1, 2, 2, depth)), Input(source), stride)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model).run(source)

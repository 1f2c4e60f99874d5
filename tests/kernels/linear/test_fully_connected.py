import os
import tracemalloc

import numpy as np
import pytest

import circlet
from circlet.model.element_types import integer_range
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_results,
    feed,
    random_values,
    single_operator,
)
from layer_samples import CHANNELS, FLOAT, INT8, INT16, UINT8, Form, Sample, generator, ones, pick
from model_builder import ModelBuilder
from movement_checks import sparse_matrix

HYBRID = Form("float32", "int8", "float32", "litert")
FORMS = [
    INT8,
    UINT8,
    INT16,
    FLOAT._replace(judge="litert"),
    INT8._replace(is_per_channel=False, bias=None),
    INT8._replace(is_per_channel=False, weights="int4"),
    INT8._replace(weights="int2", judge="twice"),
    INT8._replace(output="int16", judge="twice"),
    UINT8._replace(output="int16"),
    Form("uint8", "uint4", "int32", "twice"),
    Form("int16", "int8", "int32", "micro"),
    Form("int16", "int8", None, "micro", is_per_channel=False),
    Form("int16", "uint4", "int64", "wide"),
    Form("int16", "int16", "int32", "litert"),
    Form("float16", "float16", None, "float"),
    Form("float32", "int4", "float32", "float"),
    Form("float32", "uint8", "float32", "float"),
]


def random_sample(rng, form, depth=None, channels=None, **details):
    depth = depth or pick(rng, [*CHANNELS, 130, 257])
    rows = pick(rng, [[1], [1], [2], [7], [2, 3], [3, 1, 11]])
    return Sample(rng, form, (*rows, depth), (channels or pick(rng, CHANNELS), depth), **details)


def check(sample, keep_num_dims=False, **options):
    def add_up(source, weights):
        return (source if keep_num_dims else source.reshape(-1, source.shape[-1])) @ weights.T

    options["keep_num_dims"] = keep_num_dims
    sample.check("FULLY_CONNECTED", sample.operands, "FullyConnectedOptions", options, add_up)


def layer(operands, outputs=None, **options):
    outputs = outputs or [Output()]
    model = single_operator(
        "FULLY_CONNECTED", operands, outputs, "FullyConnectedOptions", **options
    )
    return model, feed(operands)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_number_formats(form):
    rng = generator(0, form)
    check(random_sample(rng, form), pick(rng, [False, True]))


@pytest.mark.parametrize("is_asymmetric", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        HYBRID,
        HYBRID._replace(weights="int4", is_per_channel=False),
        HYBRID._replace(weights="int2"),
    ],
    ids=str,
)
def test_hybrid(form, is_asymmetric):
    rng = generator(0, form)
    sample = random_sample(rng, form)
    rows = sample.source.values.reshape(-1, sample.source.values.shape[-1])
    rows[1:2], rows[2:3], rows[3:4] = 0, abs(rows[2:3]), -abs(rows[3:4]) / 1000
    check(sample, asymmetric_quantize_inputs=is_asymmetric)


@pytest.mark.parametrize("form", [INT8, UINT8, INT16], ids=str)
def test_dead_channels_and_left_shifts(form):
    check(random_sample(generator(0, form), form, channels=24, is_extreme=True))


@pytest.mark.parametrize("form", [FLOAT, INT8, UINT8, HYBRID], ids=str)
def test_weights_and_biases_given_at_run_time(form):
    for live in ["weights"], ["weights", "bias"]:
        check(random_sample(generator(0, form), form, live=live))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_each_run_reads_its_own_weights(dtype):
    details = {"scale": 1} if dtype == "int8" else {}
    operands = [Input(ones(*shape, dtype=dtype), **details) for shape in ([1, 3], [2, 3])]
    net = circlet.Interpreter(layer(operands, [Output((), dtype, **details)])[0])
    for factor in 2, 5:
        results = net.run(ones(1, 3, dtype=dtype), ones(2, 3, dtype=dtype) * factor)
        assert_results(results, [ones(1, 2, dtype=dtype) * 3 * factor])


def test_the_options_choose_the_int16_rule_when_there_is_no_bias():
    sample = random_sample(generator(0, INT16), INT16._replace(bias=None), 32, 40)
    sample.activation = "NONE"
    check(sample, quantized_bias_type="int32")


def test_int16_sums_pass_32_bits():
    source = Input(np.full((1, 1024), -32768, np.int16), scale=1)
    weights = Constant(np.full((1, 1024), -128, np.int8), scale=1)
    assert_gives(
        *layer([source, weights], [Output((), "int16", scale=2**20)]), [np.int16([[4096]])]
    )


def test_a_zero_point_of_int8_weights_counts():
    sample = random_sample(generator(0, INT8), INT8._replace(is_per_channel=False), 32, 17)
    sample.weights.details["zero_point"] = -9
    check(sample)


def test_each_channel_uses_its_own_scale():
    operands = [Input(np.int8([[10]]), scale=1), Constant(np.int8([[1], [1]]), scale=[1, 2])]
    assert_gives(*layer(operands, [Output((), "int8", scale=1)]), [np.int8([[10, 20]])])


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_a_hybrid_row_with_nan_or_infinity_is_nan(is_asymmetric):
    source = Input(np.float32([[1, np.nan], [-np.inf, 1], [0, 0], [1e-44, 0], [0, 2]]))
    weights = Constant(ones(1, 2, dtype="int8"), scale=0.5)
    model, inputs = layer([source, weights], asymmetric_quantize_inputs=is_asymmetric)
    assert_gives(model, inputs, [np.float32([[np.nan], [np.nan], [0], [0], [1]])])


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_hybrid_rows_are_quantised_to_the_last_bit_as_in_litert(is_asymmetric):
    source = Input(random_values(np.random.default_rng(0), [500, 16], "float32"))
    operands = [source, Constant(np.eye(16, dtype=np.int8), scale=1)]
    # LiteRT's build for Windows differs from that for Linux in the last bit of this grid's scale.
    tolerance = 3e-7 if is_asymmetric and os.name == "nt" else 0
    model, inputs = layer(operands, asymmetric_quantize_inputs=is_asymmetric)
    assert_like_litert(model, inputs, tolerance=tolerance)


def test_a_quant_spec_is_refused_rather_than_ignored():
    operands = [Input(ones(1, 32)), Constant(ones(1, 32), "int2", scale=1)]
    with pytest.raises(circlet.UnsupportedError, match="quant_spec"):
        circlet.Interpreter(layer(operands, quant_spec=[1])[0])


def test_old_hybrid_weights_are_int8_declared_as_uint8():
    rng = np.random.default_rng(0)
    weights = Constant(rng.integers(-127, 128, (5, 16)).astype(np.uint8), scale=0.01)
    assert_like_litert(*layer([Input(random_values(rng, [2, 16], "float32")), weights]))


def blockwise(rng, kind, block, scale_type="float16", zero_points=0):
    """Operands, and the real weights."""
    channels, blocks = pick(rng, CHANNELS[6:]), pick(rng, [1, 2, 5])
    low, high = integer_range(kind)
    values = rng.integers(low, high + 1, (channels, blocks * block))
    scales = (rng.normal(size=(channels, blocks)) / (high - low)).astype(scale_type)
    zero_points = rng.integers(0, zero_points + 1, scales.shape)
    details = {"scale": scales, "scale_type": scale_type, "zero_point": zero_points}
    weights = Constant(values, kind, block_size=block, **details)
    source = random_values(rng, [pick(rng, [1, 2, 7, 13]), blocks * block], "float32")
    return [Input(source), weights], (values - zero_points.repeat(block, 1)) * scales.repeat(
        block, 1
    ).astype(float)


@pytest.mark.parametrize("scale_type", ["float16", "float32"])
@pytest.mark.parametrize(
    ("kind", "block"), [("int4", 32), ("int4", 96), ("int2", 64), ("int8", 32)]
)
def test_blockwise_layers_quantise_each_32_inputs_by_their_own_range(kind, block, scale_type):
    operands, real = blockwise(generator(block, kind + scale_type), kind, block, scale_type)
    source = operands[0].values
    source[:, 3] *= 1000  # which must not coarsen the other stretches
    stretches = source.reshape(len(source), -1, 32)
    largest = np.abs(stretches).max(2, keepdims=True)
    steps = np.float64(stretches * (127 / largest))
    rounded = np.trunc(steps + np.copysign(0.5, steps)) * (largest / 127)
    assert_gives(*layer(operands), [np.float32(rounded.reshape(source.shape) @ real.T)], 1e-4)


@pytest.mark.parametrize(
    ("kind", "block", "zero_points", "format"),
    [
        ("int4", 32, 0, "circle"),
        ("int2", 64, 1, "tflite"),
        ("uint4", 32, 15, "tflite"),
        ("uint8", 32, 255, "circle"),
        ("int4", 12, 0, "tflite"),
    ],
)
def test_other_blockwise_layers_multiply_real_values(kind, block, zero_points, format):
    operands, real = blockwise(generator(block, kind), kind, block, zero_points=zero_points)
    expected = np.float32(operands[0].values @ real.T)
    assert_gives(*layer(operands, format=format), [expected], 2e-5)


@pytest.mark.parametrize("block", [0, 32])
@pytest.mark.parametrize(("kind", "weight"), [("int8", -128), ("int4", -8), ("int4", 7)])
def test_the_largest_narrow_products_do_not_saturate(kind, weight, block):
    scales = np.ones((3, 4) if block else 3, np.float32)
    weights = Constant(np.full((3, 128), weight), kind, block_size=block, scale=scales)
    source = np.float32([[127], [-127]]) * ones(2, 128)
    assert_gives(*layer([Input(source), weights]), [source[:, :3] * 128 * weight])


def test_a_blockwise_row_with_nan_or_infinity_is_nan():
    source = np.zeros((3, 64), np.float32)
    source[0, 40], source[1, 0] = np.nan, np.inf
    weights = Constant(np.ones((1, 64), int), "int4", block_size=32, scale=ones(1, 2))
    assert_gives(*layer([Input(source), weights]), [np.float32([[np.nan], [np.nan], [0]])])


@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_4_bit_weights_are_never_widened(format):
    weights = Constant(np.ones((2048, 2048), np.int8), "int4", block_size=128, scale=ones(2048, 16))
    model, _ = layer([Input(ones(1, 2048)), weights], format=format)
    circlet.Interpreter(model)  # compiles
    tracemalloc.start()
    try:
        circlet.Interpreter(model)
        assert tracemalloc.get_traced_memory()[1] < 2048 * 2048
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_sparse_weights(dtype):
    weights = sparse_matrix(np.array([1, 2, 3], dtype), scale=1)
    assert_gives(*layer([Input(np.float32([[1, 10, 127]])), weights]), [np.float32([[255, 30]])])


@pytest.mark.parametrize("kind", [Constant, Input])
def test_shuffled_floats(kind):
    rng = np.random.default_rng(0)
    source, weights = (random_values(rng, shape, "float32") for shape in ([1, 3], [32, 3]))
    stored = np.concatenate([weights[:16].T, weights[16:].T]).reshape(32, 3)
    options = {"weights_format": "SHUFFLED16x1FLOAT32", "format": "circle"}
    assert_gives(*layer([Input(source), kind(stored)], **options), [source @ weights.T])


def test_shuffled_bytes():
    rng = np.random.default_rng(0)
    operands = [
        Input(random_values(rng, [4, 32], "uint8"), scale=0.5, zero_point=128),
        Constant(random_values(rng, [8, 32], "uint8"), scale=0.25, zero_point=128),
        Constant(random_values(rng, [8], "int32"), scale=0.125),
    ]
    graph = ModelBuilder()
    outputs = graph.tensor([4, 8], "int16", scale=0.7), graph.tensor([4, 32], "uint8", scale=1)
    sources = [tensor.add_to(graph) for tensor in operands]
    options = {"weights_format": "SHUFFLED4x16INT8"}
    graph.operator("FULLY_CONNECTED", sources, outputs, "FullyConnectedOptions", **options)
    graph.outputs(outputs[0])
    assert_like_litert(graph.build(), feed(operands))


@pytest.mark.parametrize("weight_type", ["float32", "int8"])
@pytest.mark.parametrize(("rows", "depth"), [(0, 3), (2, 0)])
def test_empty_inputs(weight_type, rows, depth):
    weights = Constant(ones(2, depth, dtype=weight_type), scale=1)
    model, inputs = layer([Input(ones(rows, depth)), weights, Constant([1.0, 2.0])])
    assert_gives(model, inputs, [ones(rows, 2) * np.float32([1, 2])])


@pytest.mark.parametrize(
    ("weights", "outputs", "options", "message"),
    [
        (ones(2, 4), None, {}, r"shape \[2, 3\], which does not make rows of 4"),
        (ones(2, 6), None, {"keep_num_dims": True}, "does not make rows of 6"),
        (ones(2, 3, dtype="int16"), None, {}, "is int16, expected float32"),
        (ones(2, 3), [Output((), "int16")], {}, "is int16, expected float32"),
        (ones(2, 3), [Output(), Output()], {}, "the number of outputs is 2, expected 1"),
        (ones(2, 3), None, {"weights_format": 127, "format": "circle"}, "whole blocks of 16 x 1"),
    ],
)
def test_refusals(weights, outputs, options, message):
    model, inputs = layer([Input(ones(2, 3)), Constant(weights)], outputs, **options)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model).run(*inputs)

"""Each rule of docs/targets.md against its formula, on values at which the default differs."""

import math
import pickle

import numpy as np
import pytest

import circlet
from circlet.kernels.linear import winograd_method
from circlet.native.routines.winograd import Winograd
from circlet.targets import TARGETS
from comparison import Constant, Input, Output, feed, random_values, single_operator
from layer_samples import Geometry, round_twice, round_wide
from model_builder import ModelBuilder
from peers import run_micro
from recurrent_models import SEQUENCE, integer_inputs, lstm_model, runs_for, state
from tapes import is_native

f32 = np.float32
twice, wide = (np.vectorize(rule, [np.int64]) for rule in (round_twice, round_wide))
LUCIS = ["luci", "luci-micro"]
STRIDES = {"stride_h": 1, "stride_w": 1, "padding": "VALID"}
LAYERS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def away(real):
    return np.trunc(real + np.copysign(0.5, np.float64(real)))


def stored(steps, type, is_symmetric=False):
    limits = np.iinfo(type)
    return np.clip(steps, limits.min + is_symmetric, limits.max).astype(type)


def run(model, target, *runs):
    net = circlet.Interpreter(model, target=target)
    results = np.stack([net.run(*inputs)[0] for inputs in runs])
    assert is_native(net)
    return results


def check(model, inputs, target, expected, is_default=False):
    np.testing.assert_array_equal(run(model, target, inputs)[0], expected, strict=True)
    assert np.array_equal(run(model, "tflite-micro", inputs)[0], expected) == is_default


def layer(name, source, weights, bias, output, **options):
    """Weights [channel] times a source [pixel, channel or 1], in the operator's own layout."""
    pixels, channels = len(source.values), len(weights.values)
    is_dense, is_depthwise = name == "FULLY_CONNECTED", name == "DEPTHWISE_CONV_2D"
    source.values = source.values.reshape((pixels, 1) if is_dense else (1, 1, pixels, 1))
    shape = (1, 1, 1, channels) if is_depthwise else (channels, 1, 1, 1)
    weights.values = weights.values.reshape(shape[: 2 if is_dense else 4])
    weights.details["axis"] = 3 * is_depthwise
    operands = [source, weights, bias]
    if name == "TRANSPOSE_CONV":
        operands = [Constant(np.int32([1, 1, pixels, channels])), weights, source, bias]
    options |= {} if is_dense else STRIDES
    model = single_operator(name, operands, [output], LAYERS[name], format="circle", **options)
    return model, [source.values], (*source.values.shape[:-1], channels)


def at_boundaries(rng, name, type, is_by_channel):
    """Sums so near the halves that the last bits of the ratio show. Also gives both products."""
    source_scale, scales = f32(0.0123457), f32(rng.uniform(1e-4, 2e-4, 32))
    scales = scales if is_by_channel else scales[:1]
    exact = float(source_scale) * scales.astype(np.float64)
    bias = np.round((np.arange(90, 122) + 0.5) / (exact / 3)).astype(np.int32)
    values = np.arange(256, dtype=np.uint8).view(type)
    source, output = Input(values, scale=source_scale), Output((), type, scale=3.0)
    weights = Constant(np.ones(32, type), scale=scales, zero_point=[0] * len(scales))
    model, inputs, shape = layer(name, source, weights, Constant(bias, scale=exact), output)
    sums = (values[:, None].astype(int) + bias).reshape(shape)
    return model, inputs, sums, exact, (source_scale * scales).astype(np.float64)


@pytest.mark.parametrize(
    ("target", "name", "is_by_channel"),
    [
        *((target, name, name == "CONV_2D") for target in LUCIS for name in list(LAYERS)[::3]),
        ("luci", "DEPTHWISE_CONV_2D", True),
    ],
)
def test_luci_multiplies_the_scales_in_float32(rng, target, name, is_by_channel):
    model, inputs, sums, _, product = at_boundaries(rng, name, "int8", is_by_channel)
    check(model, inputs, target, stored(twice(sums, product / 3), "int8"))


@pytest.mark.parametrize("name", list(LAYERS)[:3])
@pytest.mark.parametrize("target", TARGETS)
def test_uint8_by_channel_follows_luci_everywhere(rng, target, name):
    model, inputs, sums, exact, product = at_boundaries(rng, name, "uint8", True)
    expected = stored(twice(sums, product / 3), "uint8")
    assert (expected != twice(sums, exact / 3)).any()
    check(model, inputs, target, expected, is_default=True)


@pytest.mark.parametrize(
    ("target", "name", "type"),
    [("luci-micro", "DEPTHWISE_CONV_2D", "int8"), ("luci", "CONV_2D", "uint8")],
)
def test_other_forms_keep_the_default_ratio(rng, target, name, type):
    model, inputs, sums, exact, product = at_boundaries(rng, name, type, type == "int8")
    expected = stored(twice(sums, exact / 3), type)
    assert (expected != twice(sums, product / 3)).any()
    check(model, inputs, target, expected, is_default=True)


@pytest.mark.parametrize("name", list(LAYERS)[:3])
@pytest.mark.parametrize("target", TARGETS)
def test_int16_weights_follow_luci_everywhere(rng, target, name):
    values, taps = random_values(rng, [50], "int16"), random_values(rng, [9], "int16")
    operands = Input(values, scale=0.001), Constant(taps, scale=0.0003), None
    model, inputs, shape = layer(name, *operands, Output((), "int16", scale=0.002))
    sums = np.outer(values.astype(int), taps).reshape(shape)
    steps = wide(sums, float(f32(0.001) * f32(0.0003)) / float(f32(0.002)))
    assert steps.min() < -32767
    check(model, inputs, target, stored(steps, "int16", True), is_default=True)


@pytest.mark.parametrize("target", LUCIS)
def test_luci_rounds_uint8_fully_connected_twice(target):
    values, taps = np.arange(256, dtype=np.uint8), np.uint8([1, 2, 3])
    operands = Input(values, scale=0.5), Constant(taps, scale=0.5), None
    model, inputs, _ = layer("FULLY_CONNECTED", *operands, Output((), "uint8", scale=1.0))
    check(model, inputs, target, stored(twice(np.outer(values.astype(int), taps), 0.25), "uint8"))


def test_cmsis_nn_rounds_int16_without_a_bias_twice(rng):
    values, taps = random_values(rng, [50], "int16"), random_values(rng, [9], "int8")
    operands = Input(values, scale=1.0), Constant(taps, scale=0.0071), None
    model, inputs, shape = layer("CONV_2D", *operands, Output((), "int16", scale=1.0))
    sums = np.outer(values.astype(int), taps).reshape(shape)
    check(model, inputs, "cmsis-nn", stored(twice(sums, float(f32(0.0071))), "int16"))


@pytest.mark.parametrize(("type", "bias"), [("int8", "int32"), ("int16", "int64")])
def test_cmsis_nn_ignores_a_transposed_convolutions_activation(type, bias):
    values = np.arange(-9, 9, dtype=type)
    operands = Input(values, scale=1.0), Constant(np.int8([2]), scale=1.0)
    model, inputs, shape = layer(
        *("TRANSPOSE_CONV", *operands, Constant(np.zeros(1, bias), scale=1.0)),
        Output((), type, scale=1.0),
        fused_activation_function="RELU",
    )
    check(model, inputs, "cmsis-nn", 2 * values.reshape(shape))


def test_luci_micro_keeps_the_input_of_a_hybrid_layer_in_float(rng):
    source, taps = (
        Input(random_values(rng, [3, 40], "float32")),
        random_values(rng, [7, 40], "int8"),
    )
    operands = [source, Constant(taps, scale=0.01), None]
    model = single_operator("FULLY_CONNECTED", operands, [Output()], "FullyConnectedOptions")
    expected = source.values.astype(np.float64) @ taps.T * 0.01
    assert abs(run(model, "luci-micro", [source.values]) - expected).max() < 1e-5
    assert abs(run(model, "luci", [source.values]) - expected).max() > 1e-3


@pytest.mark.parametrize("is_winograd", [False, True])
@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_a_luci_layer_stops_at_minus_127(rng, monkeypatch, calls, activation, is_winograd):
    monkeypatch.setattr(winograd_method, "LEAST_SAVING", -math.inf if is_winograd else math.inf)
    geometry = Geometry([17, 22], [3, 3], [1, 1], [1, 1], "SAME")
    source = Input(random_values(rng, [1, 17, 22, 40], "int8"), scale=1.0)
    taps = random_values(rng, [24, 3, 3, 40], "int8")
    model = single_operator(
        *("CONV_2D", [source, Constant(taps, scale=2**-10), None]),
        *([Output((), "int8", scale=1.0, zero_point=-128)], "Conv2DOptions"),
        fused_activation_function=activation,
        **geometry.options,
    )
    sums = geometry.convolve(source.values.astype(int), taps.astype(int))
    check(model, [source.values], "luci", stored(twice(sums, 2**-10) - 128, "int8", True))
    assert any(isinstance(call.routine, Winograd) for call in calls) == is_winograd


@pytest.mark.parametrize("size", [100, 5000])
@pytest.mark.parametrize("name", ["ADD", "MUL"])
@pytest.mark.parametrize(
    ("target", "type"), [("luci", "int16"), ("luci-micro", "int8"), ("luci-micro", "int16")]
)
def test_luci_arithmetic_is_symmetric(rng, target, type, name, size):
    inputs = [Input(random_values(rng, [size], type), scale=1.0) for _ in range(2)]
    model = single_operator(name, inputs, [Output((), type, scale=1.0)], f"{name.title()}Options")
    left, right = (values.astype(int) for values in feed(inputs))
    steps = left + right if name == "ADD" else (left * right).clip(-(2**20), 2**20)
    if name == "MUL" and type == "int16":  # a product of 31 bits would wrap in the left shift
        inputs[1].values //= 4
        steps = left * inputs[1].values
    check(model, feed(inputs), target, stored(steps, type, True))


@pytest.mark.parametrize("name", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
@pytest.mark.parametrize("type", ["int8", "int16"])
@pytest.mark.parametrize("target", LUCIS)
def test_luci_pools_are_symmetric(rng, target, type, name):
    values = random_values(rng, [1, 1, 1, 70], type)
    source = Input(np.tile(values, [1, 2, 2, 1]), scale=1.0)
    options = {"filter_height": 2, "filter_width": 2, **STRIDES}
    model = single_operator(
        name, [source], [Output((), type, scale=1.0)], "Pool2DOptions", **options
    )
    is_lacking = (target, name, type) == ("luci", "MAX_POOL_2D", "int8")
    check(model, [source.values], target, stored(values, type, not is_lacking), is_lacking)


def test_luci_shifts_int16_sums_by_12(rng):
    a, b, y = (float(f32(scale)) for scale in (0.013, 0.0071, 0.00005))
    inputs = [Input(random_values(rng, [3000], "int16") >> 8, scale=scale) for scale in (a, b)]
    model = single_operator("ADD", inputs, [Output((), "int16", scale=y)], "AddOptions")
    left, right = (values.astype(int) << 12 for values in feed(inputs))
    steps = twice(twice(left, 0.5) + twice(right, b / (2 * a)), 2 * a / (2**12 * y))
    check(model, feed(inputs), "luci", stored(steps, "int16", True))


def mean(source, output, axes=(1, 2)):
    operands = [source, Constant(np.int32(axes))]
    return single_operator("MEAN", operands, [output], "ReducerOptions", keep_dims=True)


@pytest.mark.parametrize("shape", [(2, 3, 2, 300), (400, 2, 3, 1), (1, 256, 257, 3)])
def test_luci_divides_an_int16_mean_last(rng, shape):
    values = random_values(rng, shape, "int16") >> 2 * (shape[1] > 100)
    values[0, ..., 0] = -32768 if shape[1] < 100 else -32700
    model = mean(Input(values, scale=0.9), Output((), "int16", scale=0.89))
    totals, ratio = values.sum((1, 2), int, keepdims=True), float(f32(0.9)) / float(f32(0.89))
    steps = away(twice(totals, ratio) / (shape[1] * shape[2]))
    check(model, [values], "luci", stored(steps, "int16", True))


@pytest.mark.parametrize(("scale", "zero_point"), [(0.041, 77), (0.037, 100), (0.00021, 128)])
def test_luci_takes_a_uint8_means_zero_point_off_last(rng, scale, zero_point):
    values = rng.integers(zero_point - 3, zero_point + 4, [2, 3, 5, 200], np.uint8)
    source = Input(values, scale=0.05, zero_point=zero_point)
    model = mean(source, Output((), "uint8", scale=scale, zero_point=130))
    ratio, excess = f32(0.05) / (15 * f32(scale)), away(zero_point * f32(0.05) / f32(scale))
    steps = twice(values.sum((1, 2), int, keepdims=True), float(ratio)) + 130 - excess
    check(model, [values], "luci", stored(steps, "uint8"))


def test_other_means_keep_the_default_rule(rng):
    source = Input(random_values(rng, [2, 3, 2, 300], "int16"), scale=0.9)
    model = mean(source, Output((), "int16", scale=0.89), axes=[1])
    check(model, [source.values], "luci", run(model, "tflite-micro", [source.values])[0], True)


@pytest.mark.parametrize("shape", [(20003, 5), (3001, 37), (20003, 101)])
@pytest.mark.parametrize("type", ["int8", "uint8"])
def test_luci_softmax_is_in_float32(rng, type, shape):
    values, lowest = random_values(rng, shape, type), np.iinfo(type).min
    values[:, 5:-32] = lowest  # a long row's shares would all be small
    output = Output((), type, scale=2**-8, zero_point=lowest)
    model = single_operator(
        "SOFTMAX", [Input(values, scale=0.11)], [output], "SoftmaxOptions", beta=0.9
    )
    distances = (values.max(1, keepdims=True).astype(int) - values).astype(f32)
    powers = f32(np.exp(np.float64(-f32(0.11) * f32(0.9) * distances)))
    factors = 1 / (powers.cumsum(1)[:, -1:] * f32(2**-8))
    check(model, [values], "luci", stored(away(powers * factors) + lowest, type))


def test_luci_quantises_to_int16_in_float64():
    values = f32((np.arange(-33000, 33000, 7) + 0.5) * 0.0013)
    model = single_operator("QUANTIZE", [Input(values)], [Output((), "int16", scale=0.0013)])
    check(model, [values], "luci", stored(away(values / np.float64(f32(0.0013))), "int16"))


def truncated_logistic(steps, scale):
    curve = 1 / (1 + f32(np.exp(np.float64(-f32(steps) * f32(scale)))))
    return stored(np.trunc(curve * 256 - 128), "int8")


def test_luci_micro_truncates_the_logistic():
    values, output = (
        np.arange(-128, 128, dtype=np.int8),
        Output((), "int8", scale=2**-8, zero_point=-128),
    )
    model = single_operator("LOGISTIC", [Input(values, scale=0.2, zero_point=5)], [output])
    check(model, [values], "luci-micro", truncated_logistic(values.astype(int) - 5, 0.2))


def test_a_table_keeps_the_rules_of_its_operators():
    graph, values = ModelBuilder(), np.tile(np.arange(-128, 128, dtype=np.int8), 2)
    source = graph.input([512], "int8", scale=2**-4)
    gate = graph.tensor([512], "int8", scale=2**-8, zero_point=-128)
    result = graph.tensor([512], "int8", scale=2**-9)
    graph.operator("LOGISTIC", [source], [gate])
    graph.operator("MUL", [source, gate], [result], "MulOptions")
    graph.outputs(result)
    assert "TABLE" in circlet.Interpreter(graph.build(), target="luci-micro").optimized_graph()
    products = (truncated_logistic(values, 2**-4).astype(int) + 128) * values
    assert twice(products, 2**-3).min() < -127
    check(graph.build(), [values], "luci-micro", stored(twice(products, 2**-3), "int8", True))


def test_a_chain_keeps_the_rules_of_its_operators():
    graph, values = ModelBuilder(), f32((np.arange(-33000, 33000, 7) + 0.5) * 0.0013)
    source = graph.input(values.shape)
    steps, result = graph.tensor(values.shape, "int16", scale=0.0013), graph.tensor(values.shape)
    graph.operator("QUANTIZE", [source], [steps])
    graph.operator("DEQUANTIZE", [steps], [result])
    graph.outputs(result)
    assert "CHAIN" in circlet.Interpreter(graph.build(), target="luci").optimized_graph()
    expected = stored(away(values / np.float64(f32(0.0013))), "int16") * f32(0.0013)
    check(graph.build(), [values], "luci", expected)


@pytest.mark.parametrize("type", ["int8", "int16"])
def test_cmsis_nn_starts_an_lstm_afresh_in_each_run(rng, type):
    inputs = integer_inputs(rng, [2, 4, 6], 2, 9, type, 2**-12)
    model, runs = lstm_model(SEQUENCE, inputs), runs_for(rng, inputs)
    firsts = np.stack([run_micro(model, [each])[0][0] for each in runs])
    assert np.array_equal(run(model, "cmsis-nn", *runs), firsts)
    assert not np.array_equal(run(model, "tflite-micro", *runs), firsts)


def test_luci_micro_starts_an_lstm_from_stored_zeros(rng):
    inputs = integer_inputs(rng, [2, 4, 6], 2, 9, "int8", 2**-12)
    model, runs = lstm_model(SEQUENCE, inputs), runs_for(rng, inputs)
    net, expected = circlet.Interpreter(model), []
    assert any(array.any() for array in net.save_state().values())
    for each in runs:
        net.restore_state({name: 0 * array for name, array in net.save_state().items()})
        expected += net.run(*each)
    assert np.array_equal(run(model, "luci-micro", *runs), expected)


@pytest.mark.parametrize("type", ["int8", "int16"])
def test_cmsis_nn_svdf_wraps_an_int8_state_and_has_float32_ratios(rng, type):
    values, taps = random_values(rng, [500, 1], "int8"), random_values(rng, [60, 1], "int8")
    scales = f32([0.0123457, 0.337, 0.00313, 0.9, 0.0031])
    ratios = [float(scales[0] * scales[1] / scales[2]), float(scales[2] * scales[3] / scales[4])]
    memory = state([500, 60], type, scale=scales[2])
    operands = [Input(values, scale=scales[0]), Constant(taps, scale=scales[1])]
    operands += [Constant(np.ones([60, 1], type), scale=scales[3]), None, memory]
    output = Output((), "int8", scale=scales[4])
    net = circlet.Interpreter(
        single_operator("SVDF", operands, [output], "SVDFOptions", rank=1), target="cmsis-nn"
    )
    sums = values.astype(int) * taps.T
    features = stored(twice(sums, ratios[0]), "int16").astype(type)
    assert (
        twice(sums, ratios[0]) != twice(sums, math.prod(scales[:2].tolist()) / float(scales[2]))
    ).any()
    assert np.array_equal(net.run(values)[0], stored(twice(features, ratios[1]), "int8"))
    assert np.array_equal(*net.save_state().values(), features)


def test_the_target_is_pickled_and_serves_many_samples():
    source, output = Input(np.int8([-128]), scale=1.0), Output((), "int8", scale=1.0)
    model = single_operator(
        "ADD", [source, Constant(np.int8([0]), scale=1.0)], [output], "AddOptions"
    )
    net = pickle.loads(pickle.dumps(circlet.Interpreter(model, 2, target="luci-micro")))
    assert net.target == "luci-micro"
    assert net.run_many(np.int8([[-128]] * 4))[0].tolist() == [[-127]] * 4
    older, saved = circlet.Interpreter.__new__(circlet.Interpreter), net.__getstate__()
    del saved["target"]
    older.__setstate__(saved)
    assert (older.target, older.run(source.values)[0].tolist()) == ("tflite-micro", [-128])


@pytest.mark.parametrize("target", ["xnnpack", "LUCI", None, ["luci"]])
def test_an_unknown_target(target):
    with pytest.raises(circlet.InputError, match="expected one of tflite-micro, cmsis-nn, luci, "):
        circlet.Interpreter(b"", target=target)

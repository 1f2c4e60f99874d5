"""Layers that take over a neighbour's work give what the peers give for both."""

import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, assert_like_micro, random_values
from model_builder import ModelBuilder
from tapes import only_plan


def add_layer(graph, rng, name, source, shape, dtype="float32", taps=3, stride=1, **options):
    """Gives the result and its shape. `shape` is the source's."""
    channels, is_float = shape[3], dtype == "float32"
    filters = [1 if name == "DEPTHWISE_CONV_2D" else channels, taps, taps, channels]
    weights = graph.constant(random_values(rng, filters, dtype), scale=None if is_float else 0.002)
    bias = graph.constant(
        np.zeros(channels, "float32" if is_float else "int32"), scale=None if is_float else 0.001
    )
    lost = taps - 1 if options.get("padding") == "VALID" else 0
    shape = [shape[0], *(-(-(length - lost) // stride) for length in shape[1:3]), channels]
    result = graph.tensor(shape, dtype, scale=None if is_float else 1.0)
    table = "Conv2DOptions" if name == "CONV_2D" else "DepthwiseConv2DOptions"
    extra = {} if name == "CONV_2D" else {"depth_multiplier": 1}
    fields = {"stride_w": stride, "stride_h": stride} | options | extra
    graph.operator(name, [source, weights, bias], [result], table, **fields)
    return result, shape


def operators_with_steps(model):
    return len({step.node for step in only_plan(circlet.Interpreter(model)).tape.steps})


@pytest.mark.parametrize(
    ("name", "first", "second", "keeps_sum", "operator_count"),
    [
        ("CONV_2D", "NONE", "NONE", False, 1),
        ("CONV_2D", "NONE", "NONE", True, 2),
        ("CONV_2D", "NONE", "RELU_N1_TO_1", False, 1),
        ("CONV_2D", "RELU", "NONE", False, 1),
        ("DEPTHWISE_CONV_2D", "NONE", "NONE", False, 2),
    ],
)
@pytest.mark.parametrize("channels", [5, 24])
def test_residual_block(name, first, second, keeps_sum, operator_count, channels):
    rng, graph, shape = np.random.default_rng(0), ModelBuilder(), [2, 5, 7, channels]
    source = graph.input(shape)
    layer, _ = add_layer(graph, rng, name, source, shape, fused_activation_function=first)
    total, result = graph.tensor(shape), graph.tensor(shape)
    graph.operator("ADD", [source, layer], [total], "AddOptions", fused_activation_function=second)
    graph.operator("RELU6", [total], [result])
    graph.outputs(result, *[total] * keeps_sum)
    assert_like_micro(graph.build(), [random_values(rng, shape, "float32")], tolerance=1e-4)
    assert operators_with_steps(graph.build()) == operator_count


@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("seed", range(6))
def test_padding_before_a_layer(name, dtype, seed):
    rng, graph = np.random.default_rng(seed), ModelBuilder()
    quantization = {"scale": 0.5, "zero_point": -9} if dtype == "int8" else {}
    shape = [2, *rng.choice([1, 6], 2), rng.choice([3, 20])]
    margins = np.array([[0, 0], *rng.integers(1, 4, [2, 2]), [0, 0]], np.int32)
    padded_shape = (shape + margins.sum(1)).tolist()
    source, padded = (
        graph.input(shape, dtype, **quantization),
        graph.tensor(padded_shape, dtype, **quantization),
    )
    graph.operator("PAD", [source, graph.constant(margins)], [padded])
    taps, stride, padding = rng.choice([1, 3]), rng.integers(1, 3), ["SAME", "VALID"][seed % 2]
    graph.outputs(
        add_layer(graph, rng, name, padded, padded_shape, dtype, taps, stride, padding=padding)[0]
    )
    assert_like_litert(graph.build(), [random_values(rng, shape, dtype)], tolerance=1e-4)
    assert operators_with_steps(graph.build()) == 1


@pytest.mark.parametrize(
    ("dtype", "filler", "margin", "operator_count"),
    [
        ("float32", -np.inf, 1, 1),
        ("int8", -128, 2, 1),
        ("float32", 0, 1, 2),
        ("int8", -128, 3, 2),
    ],
)
def test_padding_before_a_max_pool(dtype, filler, margin, operator_count):
    graph, shape = ModelBuilder(), [2, 6, 5, 3]
    quantization = {"scale": 0.5, "zero_point": -9} if dtype == "int8" else {}
    margins = np.array([[0, 0], [margin, 1], [1, margin], [0, 0]], np.int32)
    source = graph.input(shape, dtype, **quantization)
    padded = graph.tensor((shape + margins.sum(1)).tolist(), dtype, **quantization)
    value = graph.constant(np.array(filler, dtype), **quantization)
    graph.operator("PADV2", [source, graph.constant(margins), value], [padded])
    result = graph.tensor((), dtype, **quantization)
    window = {"filter_height": 3, "filter_width": 3, "stride_h": 2, "stride_w": 1}
    graph.operator("MAX_POOL_2D", [padded], [result], "Pool2DOptions", padding="VALID", **window)
    graph.outputs(result)
    assert_like_litert(graph.build(), [random_values(np.random.default_rng(0), shape, dtype)])
    assert operators_with_steps(graph.build()) == operator_count


@pytest.mark.parametrize("name", ["PAD", "CONV_2D", "ADD", "RELU"])
def test_an_operator_that_the_caller_replaces_is_not_fused(name):
    graph, shape = ModelBuilder(), [1, 2, 2, 2]
    source, other = graph.input([1, 1, 1, 2]), graph.input(shape)
    padded, layer, total, result = (graph.tensor(shape) for _ in range(4))
    margins = graph.constant(np.array([[0, 0], [0, 1], [0, 1], [0, 0]], np.int32))
    identity = graph.constant(np.eye(2, dtype=np.float32).reshape(2, 1, 1, 2))
    graph.operator("PAD", [source, margins], [padded])
    graph.operator("CONV_2D", [padded, identity], [layer], "Conv2DOptions", stride_w=1, stride_h=1)
    graph.operator("ADD", [layer, other], [total], "AddOptions")
    graph.operator("RELU", [total], [result])
    graph.outputs(result)
    sevens = np.full(shape, 7, np.float32)
    net = circlet.Interpreter(graph.build(), custom_operators={name: lambda *_: sevens})
    [got] = net.run(np.ones([1, 1, 1, 2], np.float32), np.zeros(shape, np.float32))
    np.testing.assert_array_equal(got, sevens)

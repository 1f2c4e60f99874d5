"""What docs/numerics.md says of all operators alike."""

import inspect
import re

import numpy as np
import pytest

from circlet.model import BUILTIN_NAMES
from circlet.native import rounding
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    assert_results,
    feed,
    single_operator,
)
from locations import ROOT
from peers import run_micro

PAGE = (ROOT / "docs" / "numerics.md").read_text("utf-8")
STRIDES, TANH = {"stride_h": 1, "stride_w": 1}, {"fused_activation_function": "TANH"}


def times_one(source, output, activation="NONE"):
    """FULLY_CONNECTED with the one weight 1."""
    weight = Constant(np.ones((1, 1), source.type), scale=1.0 if output.details else None)
    options = {"fused_activation_function": activation}
    inputs = [source, weight, None]
    return single_operator("FULLY_CONNECTED", inputs, [output], "FullyConnectedOptions", **options)


def test_the_rules_and_operators_that_it_names_exist():
    rules = re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)
    assert rules
    assert all(inspect.isfunction(getattr(rounding, rule)) for rule in rules)
    names = set(re.findall(r"(?<![`\w])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", PAGE))
    assert names - set(BUILTIN_NAMES.values()) == {"CIRCULAR_BUFFER", "GPT_J", "TFLM_DECODE"}


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("QUANTIZE", Input(np.float32([[1.25]])), 1),
        ("QUANTIZE", Input(np.int8([[5]]), scale=0.25), 2),
        ("FULLY_CONNECTED", Input(np.int8([[5]]), scale=0.25), 2),
    ],
)
def test_rounding_depends_on_the_operator(name, source, expected):
    output = Output([1, 1], "int8", scale=1.0)
    is_layer = name == "FULLY_CONNECTED"
    model = times_one(source, output) if is_layer else single_operator(name, [source], [output])
    assert_gives(model, [source.values], [np.int8([[expected]])])
    assert_like_micro(model, [source.values])


def test_a_left_shift_that_leaves_32_bits_wraps():
    source = Input(np.int8([[1], [2], [4], [-4]]), scale=2.0**29)
    model = times_one(source, Output([4, 1], "int8", scale=1.0))
    assert_gives(model, [source.values], [np.int8([[127], [-128], [0], [0]])])
    assert_like_micro(model, [source.values])


def test_a_fused_tanh_on_a_quantised_output_is_ignored():
    source = Input(np.int8([[-100], [3], [100]]), scale=0.125)
    model = times_one(source, Output([3, 1], "int8", scale=0.125), "TANH")
    assert_gives(model, [source.values], [source.values])
    assert_like_micro(model, [source.values])


@pytest.mark.parametrize(("activation", "lowest"), [("NONE", -np.inf), ("RELU", 0)])
def test_float_clamps_keep_infinity(activation, lowest):
    source = Input(np.float32([[np.inf], [-np.inf]]))
    model = times_one(source, Output([2, 1]), activation)
    assert_gives(model, [source.values], [np.float32([[np.inf], [lowest]])])
    [[clamped]] = run_micro(model, [[source.values]])
    assert clamped[0] == np.finfo(np.float32).max


@pytest.mark.parametrize(
    ("name", "table", "operand", "options"),
    [
        ("ADD", "AddOptions", [np.float32([0])], {}),
        ("MUL", "MulOptions", [np.float32([1])], {}),
        ("FULLY_CONNECTED", "FullyConnectedOptions", [np.float32([[1]]), np.float32([0])], {}),
        ("CONV_2D", "Conv2DOptions", [np.float32([[[[1]]]]), np.float32([0])], STRIDES),
        ("MAX_POOL_2D", "Pool2DOptions", [], STRIDES | {"filter_width": 1, "filter_height": 1}),
    ],
)
def test_a_fused_tanh_on_floats_is_applied(name, table, operand, options):
    shape = (2, 1) if name == "FULLY_CONNECTED" else (1, 1, 2, 1)
    values = np.float32([2, -0.5]).reshape(shape)
    inputs, options = [Input(values), *map(Constant, operand)], options | TANH
    model = single_operator(name, inputs, [Output(shape)], table, **options)
    assert_gives(model, [values], [np.tanh(values)])
    assert_results(run_micro(model, [[values]])[0], [values])


@pytest.mark.parametrize("type", ["int8", "int16", "int32"])
def test_a_cast_of_nan_is_the_highest_value(type):
    source = Input(np.float32([np.nan, 2.5]))
    model = single_operator("CAST", [source], [Output([2], type)])
    assert_gives(model, [source.values], [np.array([np.iinfo(type).max, 2], type)])
    assert_like_litert(model, [source.values])
    assert run_micro(model, [[source.values]])[0][0].tolist() == [0, 2]


@pytest.mark.parametrize("type", ["int8", "uint8", "int16"])
def test_quantizing_infinity_saturates(type):
    source, ends = Input(np.float32([np.inf, 3e9, -np.inf, -3e9])), np.iinfo(type)
    model = single_operator("QUANTIZE", [source], [Output([4], type, scale=1.0)])
    assert_gives(model, [source.values], [np.array([ends.max] * 2 + [ends.min] * 2, type)])


@pytest.mark.parametrize("type", ["int8", "int16"])
def test_each_column_of_a_batch_matmul_has_its_own_scale(type):
    source = Input(np.array([[[10, 20]]], type), scale=1.0)
    inputs = [source, Constant(np.ones((1, 2, 3), type), scale=[1.0, 2.0, 4.0], axis=2)]
    output = Output([1, 1, 3], type, scale=1.0)
    model = single_operator("BATCH_MATMUL", inputs, [output], "BatchMatMulOptions")
    assert_gives(model, [source.values], [np.array([[[30, 60, 120]]], type)])
    assert run_micro(model, [[source.values]])[0][0].tolist() == [[[30, 30, 30]]]


def test_an_old_files_bias_with_the_filters_quantised_axis():
    scales = [1.0, 2.0]
    inputs = [
        Input(np.int8([[[[10, 10]]]]), scale=1.0),
        Constant(np.int8([[[[1, 1]]]]), scale=scales, axis=3),
        Constant([3, 4], scale=scales, axis=3),
    ]
    output = Output([1, 1, 1, 2], "int8", scale=1.0)
    options = {"stride_h": 1, "stride_w": 1, "depth_multiplier": 1}
    name, table = "DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"
    model = single_operator(name, inputs, [output], table, **options)
    assert_gives(model, feed(inputs), [np.int8([[[[13, 28]]]])])
    assert_like_micro(model, feed(inputs))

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
    assert_like_micro,
    feed,
    single_operator,
)
from locations import ROOT
from peers import run_micro

PAGE = (ROOT / "docs" / "numerics.md").read_text("utf-8")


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
    assert names - set(BUILTIN_NAMES.values()) == {"CIRCULAR_BUFFER", "GPT_J"}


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

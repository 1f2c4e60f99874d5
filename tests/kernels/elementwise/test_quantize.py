import numpy as np
import pytest

from comparison import Constant, Input, assert_like_litert, assert_like_micro, random_values
from elementwise_cases import (
    any_quantization,
    assert_is,
    assert_refused,
    elementwise,
    every_value,
    quantized_input,
)
from peer_checks import PEERS


@pytest.mark.parametrize(
    ("dtype", "peer"), [("int8", "micro"), ("int16", "micro"), ("uint8", "litert")]
)
def test_from_float(dtype, peer):
    rng = np.random.default_rng(1)
    for _ in range(4):
        output = any_quantization(rng, dtype)
        halves = np.arange(-300, 300.5, 0.5) * np.float32(output["scale"])
        x = np.float32([*halves, *rng.normal(0, 20, 999)])
        PEERS[peer](*elementwise("QUANTIZE", [x], {"type": dtype, **output}))


@pytest.mark.parametrize(
    ("source", "target", "peer"),
    [("int8", target, "micro") for target in ("int8", "uint8", "int16", "int32")]
    + [("int16", target, "micro") for target in ("int8", "int16", "int32")]
    + [("int32", "int8", "micro"), ("int32", "int16", "micro"), ("uint8", "int8", "micro")]
    + [("uint8", "uint8", "litert"), ("uint8", "int16", "litert")],
)
def test_between_integers(source, target, peer):
    rng = np.random.default_rng(2)
    for ratio in (1, 1e-12, 0.003, 0.7, 300):
        x, output = quantized_input(rng, [333], source), any_quantization(rng, target)
        output.update(type=target, scale=x.details["scale"] / ratio)
        PEERS[peer](*elementwise("QUANTIZE", [x], output))


def test_requantization_rounds_twice():
    case = elementwise("QUANTIZE", [Input(np.int8([1, 5]), scale=1.0)], {"scale": 4.0})
    assert_is(case, np.int8([1, 2]))


@pytest.mark.parametrize("scale", [0.5, [0.5] * 5])
@pytest.mark.parametrize(("dtype", "low", "high"), [("int8", -128, 127), ("int4", -8, 7)])
def test_values_out_of_range_saturate(scale, dtype, low, high):
    x = np.float32([np.nan, -np.inf, 1.25, 3e38, np.inf])
    case = elementwise("QUANTIZE", [x], {"type": dtype, "scale": scale, "zero_point": 1})
    assert_is(case, np.int8([low, low, 4, high, high]))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_scale_for_each_channel(dtype, axis):
    rng = np.random.default_rng(3)
    details = {"scale": [0.01, 0.03, 0.2], "zero_point": [0, 9, 100], "axis": axis}
    x = random_values(rng, [3, 3, 3], "float32")
    assert_like_litert(*elementwise("QUANTIZE", [x], {"type": dtype, **details}))
    stored = Input(random_values(rng, [3, 3, 3], dtype), **details)
    assert_like_litert(*elementwise("DEQUANTIZE", [stored], {"type": "float32"}), tolerance=0)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_dequantize(dtype):
    x = every_value(dtype, **any_quantization(np.random.default_rng(4), dtype))
    assert_like_micro(*elementwise("DEQUANTIZE", [x], {"type": "float32"}), tolerance=0)


@pytest.mark.parametrize(
    "source",
    [
        Input(np.float16([-1, 0.5, 0])),
        Constant(np.float16([-1, 0.5, 0])),
        Constant(np.int8([-2, 1, 0]), "int4", scale=0.5),
        Constant(np.int8([-2, 1, 0]), "int2", scale=0.5),
        Constant(np.uint8([6, 9, 8]), "uint4", scale=0.5, zero_point=8),
        Input(np.int32([-(2**30), 2**29, 0]), scale=2.0**-30),
    ],
)
def test_dequantize_other_types(source):
    assert_is(elementwise("DEQUANTIZE", [source], {"type": "float32"}), np.float32([-1, 0.5, 0]), 0)


def test_refusals():
    x = np.float32([1])
    assert_refused(elementwise("QUANTIZE", [x]), "is float32, expected int8 or uint8 or int16")
    assert_refused(elementwise("QUANTIZE", [x], {"type": "int8"}), "has no scale and zero point")
    assert_refused(elementwise("DEQUANTIZE", [x], {"type": "int8"}), "is int8, expected float32")

import numpy as np
import pytest

from comparison import Constant, Input, assert_like_litert, random_values
from elementwise_cases import assert_is, assert_refused, elementwise, run

TYPES = ["bool", "uint8", "int8", "int16", "uint16", "int32", "uint32", "int64"]
TYPES += ["float16", "float32", "float64", "complex64"]


@pytest.mark.parametrize("source", TYPES)
def test_every_pair_is_like_litert(source):
    x = random_values(np.random.default_rng(1), [37], source)
    x = x * 200 if x.dtype.kind in "fc" else x
    x[0] = 0
    for target in TYPES:
        assert_like_litert(*elementwise("CAST", [x], {"type": target}), tolerance=0)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("target", ["uint8", "int16", "int32", "int64", "uint64"])
def test_floats_saturate(source, target):
    low, high = np.iinfo(target).min, np.iinfo(target).max
    x = np.array([-np.inf, -1e30, low, -0.9, 2.9, high + 1, np.inf, np.nan], source)
    expected = np.array([low, low, low, 0, 2, high, high, high], target)
    assert_is(elementwise("CAST", [x], {"type": target}), expected)


def test_narrow_types():
    assert_is(
        elementwise("CAST", [np.float32([-99, -2.5, 7.9, 8])], {"type": "int4"}),
        np.int8([-8, -2, 7, 7]),
    )
    assert_is(elementwise("CAST", [np.int32([-1, 17])], {"type": "uint4"}), np.uint8([15, 1]))
    packed = Constant(np.int8([-8, 7, 1]), "int4")
    assert_is(elementwise("CAST", [packed], {"type": "float32"}), np.float32([-8, 7, 1]))


def test_bfloat16_rounds_halves_to_even():
    x = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8 - 2**-20, 3.4e38, np.nan])
    expected = np.float32([1, 1 + 2**-6, -1 - 2**-7, np.inf, np.nan])
    assert_is(elementwise("CAST", [x], {"type": "bfloat16"}), expected, 0)


@pytest.mark.parametrize(
    ("shape", "source", "target"),
    [
        ([2, 3], "float32", "uint8"),
        ([], "int64", "int16"),
        ([3, 2], "int16", "int32"),
        ([4], "uint8", "uint32"),
        ([5], "float32", "int32"),
    ],
)
def test_bitcast(shape, source, target):
    x = random_values(np.random.default_rng(2), shape, source)
    assert_like_litert(*elementwise("BITCAST", [x], {"type": target}))


def test_bitcast_of_types_held_otherwise():
    real, bits = np.float32([1, -2]), np.uint16([0x3F80, 0xC000])
    assert_is(elementwise("BITCAST", [Input(real, "bfloat16")], {"type": "uint16"}), bits)
    assert_is(elementwise("BITCAST", [bits], {"type": "bfloat16"}), real)
    flags = run(*elementwise("BITCAST", [np.uint8([0, 2])], {"type": "bool"}))
    assert flags.tobytes() == b"\0\1"


def test_refusals():
    x = np.int16([1, 2, 3])
    assert_refused(elementwise("CAST", [x], {"type": "string"}), "is string, expected float32 or")
    case = elementwise("BITCAST", [x], {"type": "int32"})
    assert_refused(case, "has shape [3], expected a last axis of 2 to make one int32")

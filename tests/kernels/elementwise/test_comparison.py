import numpy as np
import pytest

from comparison import Input, assert_like_micro
from elementwise_cases import (
    SPECIAL,
    assert_is,
    assert_refused,
    elementwise,
    every_value,
    quantized_input,
)
from peer_checks import PEERS

NAMES = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
BOOL = {"type": "bool"}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_plain(name, dtype):
    x = (
        SPECIAL
        if dtype == "float32"
        else np.array([np.iinfo(dtype).min, -1, 0, 1, 2**24 + 1], dtype)
    )
    assert_like_micro(*elementwise(name, [x[:, None], np.tile(x, 9)], BOOL))


@pytest.mark.parametrize(
    ("name", "dtype", "peer"),
    [(name, *rest) for name in NAMES for rest in (("int8", "micro"), ("uint8", "litert"))]
    + [(name, "int16", "litert") for name in NAMES[:2]],
)
def test_quantized(name, dtype, peer):
    rng = np.random.default_rng(1)
    for _ in range(3):
        inputs = [quantized_input(rng, shape, dtype) for shape in ([99, 1], [99])]
        PEERS[peer](*elementwise(name, inputs, BOOL))


@pytest.mark.parametrize("name", NAMES[2:])
@pytest.mark.parametrize(("dtype", "scale"), [("int16", 2.0**-15), ("int8", 4.0)])
def test_order_is_that_of_real_values(name, dtype, scale):
    x, y = every_value(dtype, scale=scale), Input(np.array([5], dtype), scale=3 * scale)
    assert_is(elementwise(name, [x, y], BOOL), getattr(np, name.lower())(x.values, 15))


@pytest.mark.parametrize(
    "values",
    [
        np.array([b"a", b"a\0"], object),
        np.array([True, False]),
        np.int8([1, 2]),
        np.float16([1, 2]),
    ],
)
def test_equality_of_other_types(values):
    assert_is(elementwise("EQUAL", [values[:, None], values], BOOL), np.eye(2, dtype=bool))
    assert_is(elementwise("NOT_EQUAL", [values, values[:1]], BOOL), np.array([False, True]))


def test_the_output_is_bool():
    assert_refused(elementwise("LESS", [SPECIAL, SPECIAL]), "is float32, expected bool")

import math

import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_like_litert, random_values
from elementwise_cases import (
    SPECIAL,
    any_quantization,
    assert_is,
    assert_near_real,
    assert_refused,
    elementwise,
    every_value,
    real_values,
    run,
)
from flex_models import flex_model
from peer_checks import PEERS
from peers import are_peers_on_x86, run_litert

FUNCTIONS = {
    "ABS": np.abs,
    "NEG": np.negative,
    "SIGN": np.sign,
    "SQUARE": np.square,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "ROUND": np.rint,
    "SIN": np.sin,
    "COS": np.cos,
    "EXP": np.exp,
    "LOG": np.log,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    "SQRT": np.sqrt,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "TANH": np.tanh,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
}


def exactly(name, x):
    with np.errstate(all="ignore"):
        return FUNCTIONS[name](x.astype(np.float64)).astype(x.dtype)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_float32_over_its_whole_range(name):
    sizes = np.geomspace(1e-44, 1e37, 3001)
    x = np.float32([*sizes, *-sizes, *np.arange(-12, 12, 1 / 128), *SPECIAL[:5]])
    results, expected = run(*elementwise(name, [x])), exactly(name, x)
    # Far in LOGISTIC's tail the rounding of x * log2(e) shows.
    is_far = (x < -8) & (name == "LOGISTIC")
    error = 1e-6 if name == "GELU" else 1e-37
    np.testing.assert_allclose(results[~is_far], expected[~is_far], 1e-6, error)
    np.testing.assert_allclose(results[is_far], expected[is_far], 1e-5, error)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 2e-3), ("float64", 1e-14)])
def test_other_floats(name, dtype, tolerance):
    x = np.arange(-4, 4, 0.25, dtype)
    assert_is(elementwise(name, [x]), exactly(name, x), tolerance)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_scalar(name):
    x = np.array(0.75)
    assert_is(elementwise(name, [x]), exactly(name, x))


def test_bfloat16_results_are_rounded():
    case = elementwise("SQUARE", [Input(np.float32([1 + 2**-7, 3]), "bfloat16")])
    assert_is(case, np.float32([1 + 2**-6, 9]), 0)


def assert_like_litert_table(model, inputs):
    if inputs[0].dtype != np.int16 or are_peers_on_x86():
        assert_like_litert(model, inputs)
    else:  # a few of its entries are rounded the other way there
        [[expected]] = run_litert(model, [inputs])
        np.testing.assert_allclose(circlet.Interpreter(model).run(*inputs)[0], expected, 0, 1)


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_gelu(dtype, approximate):
    rng = np.random.default_rng(1)
    if dtype == "float32":
        x = np.linspace(-20, 20, 999, dtype=dtype)
    else:
        x = every_value(dtype, **any_quantization(rng, dtype))
    output = any_quantization(rng, dtype)
    case = elementwise("GELU", [x], output, "GeluOptions", approximate=approximate)
    assert_like_litert_table(*case)


@pytest.mark.parametrize(
    ("name", "dtype", "peer"),
    [("ABS", "int8", "micro"), ("ABS", "int16", "micro"), ("ELU", "int8", "micro")]
    + [(name, dtype, "litert") for name in ("EXP", "LOG") for dtype in ("int8", "int16")],
)
def test_quantized(name, dtype, peer):
    rng = np.random.default_rng(2)
    check = assert_like_litert_table if peer == "litert" else PEERS[peer]
    for _ in range(5):
        x = every_value(dtype, **any_quantization(rng, dtype))
        check(*elementwise(name, [x], any_quantization(rng, dtype)))


@pytest.mark.parametrize(
    "name", ["NEG", "SIGN", "SQUARE", "FLOOR", "SIN", "COS", "ELU", "HARD_SWISH"]
)
def test_quantized_without_a_peer(name):
    x, output = (
        every_value("int16", scale=2.0**-12, zero_point=77),
        {"scale": 3e-4, "zero_point": -9},
    )
    assert_near_real(elementwise(name, [x], output), FUNCTIONS[name](real_values(x)), output)


def test_an_exponential_that_overflows_saturates():
    x = Input(np.int16([-32768, 0, 5000, 32767]), scale=2.0**-8)
    assert run(*elementwise("EXP", [x], {"scale": 1.0})).tolist() == [0, 1, 32767, 32767]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("ABS", "int16"), ("ABS", "int32"), ("NEG", "int8"), ("NEG", "int64"), ("SIGN", "int32")],
)
def test_plain_integers(name, dtype):
    assert_like_litert(*elementwise(name, [random_values(np.random.default_rng(3), [99], dtype)]))


def test_a_curve_needs_scales():
    assert_refused(elementwise("EXP", [np.int8([1])]), "is int8 but has no scale and zero point")


@pytest.mark.parametrize("name", ["CEIL", "FLOOR", "ROUND", "SIN", "COS", "SQUARE"])
def test_float32_is_like_litert(name):
    assert_like_litert(*elementwise(name, [np.arange(-9, 9, 0.25, np.float32)]))


@pytest.mark.parametrize(
    ("dtype", "error"), [("float16", 1e-3), ("float32", 3e-7), ("float64", 1e-15)]
)
def test_erf(dtype, error):
    sizes = np.concatenate(
        [np.geomspace(1e-4, 1, 200), np.linspace(0, 5, 2000), [1e4, np.inf, np.nan]]
    )
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    [result] = circlet.Interpreter(flex_model("Erf", [Input(x)], [Output(type=dtype)])).run(x)
    np.testing.assert_allclose(result, np.vectorize(math.erf)(x), error)
    assert np.nanmax(result) == 1

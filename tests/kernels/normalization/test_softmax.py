"""SOFTMAX and LOG_SOFTMAX."""

import numpy as np
import pytest

import circlet
from comparison import (
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)

LENGTHS = [1, 2, 10, 16, 17, 64, 95, 96, 255, 335, 500]
USUAL = {
    ("int8", "int8"): {"scale": 2**-8, "zero_point": -128},
    ("uint8", "uint8"): {"scale": 2**-8, "zero_point": 0},
    ("int8", "int16"): {"scale": 2**-16, "zero_point": -32768},
    ("int16", "int16"): {"scale": 2**-15, "zero_point": 0},
}


def softmax(x, beta=1.0, dtype=None, **details):
    output = Output(x.values.shape, dtype or x.type, **details)
    return single_operator("SOFTMAX", [x], [output], "SoftmaxOptions", beta=beta)


def log_softmax(x, **details):
    return single_operator("LOG_SOFTMAX", [x], [Output(x.values.shape, x.type, **details)])


def true_log_softmax(real):
    return real - np.logaddexp.reduce(real.astype(np.float64), -1, keepdims=True)


def random_logits(rng, length, dtype):
    values = random_values(rng, (*rng.integers(1, 6, rng.integers(3)), length), dtype)
    scale = 2.0 ** rng.uniform(-4, 13) / 256**values.itemsize
    return Input(values // int(rng.choice([1, 1, 16])), **random_quantization(rng, dtype, scale))


@pytest.mark.parametrize(("dtype", "output"), USUAL)
def test_quantized_softmax_equals_the_peers(dtype, output):
    rng = np.random.default_rng(0)
    for length in LENGTHS * 4:
        x = random_logits(rng, length, dtype)
        model = softmax(x, rng.choice([1, 0.3, 2.5]), output, **USUAL[dtype, output])
        (assert_like_litert if dtype == "uint8" else assert_like_micro)(model, [x.values])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_quantized_log_softmax_equals_the_peers(dtype):
    rng = np.random.default_rng(0)
    for length in [*LENGTHS, 4000] * 4:
        x = random_logits(rng, length, dtype)
        model = log_softmax(x, scale=1 / 16, zero_point=np.iinfo(dtype).max)
        (assert_like_litert if dtype == "uint8" else assert_like_micro)(model, [x.values])


def test_floats_equal_micro():
    rng = np.random.default_rng(0)
    for length in LENGTHS:
        x = Input(random_values(rng, (3, length), "float32") * np.float32([[0.1], [3], [1000]]))
        assert_like_micro(softmax(x, rng.uniform(0.1, 3)), [x.values])
        assert_like_micro(log_softmax(x), [x.values])


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-3), ("float32", 1e-6)])
@pytest.mark.parametrize("beta", [1.0, 0.0, -2.0])
def test_any_beta(beta, dtype, tolerance):
    x = Input(np.array([[-300, -301, 5, 6], [1, 2, 3, 4]], dtype))
    expected = np.exp(true_log_softmax(x.values * beta)).astype(dtype)
    assert_gives(softmax(x, beta), [x.values], [expected], tolerance)


def test_masked_values_get_exactly_nothing_and_nan_spreads_over_its_row():
    x = Input(np.float32([[0, -np.inf, 0, -1e9], [1, np.nan, 2, 3], [1, np.inf, 2, 3]]))
    expected = np.float32([[0.5, 0, 0.5, 0], [np.nan] * 4, [np.nan] * 4])
    assert_gives(softmax(x), [x.values], [expected], tolerance=0)


@pytest.mark.parametrize("length", [600, 1001, 5000, 70000])
@pytest.mark.parametrize(("dtype", "output"), USUAL)
def test_long_flat_rows_do_not_overflow(dtype, output, length):
    """The device shifts by over 31 bits from 512 equal values on, and its sum wraps at 4,096."""
    x, usual = Input(np.ones(length, dtype), scale=0.1), USUAL[dtype, output]
    [shares] = circlet.Interpreter(softmax(x, 1.0, output, **usual)).run(x.values)
    steps = shares.astype(int) - usual["zero_point"]
    np.testing.assert_allclose(steps, 1 / length / usual["scale"], atol=0.51)


@pytest.mark.parametrize("scale", [8.0, 3e4, 1e30])
def test_int16_logits_far_below_the_peak_do_not_wrap(scale):
    """As an attention mask makes them. Each gets the least entry of the device's table."""
    x = Input(np.int16([32767, 0, -1, -32768, 20000]), scale=scale)
    [shares] = circlet.Interpreter(softmax(x, **USUAL["int16", "int16"])).run(x.values)
    np.testing.assert_allclose(shares, [32767, 0, 0, 0, 0], atol=10)


def test_log_softmax_of_a_long_flat_row():
    x = Input(np.ones(10000, np.int8), scale=0.1)
    expected = np.full(10000, 127 - round(16 * np.log(10000)), np.int8)
    assert_gives(log_softmax(x, scale=1 / 16, zero_point=127), [x.values], [expected])


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_unusual_output_scales_get_the_true_values(dtype):
    x = Input(np.array([3, 13, 23], dtype), scale=0.1, zero_point=3)
    shares, logs = np.array([14, 29, 72], dtype), np.array([-24, -14, -4], dtype)
    assert_gives(softmax(x, scale=0.01, zero_point=5), [x.values], [shares])
    assert_gives(log_softmax(x, scale=0.1), [x.values], [logs])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
@pytest.mark.parametrize("build", [softmax, log_softmax])
def test_empty(build, shape):
    x = Input(np.zeros(shape, np.float32))
    assert_gives(build(x), [x.values], [x.values])


@pytest.mark.parametrize(
    ("x", "arguments", "message"),
    [
        (Input(np.float32(1)), {}, "is a scalar"),
        (Input(np.float32([1])), {"beta": np.nan}, "beta is nan"),
        (Input(np.float32([1])), {"dtype": "int8"}, "is int8, expected float32"),
        (Input(np.int8([1]), scale=1), {"dtype": "uint8"}, "is uint8, expected int8 or int16"),
        (Input(np.int8([1]), scale=1), {}, "has no scale and zero point"),
    ],
)
def test_refusals(x, arguments, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(softmax(x, **arguments)).run(x.values)

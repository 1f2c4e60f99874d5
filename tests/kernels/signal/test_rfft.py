import numpy as np
import pytest

import circlet
from comparison import assert_gives, assert_like_micro
from signal_models import assert_refused_at_load, custom

CODES = {"float32": 0, "int32": 2, "int16": 7}
LENGTHS = [4, 6, 8, 10, 12, 16, 18, 30, 50, 64, 120, 400, 480, 512, 4096, 33750]


def transform(name, values, length):
    width = length + 2 if name == "SignalRfft" else length
    outputs = [([*values.shape[:-1], width], values.dtype)]
    return custom(name, [values], outputs, T=CODES[values.dtype.name], fft_length=length)


def samples(rng, width, dtype):
    """Quiet rows, loud rows, and rows at both ends of the range, which make the sums wrap."""
    if dtype == "float32":
        return rng.normal(size=(2, 3, width)).astype(dtype)
    limits = np.iinfo(dtype)
    loud = rng.integers(limits.min, limits.max, (8, width))
    extreme = rng.choice([limits.min, limits.max], (8, width))
    return np.array([loud >> 9, loud, extreme], dtype)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("length", LENGTHS)
def test_forward_like_micro(length, dtype):
    rng = np.random.default_rng(length)
    for width in (length, rng.integers(1, length)):
        values = samples(rng, width, dtype)
        assert_like_micro(transform("SignalRfft", values, length), [values], tolerance=1e-4)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize("length", LENGTHS)
def test_inverse_like_micro(length, dtype):
    values = samples(np.random.default_rng(length), length + 2, dtype)
    assert_like_micro(transform("SignalIrfft", values, length), [values])


@pytest.mark.parametrize("length", [4, 6, 12, 16])
@pytest.mark.parametrize(("name", "extra"), [("SignalRfft", 0), ("SignalIrfft", 2)])
def test_nan_spreads_like_micro(name, extra, length):
    values = np.ones((length + extra, length + extra), np.float32)
    np.fill_diagonal(values, np.nan)
    assert_like_micro(transform(name, values, length), [values])


@pytest.mark.parametrize("length", [2, 14, 202])
def test_floats_take_any_even_length(length):
    values = samples(np.random.default_rng(length), length + 2, "float32")
    signal = np.fft.irfft(values.astype(np.float64).view(np.complex128)).astype(np.float32)
    assert_gives(transform("SignalIrfft", values, length), [values], [signal])
    spectrum = np.fft.rfft(signal.astype(np.float64)).view(np.float64).astype(np.float32)
    assert_gives(transform("SignalRfft", signal, length), [signal], [spectrum])


def test_refusals():
    values = np.zeros(10, np.int16)
    assert_refused_at_load(
        transform("SignalRfft", values, 11), "fft_length is 11, expected an even"
    )
    assert_refused_at_load(transform("SignalRfft", values, 8), "has 10 samples, expected at most")
    assert_refused_at_load(
        transform("SignalIrfft", values, 16), "has 10 values in a row, expected 18"
    )
    with pytest.raises(circlet.UnsupportedError, match="fft_length is 14; for integers"):
        circlet.Interpreter(transform("SignalRfft", values, 14))
    with pytest.raises(circlet.UnsupportedError, match="working memory"):
        circlet.Interpreter(transform("SignalRfft", values, 2**29))

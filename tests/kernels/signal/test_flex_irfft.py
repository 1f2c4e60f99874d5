import numpy as np
import pytest

from comparison import Constant, Input, Output
from flex_models import assert_flex_gives, flex_model
from signal_models import assert_refused_at_load


def spectrum(shape, dtype):
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imaginary).astype(dtype)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 9, 14, 32, 77, 400])
@pytest.mark.parametrize(("outer", "spare"), [((), 0), ((2, 3), 0), ((3,), 2)])
def test_ignores_spare_bins_and_the_imaginary_parts_of_real_ones(length, dtype, outer, spare):
    bins = spectrum((*outer, length // 2 + 1 + spare), dtype)
    expected = np.fft.irfft(bins.astype(np.complex128), length).astype(bins.real.dtype)
    assert_flex_gives("IRFFT", [bins, [length]], [expected])


def test_no_bins_give_silence():
    assert_flex_gives("IRFFT", [spectrum((2, 0), "complex64"), [4]], [np.zeros((2, 4), np.float32)])


@pytest.mark.parametrize(
    ("length", "message"), [(8, "has 4 bins, expected at least 5"), (-1, "fft_length is -1")]
)
def test_refusals(length, message):
    inputs = [Input(spectrum((4,), "complex64")), Constant([length])]
    assert_refused_at_load(flex_model("IRFFT", inputs, [Output()]), message)

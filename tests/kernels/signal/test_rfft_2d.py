import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_like_litert, single_operator


def rfft_2d(values, lengths):
    return single_operator("RFFT2D", [Input(values), lengths], [Output([], "complex64")])


@pytest.mark.parametrize("seed", range(20))
def test_crops_and_pads_like_litert(seed):
    rng = np.random.default_rng(seed)
    shape = [*rng.integers(1, 4, seed % 3), *rng.integers(1, 20, 2)]
    values = rng.normal(size=shape).astype(np.float32)
    lengths = (2 ** rng.integers([0, 1], 6)).astype(np.int32)
    assert_like_litert(rfft_2d(values, Input(lengths)), [values, lengths])


def test_weak_bins_stay_accurate_beside_a_loud_tone():
    values = (30000 * np.sin(np.arange(512) * np.pi / 8)).astype(np.float32)[None]
    assert_like_litert(rfft_2d(values, Constant([1, 512])), [values])


@pytest.mark.parametrize(
    "lengths", [(3, 5), (1, 1), (2, 2), (7, 14), (45, 3), (1, 400), (22, 127), (4, 2 * 8209)]
)
def test_lengths_need_not_be_powers_of_two(lengths):
    values = np.random.default_rng(0).normal(size=(2, *lengths)).astype(np.float32)
    expected = np.fft.rfft2(values.astype(np.float64)).astype(np.complex64)
    assert_gives(rfft_2d(values, Constant(lengths)), [values], [expected])


def test_no_samples_give_a_spectrum_of_zeros():
    values = np.zeros((2, 0), np.float32)
    assert_gives(rfft_2d(values, Constant([2, 4])), [values], [np.zeros((2, 3), np.complex64)])


def test_refuses_a_length_of_zero():
    with pytest.raises(circlet.ModelError, match=r"fft_length is \[0, 4\], expected at least 1"):
        circlet.Interpreter(rfft_2d(np.zeros((2, 2), np.float32), Constant([0, 4])))


def test_the_tables_of_a_length_go_with_its_plan():
    values, lengths = np.ones((1, 8), np.float32), np.array([1, 8], np.int32)
    limits = circlet.Limits(plan_bytes=2**19, memory_bytes=2**23)
    net = circlet.Interpreter(rfft_2d(values, Input(lengths)), limits=limits)
    for length in range(2001, 2161, 2):
        [spectrum] = net.run(values, np.array([1, length], np.int32))
    np.testing.assert_allclose(spectrum, np.fft.rfft(values, length), atol=1e-5)

"""AudioSpectrogram and Mfcc."""

import numpy as np
import pytest

import circlet
from comparison import assert_gives, assert_like_litert, random_values
from signal_models import assert_refused_at_load, custom

MFCC_OPTIONS = {
    "lower_frequency_limit": 20.0,
    "upper_frequency_limit": 4000.0,
    "filterbank_channel_count": 40,
    "dct_coefficient_count": 13,
}


def spectrogram(samples, size, stride, is_squared=False):
    options = {"window_size": size, "stride": stride, "magnitude_squared": is_squared}
    return custom("AudioSpectrogram", [samples], [()], **options)


def mfcc(power, **changes):
    return custom("Mfcc", [power, np.int32([0])], [()], **MFCC_OPTIONS | changes)


@pytest.mark.parametrize("seed", range(16))
def test_spectrogram_like_litert(seed):
    rng = np.random.default_rng(seed)
    size, stride = int(rng.choice([2, 5, 16, 17, 400])), int(rng.integers(1, 30))
    samples = random_values(rng, (size + rng.integers(100), rng.integers(1, 4)), "float32")
    assert_like_litert(spectrogram(samples, size, stride, seed % 2 == 1), [samples])


def test_too_few_samples_give_no_windows():
    samples = np.ones((4, 2), np.float32)
    assert_gives(spectrogram(samples, 5, 3), [samples], [np.zeros((2, 0, 5), np.float32)])


@pytest.mark.parametrize("seed", range(16))
def test_mfcc_like_litert_as_the_rate_changes(seed):
    rng = np.random.default_rng(seed)
    power = random_values(rng, (2, 3, rng.choice([2, 33, 257, 513])), "float32") ** 2
    power[0, 0] = 0
    bands = int(rng.integers(1, 50))
    model = mfcc(
        power,
        lower_frequency_limit=float(rng.choice([0, 20, 125.5])),
        upper_frequency_limit=float(rng.choice([3800.5, 4000])),
        filterbank_channel_count=bands,
        dct_coefficient_count=int(rng.integers(1, bands + 1)),
    )
    assert_like_litert(model, *([power, np.int32([rate])] for rate in (8000, 16000, 44100)))


def test_refusals():
    power = np.ones((1, 1, 65), np.float32)
    assert_refused_at_load(
        spectrogram(power[0], 1, 1), "window_size is 1, expected an integer, 2 to"
    )
    assert_refused_at_load(
        mfcc(power, dct_coefficient_count=41), "is 41, expected an integer, 1 to 40"
    )
    assert_refused_at_load(mfcc(power, lower_frequency_limit=5000), "limits are 5000.0 and 4000.0")
    for rate, message in [(0, "the sample rate is 0"), (6000, "above half the sample rate 6000")]:
        with pytest.raises(circlet.ExecutionError, match=message):
            circlet.Interpreter(mfcc(power)).run(power, [rate])

"""The stages of tflite-micro's audio front end, other than its FFT."""

import numpy as np
import pytest

import circlet
from comparison import Constant, assert_gives, assert_like_micro, random_values
from peers import run_micro
from signal_models import any_magnitude, assert_refused_at_load, assert_streams_like_micro, custom


@pytest.fixture(params=range(10))
def rng(request):
    return np.random.default_rng(request.param)


def test_window(rng):
    shape = rng.integers(1, 9, rng.integers(1, 4))
    inputs = [random_values(rng, shape, "int16"), random_values(rng, shape[-1:], "int16")]
    model = custom("SignalWindow", inputs, [(shape, "int16")], shift=int(rng.integers(0, 18)))
    assert_like_micro(model, inputs)


def test_fft_auto_scale_even_where_the_peak_wraps(rng):
    frames = random_values(rng, (200, 5), "int16") >> rng.integers(0, 16, (200, 1), np.int16)
    frames[rng.random(frames.shape) < 0.1] = -32768
    frames[0] = 0
    model = custom("SignalFftAutoScale", [frames[0]], [([5], "int16"), ([], "int32")])
    assert_like_micro(model, *frames[:, None])


def test_fft_auto_scale_finds_the_peak_of_a_long_frame(rng):
    frames = random_values(rng, (16, 101), "int16") >> rng.integers(8, 16, (16, 1), np.int16)
    frames[range(16), rng.integers(0, 101, 16)] = -(2 ** np.arange(16))
    model = custom("SignalFftAutoScale", [frames[0]], [([101], "int16"), ([], "int32")])
    assert_like_micro(model, *frames[:, None])


def energy(parts, start, end):
    outputs = [([parts.size // 2], "uint32")]
    return custom("SignalEnergy", [parts], outputs, start_index=start, end_index=end)


def test_energy_is_zero_outside_its_range(rng):
    parts = random_values(rng, 400, "int16")
    parts[200:202] = -32768
    start, end = rng.integers([0, 101], [100, 201]).tolist()
    model = energy(parts, start, end)
    ((expected,),) = run_micro(model, [[parts]])
    expected[:start] = expected[end:] = 0
    assert_gives(model, [parts], [expected])


def filter_bank(inputs):
    channels = len(inputs[-1].values if isinstance(inputs[-1], Constant) else inputs[-1]) - 1
    return custom("SignalFilterBank", inputs, [([channels], "uint64")], num_channels=channels)


def test_filter_bank(rng):
    bands = rng.integers(2, 20)
    inputs = [any_magnitude(rng, 50, np.uint32), *random_values(rng, (2, 60), "int16")]
    inputs += [rng.integers(0, limit, bands, np.int16) for limit in (40, 50, 10)]
    assert_like_micro(filter_bank(inputs), inputs)


def square_root(values):
    inputs = [values, np.zeros((), np.int32)]
    return custom("SignalFilterBankSquareRoot", inputs, [(values.shape, "uint32")])


def test_square_root(rng):
    roots = any_magnitude(rng, 100, np.uint32).astype(np.uint64)
    ends = np.uint64([0, 2**32 - 1, 2**32, 2**64 - 1])
    halfway = roots * roots + roots
    values = np.concatenate(
        [any_magnitude(rng, 5000, np.uint64), halfway, halfway + 1, roots**2 - 1, ends]
    )
    assert_like_micro(square_root(values), *([values, np.int32(bits)] for bits in (0, 3, 31)))


def test_log(rng):
    values = any_magnitude(rng, 5000, np.uint32)
    scale, bits = int(rng.choice([1, 64, 1600, 2900, 70000])), int(rng.integers(0, 6))
    options = {"output_scale": scale, "input_correction_bits": bits}
    model = custom("SignalFilterBankLog", [values], [([5000], "int16")], **options)
    assert_like_micro(model, [values])


@pytest.mark.parametrize("clamping", [False, True])
def test_spectral_subtraction(rng, clamping):
    bits, channels = int(rng.integers(8, 16)), int(rng.integers(1, 40))
    even, odd, least = rng.integers(0, 2**bits, 3).tolist()
    runs = any_magnitude(rng, (9, 1, channels), np.uint32)
    model = custom(
        "SignalFilterBankSpectralSubtraction",
        runs[0],
        [([channels], "uint32")] * 2,
        num_channels=channels,
        smoothing=even,
        one_minus_smoothing=2**bits - even,
        alternate_smoothing=odd,
        alternate_one_minus_smoothing=2**bits - odd,
        smoothing_bits=int(rng.integers(0, 12)),
        min_signal_remaining=least,
        clamping=clamping,
        spectral_subtraction_bits=bits,
    )
    assert_streams_like_micro(model, runs)


def pcan(inputs, shift):
    return custom("SignalPCAN", inputs, [(inputs[0].shape, "uint32")], snr_shift=shift)


def test_pcan(rng):
    inputs = [*any_magnitude(rng, (2, 3000), np.uint32), random_values(rng, 125, "int16")]
    assert_like_micro(pcan(inputs, int(rng.integers(0, 24))), inputs)


def test_refusals():
    shorts, words = np.zeros(6, np.int16), np.zeros(6, np.uint32)
    model = custom("SignalWindow", [shorts, shorts[:4]], [([6], "int16")], shift=1)
    assert_refused_at_load(model, "has 6 samples, expected whole windows of 4")
    assert_refused_at_load(energy(shorts, 1, 4), "the bins 1 to 4 are no range in the 3 of")
    assert_refused_at_load(pcan([words, words, shorts], 6), "has 6 gains, expected 125")
    bands = [Constant(pair, "int16") for pair in ([0, 4], [0, 0], [2, 3])]
    assert_refused_at_load(
        filter_bank([words, shorts, shorts, *bands]), "the bands use bins 0 to 6, of 6"
    )
    with pytest.raises(circlet.ExecutionError, match="the scale is 32 bits, expected 0 to 31"):
        circlet.Interpreter(square_root(np.uint64([1]))).run(np.uint64([1]), np.array(32, np.int32))

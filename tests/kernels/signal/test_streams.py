"""SignalDelay, SignalFramer, SignalStacker and SignalOverlapAdd."""

import numpy as np
import pytest

import circlet
from comparison import assert_like_micro, assert_results, random_values
from peers import run_micro
from signal_models import (
    assert_refused_at_load,
    assert_reset_replays,
    assert_streams_like_micro,
    custom,
)

FLAG = ([], "bool")


def random_runs(rng, shape, dtype="int16"):
    return [[random_values(rng, shape, dtype)] for _ in range(11)]


def assert_like_micro_when_valid(model, runs):
    """tflite-micro leaves its first output unwritten until the second is true."""
    net, expected = circlet.Interpreter(model), run_micro(model, runs)
    assert any(is_valid for _, is_valid in expected)
    for inputs, outputs in zip(runs, expected, strict=True):
        first = 0 if outputs[1] else 1
        assert_results(net.run(*inputs)[first:], outputs[first:])
    assert_reset_replays(model, runs)


@pytest.mark.parametrize("seed", range(12))
def test_delay(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 7, seed % 3 + 1)
    runs = random_runs(rng, shape)
    model = custom("SignalDelay", runs[0], [(shape, "int16")], delay_length=seed)
    assert_streams_like_micro(model, runs)


def framer(values, size, step, prefill=False):
    shape = [*values.shape[:-1], values.shape[-1] // step, size]
    options = {"frame_size": size, "frame_step": step, "prefill": prefill}
    return custom("SignalFramer", [values], [(shape, "int16"), FLAG], **options)


@pytest.mark.parametrize("prefill", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_framer(seed, prefill):
    rng = np.random.default_rng(seed)
    step = int(rng.integers(1, 6))
    size = int(rng.integers(step if prefill else 1, 10))
    runs = random_runs(rng, [*rng.integers(1, 4, seed % 3), step * rng.integers(1, 4)])
    assert_like_micro_when_valid(framer(runs[0][0], size, step, prefill), runs)


def test_incomplete_frames_are_zeros():
    samples = np.int16([1, 2, 3, 4])
    frames, is_valid = circlet.Interpreter(framer(samples, 3, 2)).run(samples)
    assert (frames.tolist(), is_valid) == ([[0, 0, 0], [1, 2, 3]], False)


def stacker(channels, left, right, step):
    return custom(
        "SignalStacker",
        [np.zeros(channels, np.int16)],
        [([channels * (left + 1 + right)], "int16"), FLAG],
        num_channels=channels,
        stacker_left_context=left,
        stacker_right_context=right,
        stacker_step=step,
    )


@pytest.mark.parametrize("seed", range(20))
def test_stacker(seed):
    rng = np.random.default_rng(seed)
    channels, left, right = rng.integers([1, 0, 0], 5).tolist()
    model = stacker(channels, left, right, int(rng.integers(1, left + right + 2)))
    assert_like_micro_when_valid(model, random_runs(rng, [channels]))


def test_stacker_holds_its_latest_stack():
    net = circlet.Interpreter(stacker(1, 1, 1, 2))
    stacks = [net.run([value])[0].tolist() for value in (1, 2, 3, 4)]
    assert stacks == [[0, 0, 0], [1, 1, 2], [1, 1, 2], [2, 3, 4]]


@pytest.mark.parametrize(("dtype", "code"), [("int16", 7), ("float32", 0)])
@pytest.mark.parametrize("seed", range(12))
def test_overlap_add(seed, dtype, code):
    rng = np.random.default_rng(seed)
    *channels, count, size = shape = rng.integers(1, 8, seed % 3 + 2)
    step, runs = int(rng.integers(1, size + 1)), random_runs(rng, shape, dtype)
    outputs = [([*channels, count * step], dtype)]
    model = custom("SignalOverlapAdd", runs[0], outputs, T=code, frame_step=step)
    assert_streams_like_micro(model, runs)


@pytest.mark.parametrize(("count", "size", "step"), [(3, 100, 7), (3, 100, 70), (66_000, 64, 37)])
def test_overlap_add_of_long_frames_and_sequences(count, size, step):
    runs = random_values(np.random.default_rng(0), (2, 1, 2, count, size), "int16")
    model = custom(
        "SignalOverlapAdd", runs[0], [([2, count * step], "int16")], frame_step=step, T=7
    )
    assert_like_micro(model, *runs)


def test_each_batch_size_is_a_stream_of_its_own():
    net = circlet.Interpreter(
        custom("SignalDelay", [np.int16([[0, 0]])], [([1, 2], "int16")], delay_length=1),
        resizable=True,
    )
    assert net.run([[1, 2]])[0].tolist() == [[0, 1]]
    assert net.run([[3, 4], [5, 6]])[0].tolist() == [[0, 3], [0, 5]]
    assert net.run([[7, 8, 9]])[0].tolist() == [[2, 7, 8]]


def test_refusals():
    samples = np.zeros(5, np.int16)
    assert_refused_at_load(
        framer(samples, 4, 2), "has 5 samples, expected a positive multiple of frame_s"
    )
    assert_refused_at_load(
        framer(samples, 4, 5, True), "frame_step is 5; with prefill, expected at most 4"
    )
    assert_refused_at_load(stacker(2, 1, 0, 3), "stacker_step is 3, expected an integer, 1 to 2")
    model = custom("SignalOverlapAdd", [samples[None]], [([6], "int16")], frame_step=6)
    assert_refused_at_load(model, "frame_step is 6, but a frame has only 5 samples")
    model = custom("SignalDelay", [samples], [([5], "int16")], delay_length=-1)
    assert_refused_at_load(model, "delay_length is -1, expected an integer, 0 to")

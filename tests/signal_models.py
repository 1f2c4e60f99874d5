"""Models of one custom operator, for the tests of the signal operators."""

import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_like_micro, assert_results, single_operator


def custom(name, inputs, outputs, **options):
    """An input may be a plain array, and an output is (shape, type)."""
    inputs = [Input(value) if isinstance(value, np.ndarray) else value for value in inputs]
    outputs = [Output(*output) for output in outputs]
    return single_operator(name, inputs, outputs, custom_options=options or None)


def any_magnitude(rng, shape, dtype):
    """Unsigned integers whose bit lengths are spread evenly, from zero up."""
    limits = np.iinfo(dtype)
    full = rng.integers(0, limits.max, shape, dtype, endpoint=True)
    return full >> rng.integers(0, limits.bits, shape, dtype)


def assert_streams_like_micro(model, runs):
    assert_like_micro(model, *runs)
    assert_reset_replays(model, runs)


def assert_reset_replays(model, runs):
    net = circlet.Interpreter(model)
    first = [net.run(*inputs) for inputs in runs]
    net.reset()
    for inputs, outputs in zip(runs, first, strict=True):
        assert_results(net.run(*inputs), outputs, 0)
    assert_restored_copy_goes_on(net, model, runs)


def assert_restored_copy_goes_on(net, model, runs):
    copy = circlet.Interpreter(model)
    copy.restore_state(net.save_state())
    for inputs in runs:
        assert_results(copy.run(*inputs), net.run(*inputs), 0)


def assert_refused_at_load(model, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model)

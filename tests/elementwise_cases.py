"""Inputs and models for the tests of element-wise operators."""

import re

import numpy as np
import pytest

import circlet
from comparison import (
    Input,
    Output,
    assert_gives,
    feed,
    random_quantization,
    random_values,
    single_operator,
)

SPECIAL = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1e-42, -1e-42, 3e38, -3e38], np.float32)


def elementwise(name, inputs, output=None, options=None, **fields):
    """A model and its inputs. Arrays become graph inputs; `output` has details and maybe a type."""
    inputs = [Input(x) if isinstance(x, np.ndarray) else x for x in inputs]
    shape = np.broadcast_shapes(*(np.shape(x.values) for x in inputs))
    details = {"type": inputs[-1].type or inputs[-1].values.dtype, **(output or {})}
    model = single_operator(name, inputs, [Output(shape, **details)], options, **fields)
    return model, feed(inputs)


def run(model, inputs):
    return circlet.Interpreter(model).run(*inputs)[0]


def assert_is(case, expected, tolerance=1e-5):
    assert_gives(*case, [expected], tolerance)


def assert_refused(case, message, kind=circlet.ModelError):
    with pytest.raises(kind, match=re.escape(message)):
        run(*case)


def any_quantization(rng, dtype):
    """Real ranges from 0.5 to 64 wide."""
    return random_quantization(
        rng, dtype, 2.0 ** rng.uniform(-1, 6) / 256 ** np.dtype(dtype).itemsize
    )


def every_value(dtype, **details):
    limits = np.iinfo(dtype)
    return Input(np.arange(limits.min, limits.max + 1).astype(dtype), **details)


def quantized_input(rng, shape, dtype):
    return Input(random_values(rng, shape, dtype), **any_quantization(rng, dtype))


def broadcasting_shapes(rng, count=2):
    """Of rank 4 at most, with a last axis that does not fill its vectors."""
    full = [*rng.integers(1, 5, rng.integers(0, 4)), rng.choice([1, 3, 17, 70, 300])]
    shapes = [[n if rng.random() < 0.75 else 1 for n in full] for _ in range(count)]
    return [
        shape[rng.integers(len(shape) + 1) :] if rng.random() < 0.3 else shape for shape in shapes
    ]


def real_values(tensor):
    scale = float(np.float32(tensor.details["scale"]))
    return (tensor.values.astype(np.float64) - tensor.details.get("zero_point", 0)) * scale


def assert_near_real(case, real, output, steps=0.51):
    """The stored results are within so many steps of the real ones, or else saturated."""
    stored = run(*case)
    limits = np.iinfo(stored.dtype)
    exact = real / np.float32(output["scale"]) + output.get("zero_point", 0)
    np.testing.assert_allclose(stored, np.clip(exact, limits.min, limits.max), rtol=0, atol=steps)

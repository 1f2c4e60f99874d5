"""Builds one-operator models, and holds circlet's results against independent ones.

x = Input(random_values(rng, [2, 3], "int8"), scale=0.5)
model = single_operator("RELU", [x], [Output([2, 3], "int8", scale=0.25)])
assert_like_micro(model, [x.values])
"""

import numpy as np

import circlet
from model_builder import ModelBuilder
from peers import run_litert, run_micro


class Input:
    """A graph input. `details` are those of ModelBuilder.tensor: scale, zero_point, axis, ..."""

    def __init__(self, values, type=None, **details):
        self.values, self.details = np.asarray(values), details
        self.type = type or self.values.dtype

    def add_to(self, graph):
        return graph.input(self.values.shape, self.type, **self.details)


class Constant:
    def __init__(self, values, type=None, **details):
        self.values, self.type, self.details = values, type, details

    def add_to(self, graph):
        return graph.constant(self.values, self.type, **self.details)


class Output:
    """Also serves for a variable input. Only tflite-micro needs the shape to be right."""

    def __init__(self, shape=(), type="float32", **details):
        self.shape, self.type, self.details = shape, type, details

    def add_to(self, graph):
        return graph.tensor(self.shape, self.type, **self.details)


def single_operator(name, inputs, outputs, options=None, /, *, format="tflite", **fields):
    """An input may be None, to leave it out."""
    graph = ModelBuilder()
    sources = [None if tensor is None else tensor.add_to(graph) for tensor in inputs]
    results = [tensor.add_to(graph) for tensor in outputs]
    graph.operator(name, sources, results, options, **fields)
    graph.outputs(*results)
    return graph.build(format)


def feed(inputs):
    """The values to run a `single_operator` model on."""
    return [tensor.values for tensor in inputs if isinstance(tensor, Input)]


def random_values(rng, shape, dtype):
    """Integers of 8 and 16 bits cover their whole range, with both ends over-represented."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        return np.asarray(rng.normal(size=shape) + 1j * rng.normal(size=shape), dtype)
    if dtype.kind == "f":
        return np.asarray(rng.normal(size=shape), dtype)
    low, high = max(np.iinfo(dtype).min, -32768), min(np.iinfo(dtype).max, 65535)
    margin = (high - low) // 16
    return np.asarray(np.clip(rng.integers(low - margin, high + margin, shape), low, high), dtype)


def random_quantization(rng, dtype, scale=None):
    """The `details` of an activation: none for floats, and a zero point of 0 for int16."""
    if np.dtype(dtype).kind == "f":
        return {}
    limits = np.iinfo(dtype)
    scale = scale or 2.0 ** rng.uniform(1, 5) / (limits.max - limits.min)
    zero_point = 0 if limits.bits > 8 else int(rng.integers(limits.min, limits.max + 1))
    return {"scale": scale, "zero_point": zero_point}


def assert_results(actual, expected, tolerance=1e-5):
    """Shapes and types must be equal, and so must all values but floats."""
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, map(np.asarray, expected), strict=True):
        assert got.shape == wanted.shape
        if wanted.dtype.kind in "SO":
            assert got.tolist() == wanted.tolist()
        elif wanted.dtype.kind in "fc":
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


def assert_gives(model, inputs, expected, tolerance=1e-5):
    assert_results(circlet.Interpreter(model).run(*inputs), expected, tolerance)


def assert_like_micro(model, *runs, tolerance=1e-5):
    """Each run is a list of inputs. State carries over from one to the next."""
    _assert_runs(model, runs, run_micro(model, runs), tolerance)


def assert_like_litert(model, *runs, tolerance=1e-5, kernels="BUILTIN_REF"):
    _assert_runs(model, runs, run_litert(model, runs, kernels), tolerance)


def _assert_runs(model, runs, expected, tolerance):
    net = circlet.Interpreter(model, resizable=True)  # as LiteRT is
    for inputs, outputs in zip(runs, expected, strict=True):
        assert_results(net.run(*inputs), outputs, tolerance)

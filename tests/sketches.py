"""Networks of element-wise operators, written as formulas, for the tests of passes."""

import re
from typing import NamedTuple

import numpy as np

import circlet
from comparison import assert_results, random_quantization, random_values
from model_builder import ModelBuilder

_TABLES = {"ADD": "AddOptions", "SUB": "SubOptions", "MUL": "MulOptions", "DIV": "DivOptions"}


class Value(NamedTuple):
    index: int
    shape: tuple


class Sketch:
    """`sketch("MUL", x, 2.0)` adds an operator. Tensors have one type, unless they are told."""

    def __init__(self, dtype="float32", seed=0):
        self.dtype, self.graph, self.rng = dtype, ModelBuilder(), np.random.default_rng(seed)
        self.feed = []

    def __call__(self, name, *operands, type=None, activation="NONE"):
        inputs = [x if isinstance(x, Value) else self.constant((), x) for x in operands]
        shape = np.broadcast_shapes(*(x.shape for x in inputs))
        fields = {"fused_activation_function": activation} if name in _TABLES else {}
        return self._add(name, [x.index for x in inputs], shape, type, _TABLES.get(name), **fields)

    def input(self, *shape):
        self.feed.append(random_values(self.rng, shape, self.dtype))
        return Value(self.graph.input(shape, self.dtype, **self._quantization()), shape)

    def constant(self, shape, values=None):
        values = random_values(self.rng, shape, self.dtype) if values is None else values
        return Value(
            self.graph.constant(np.array(values, self.dtype), **self._quantization()), shape
        )

    def reshape(self, x, *shape):
        return self._add("RESHAPE", [x.index, self.graph.constant(np.int32(shape))], shape)

    def mean(self, x, *axes, keep_dims=True):
        shape = np.zeros(x.shape).sum(axes, keepdims=keep_dims).shape
        inputs = [x.index, self.graph.constant(np.int32(axes))]
        return self._add("MEAN", inputs, shape, None, "ReducerOptions", keep_dims=keep_dims)

    def dense(self, x, channels, activation="NONE", weight_type=None):
        dtype, shape = weight_type or self.dtype, (channels, x.shape[-1])
        values = random_values(self.rng, shape, dtype)
        is_float = dtype == "float32"
        weights = self.graph.constant(
            values / 4 if is_float else values, scale=None if is_float else 0.002
        )
        fields = {"keep_num_dims": True, "fused_activation_function": activation}
        shape = (*x.shape[:-1], channels)
        return self._add(
            "FULLY_CONNECTED", [x.index, weights], shape, None, "FullyConnectedOptions", **fields
        )

    def check(self, *outputs, tolerance=1e-5):
        """Gives the graph that runs, whose results must be those of the file's own operators."""
        self.graph.outputs(*(x.index for x in outputs))
        self.model = self.graph.build()
        net = circlet.Interpreter(self.model)
        traced = net.trace(*self.feed)
        assert_results(net.run(*self.feed), [traced[x.index] for x in outputs], tolerance)
        return net.optimized_graph()

    def _add(self, name, inputs, shape, type=None, table=None, /, **fields):
        type = type or self.dtype
        details = {} if type == "bool" else random_quantization(self.rng, type)
        output = self.graph.tensor(shape, type, **details)
        self.graph.operator(name, inputs, [output], table, **fields)
        return Value(output, tuple(shape))

    def _quantization(self):
        return random_quantization(self.rng, self.dtype)


def operators_in(text):
    return re.findall(r"= (\w+)\(", text)

"""Random networks, where aliases, fusion, shared memory and relocation meet each other."""

from typing import NamedTuple

import numpy as np
import pytest

import circlet
from comparison import assert_results, random_quantization, random_values
from layer_samples import pick
from model_builder import ModelBuilder
from peers import run_micro


class Value(NamedTuple):
    index: int
    shape: tuple
    quantization: dict


class Network:
    """Each method adds an operator on an NHWC value, and gives its results."""

    def __init__(self, rng, dtype):
        self.rng, self.dtype, self.graph = rng, dtype, ModelBuilder()
        shape = (1, *rng.integers(1, 9, 2), rng.choice([3, 8, 20]))
        quantization = self.fresh_quantization()
        self.values = [Value(self.graph.input(shape, dtype, **quantization), shape, quantization)]

    def fresh_quantization(self):
        return random_quantization(self.rng, self.dtype)

    def add(self, name, inputs, shapes, quantization, options=None, /, **fields):
        outputs = [self.graph.tensor(shape, self.dtype, **quantization) for shape in shapes]
        self.graph.operator(name, inputs, outputs, options, **fields)
        return [Value(*pair, quantization) for pair in zip(outputs, shapes, strict=True)]

    def activation(self):
        return {"fused_activation_function": self.rng.choice(["NONE", "NONE", "RELU"])}

    def layer(self, x):
        is_depthwise, taps, stride = (
            self.rng.integers(2),
            self.rng.choice([1, 3]),
            self.rng.choice([1, 1, 2]),
        )
        channels, is_float = x.shape[3], self.dtype == "float32"
        filters = random_values(
            self.rng, [1 if is_depthwise else channels, taps, taps, channels], self.dtype
        )
        weights = self.graph.constant(
            filters / 4 if is_float else filters, scale=None if is_float else 0.004
        )
        biases = random_values(self.rng, [channels], self.dtype).astype(
            self.dtype if is_float else "int32"
        )
        bias = self.graph.constant(
            biases, scale=None if is_float else 0.004 * x.quantization["scale"]
        )
        shape = (1, *(-(-length // stride) for length in x.shape[1:3]), channels)
        name, table = [
            ("CONV_2D", "Conv2DOptions"),
            ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"),
        ][is_depthwise]
        fields = {"stride_w": stride, "stride_h": stride} | self.activation()
        fields |= {"depth_multiplier": 1} if is_depthwise else {}
        return self.add(
            name, [x.index, weights, bias], [shape], self.fresh_quantization(), table, **fields
        )

    def sum(self, x):
        other = pick(self.rng, [value for value in self.values if value.shape == x.shape])
        inputs, quantization = [other.index, x.index], self.fresh_quantization()
        return self.add("ADD", inputs, [x.shape], quantization, "AddOptions", **self.activation())

    def relu(self, x):
        return self.add("RELU", [x.index], [x.shape], x.quantization)

    def swish(self, x):
        usual = {"scale": 1 / 256, "zero_point": -128} if x.quantization else {}
        [gate] = self.add("LOGISTIC", [x.index], [x.shape], usual)
        inputs = [x.index, gate.index]
        return self.add("MUL", inputs, [x.shape], self.fresh_quantization(), "MulOptions")

    def shift(self, x):
        offsets = random_values(self.rng, x.shape[3:], self.dtype)
        inputs = [x.index, self.graph.constant(offsets, **self.fresh_quantization())]
        return self.add("SUB", inputs, [x.shape], self.fresh_quantization(), "SubOptions")

    def pad(self, x):
        margins = np.array([[0, 0], *self.rng.integers(0, 2, [2, 2]), [0, 0]], np.int32)
        shape = tuple(x.shape + margins.sum(1))
        return self.add("PAD", [x.index, self.graph.constant(margins)], [shape], x.quantization)

    def reshape(self, x):
        shape = (1, x.shape[2], x.shape[1], x.shape[3])
        return self.add(
            "RESHAPE", [x.index, self.graph.constant(np.int32(shape))], [shape], x.quantization
        )

    def split(self, x):
        axis = int(self.rng.integers(1, 4))
        sizes = [size for size in (x.shape[axis] // 2, (x.shape[axis] + 1) // 2) if size]
        shapes = [(*x.shape[:axis], size, *x.shape[axis + 1 :]) for size in sizes]
        inputs = [x.index, self.graph.constant(np.int32(sizes)), self.graph.constant(axis)]
        return self.add(
            "SPLIT_V", inputs, shapes, x.quantization, "SplitVOptions", num_splits=len(sizes)
        )

    def join(self, x):
        other = pick(self.rng, [value for value in self.values if value[1:] == x[1:]])
        shape = (1, 2 * x.shape[1], *x.shape[2:])
        return self.add(
            "CONCATENATION",
            [x.index, other.index],
            [shape],
            x.quantization,
            "ConcatenationOptions",
            axis=1,
        )

    def build(self):
        steps = [self.layer, self.layer, self.sum, self.sum, self.relu, self.swish, self.shift]
        steps += [self.pad, self.reshape, self.split, self.join]
        for _ in range(self.rng.integers(2, 14)):
            source = self.values[-1] if self.rng.random() < 0.7 else pick(self.rng, self.values)
            self.values += pick(self.rng, steps)(source)
        kept = [value.index for value in self.values[1:-1] if self.rng.random() < 0.2]
        self.graph.outputs(self.values[-1].index, *kept)
        return self.graph.build()


@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("seed", range(15))
def test_random_network_equals_tflite_micro(seed, dtype):
    rng = np.random.default_rng(seed)
    network = Network(rng, dtype)
    model, source = network.build(), network.values[0]
    runs = [[random_values(rng, source.shape, dtype)] for _ in range(2)]
    net = circlet.Interpreter(model)
    for inputs, expected in zip(runs, run_micro(model, runs), strict=True):
        optimised, traced = net.run(*inputs), net.trace(*inputs)
        observed = [traced[spec.index] for spec in net.outputs]
        for actual, wanted in (optimised, expected), (observed, expected), (optimised, observed):
            assert_results(actual, wanted, 1e-3)

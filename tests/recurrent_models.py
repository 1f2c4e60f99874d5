"""Random LSTMs, as the list of an operator's inputs, for tests to alter before they build."""

import numpy as np

from comparison import Constant, Input, Output, random_quantization, random_values
from model_builder import ModelBuilder

SEQUENCE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
OPTIONS = {
    "LSTM": "LSTMOptions",
    SEQUENCE: "UnidirectionalSequenceLSTMOptions",
    "BIDIRECTIONAL_SEQUENCE_LSTM": "BidirectionalSequenceLSTMOptions",
}
CLAMPS = ["RELU", "RELU6", "RELU_N1_TO_1"]


def sizes(rng, count, most=40):
    return rng.integers(1, most + 1, count).tolist()


def toss_coin(rng):
    return bool(rng.integers(2))


def weights(rng, shape, type="float32", size=None):
    """Their real values are about `size`, by default such that a product keeps its source's."""
    size = size or shape[-1] ** -0.5
    if type == "float32":
        return Constant(random_values(rng, shape, type) * np.float32(size))
    stored = "int8" if type == "uint8" else type
    most = np.iinfo(stored).max
    values = np.maximum(random_values(rng, shape, stored), -most).view(type)
    return Constant(values, scale=size * rng.uniform(1, 2) / most)


def state(shape, type="float32", **quantization):
    return Output(shape, type, variable=True, **quantization)


def runs_for(rng, inputs, count=3):
    fed = [tensor.values for tensor in inputs if isinstance(tensor, Input)]
    return [[random_values(rng, x.shape, x.dtype) for x in fed] for _ in range(count)]


def per_gate(make, is_coupled, count=4):
    return [None if is_coupled else make()] + [make() for _ in range(count - 1)]


def float_cell(rng, depth, units, type, *, is_coupled=False, has_peepholes=False, width=None):
    """Inputs 1 to 17. A `width` brings a projection."""
    projection = [None, None]
    if width:
        projection = [
            weights(rng, [width, units], type),
            weights(rng, [width]) if toss_coin(rng) else None,
        ]
    return [
        *per_gate(lambda: weights(rng, [units, depth], type), is_coupled),
        *per_gate(lambda: weights(rng, [units, width or units], type), is_coupled),
        *per_gate(
            lambda: weights(rng, [units], type, 0.5) if has_peepholes else None, is_coupled, 3
        ),
        *per_gate(lambda: weights(rng, [units], size=0.5), is_coupled),
        *projection,
    ]


def float_inputs(rng, shape, batch, units, type="float32", normalizes=False, **form):
    """All 24."""
    is_coupled = form.get("is_coupled", False)
    return [
        Input(random_values(rng, shape, "float32")),
        *float_cell(rng, shape[-1], units, type, **form),
        *(state([batch, form.get("width") or units]), state([batch, units])),
        *per_gate(lambda: weights(rng, [units], size=0.5) if normalizes else None, is_coupled),
    ]


def integer_inputs(rng, shape, batch, units, type, cell_scale, *, gain=1.0, **form):
    """All 24. `form` may have is_coupled, has_peepholes, normalizes and width."""
    is_coupled, width = form.get("is_coupled", False), form.get("width")
    hidden = random_quantization(rng, type, rng.uniform(0.5, 2) / np.iinfo(type).max)

    def bias(count=units):
        most, dtype = (3000, "int32") if type == "int8" else (10**6, "int64")
        return Constant(rng.integers(-most, most, count), dtype, scale=1e-4)

    def matrix(rows, depth):
        return weights(rng, [rows, depth], "int8", gain * depth**-0.5)

    def vector(is_present):
        return weights(rng, [units], "int16", 0.5) if is_present else None

    return [
        Input(random_values(rng, shape, type), **random_quantization(rng, type)),
        *per_gate(lambda: matrix(units, shape[-1]), is_coupled),
        *per_gate(lambda: matrix(units, width or units), is_coupled),
        *per_gate(lambda: vector(form.get("has_peepholes")), is_coupled, 3),
        *per_gate(bias, is_coupled),
        *([matrix(width, units), bias(width)] if width else [None, None]),
        state([batch, width or units], type, **hidden),
        state([batch, units], "int16", scale=cell_scale),
        *per_gate(lambda: vector(form.get("normalizes")), is_coupled),
    ]


def lstm_model(name, inputs, outputs=None, intermediates=(), **options):
    """By default the output is shaped and quantised as the source and the first state imply."""
    if outputs is None:
        hidden = inputs[18]
        details = {key: value for key, value in hidden.details.items() if key != "variable"}
        outputs = [Output([*inputs[0].values.shape[:-1], hidden.shape[-1]], hidden.type, **details)]
    graph = ModelBuilder()
    sources, results, inner = (
        [None if tensor is None else tensor.add_to(graph) for tensor in tensors]
        for tensors in (inputs, outputs, intermediates)
    )
    options = {"fused_activation_function": "TANH"} | options
    graph.operator(name, sources, results, OPTIONS[name], intermediates=inner, **options)
    graph.outputs(*results)
    return graph.build()

"""A weight is held in the file's bytes and packed, and nowhere else."""

import gc
import tracemalloc

import numpy as np
import pytest

import circlet
from circlet.budget import Budget
from circlet.graph.memo import Memo
from model_builder import ModelBuilder

WIDTH, LAYERS = 512, 16
PACKED_BYTES = 4 * WIDTH * WIDTH


def chain(weights_of):
    graph = ModelBuilder()
    value = graph.input([1, WIDTH])
    for weights in weights_of(graph):
        source, value = value, graph.tensor([1, WIDTH])
        graph.operator("FULLY_CONNECTED", [source, weights], [value], "FullyConnectedOptions")
    graph.outputs(value)
    return graph.build()


def rotation(places, dtype):
    return np.roll(np.eye(WIDTH, dtype=dtype), places, axis=0)


def one_tensor(graph):
    return [graph.constant(rotation(1, "float32"))] * LAYERS


def halves(graph):
    for layer in range(LAYERS):
        weights = graph.tensor([WIDTH, WIDTH])
        graph.operator("DEQUANTIZE", [graph.constant(rotation(layer, "float16"))], [weights])
        yield weights


@pytest.mark.parametrize(
    ("weights_of", "distinct", "places"),
    [(one_tensor, 1, LAYERS), (halves, LAYERS, sum(range(LAYERS)))],
)
def test_each_weight_is_packed_once(weights_of, distinct, places):
    model, values = chain(weights_of), np.arange(WIDTH, dtype=np.float32)[np.newaxis]
    circlet.Interpreter(model)  # compiles, which would count too
    tracemalloc.start()
    net = circlet.Interpreter(model)
    gc.collect()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < (distinct + 1) * PACKED_BYTES
    assert peak < (distinct + 5) * PACKED_BYTES
    np.testing.assert_array_equal(net.run(values)[0], np.roll(values, places))


def test_arrays_that_differ_in_one_byte_stay_apart():
    memo, zeros = Memo(Budget()), np.zeros(100_000, np.uint8)
    assert memo.intern(zeros) is memo.intern(zeros.copy())
    for place in range(200):
        other = zeros.copy()
        other[place] = 1
        assert memo.intern(other)[place] == 1

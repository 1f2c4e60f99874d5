"""What the tests of operators that move, pick and create values have in common."""

import re

import numpy as np
import pytest

import circlet
from circlet_schema import objects as schema
from comparison import Constant, Input, Output, assert_results, feed, random_values, single_operator
from peer_checks import PEERS

PEER_TYPES = ("float32", "int8", "int16", "int32")
NUMBER_TYPES = (*PEER_TYPES, "uint8", "uint32", "int64", "float16", "float64", "complex128", "bool")
ALL_TYPES = (*NUMBER_TYPES, "object")


def trials(types, each=4):
    """Pairs of a seeded generator and an element type."""
    for seed, dtype in enumerate(list(types) * each):
        yield np.random.default_rng(seed), dtype


def random_shape(rng, least_rank=0, most_rank=6, shortest=1):
    return rng.integers(shortest, 5, rng.integers(least_rank, most_rank + 1)).tolist()


def random_tensor(rng, shape, dtype):
    if dtype != "object":
        return random_values(rng, shape, dtype)
    words = [b"%d" % number for number in rng.integers(0, 1000, int(np.prod(shape)))]
    return np.array(words, object).reshape(shape)


def operand(rng, values, dtype="int32"):
    """Stored in the model or given at run time, by chance."""
    return (Constant if rng.random() < 0.5 else Input)(np.array(values, dtype))


def as_tensors(inputs):
    """Arrays stand for graph inputs, and lists and numbers for int32 constants."""

    def convert(value):
        if isinstance(value, np.ndarray):
            return Input(value)
        return Constant(np.array(value, np.int32)) if isinstance(value, list | int) else value

    return [convert(value) for value in inputs]


def check(name, inputs, expected, options=None, /, *, like=None, quantization=None, **fields):
    """Hold circlet against the expected array or list of them, and against a peer if named.

    Without a peer, the model declares stale output shapes.
    """
    inputs = as_tensors(inputs)
    expected = expected if isinstance(expected, list) else [expected]
    expected = [np.array(v, object) if isinstance(v, bytes) else np.asarray(v) for v in expected]
    outputs = [Output(v.shape if like else [1], v.dtype, **quantization or {}) for v in expected]
    model = single_operator(name, inputs, outputs, options, **fields)
    net = circlet.Interpreter(model)
    for _ in range(2):  # the second run replays the plan, on memory that the first has left
        assert_results(net.run(*feed(inputs)), expected, tolerance=1e-6)
    if like:
        PEERS[like](model, feed(inputs))


def refuses(message, name, inputs, options=None, /, *, outputs=("float32",), **fields):
    inputs = as_tensors(inputs)
    model = single_operator(name, inputs, [Output([1], t) for t in outputs], options, **fields)
    with pytest.raises(circlet.CircletError, match=f"{name}.*{re.escape(message)}"):
        circlet.Interpreter(model).run(*feed(inputs))


def sparse_matrix(values, **details):
    """The constant [[a, 0, b], [0, c, 0]], stored by rows without its zeros."""
    rows = schema.DimensionMetadataT(format=schema.DimensionType.DENSE, denseSize=2)
    columns = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT([0, 2, 3]),
        arrayIndicesType=schema.SparseIndexVector.Int32Vector,
        arrayIndices=schema.Int32VectorT([0, 2, 1]),
    )
    sparsity = schema.SparsityParametersT(traversalOrder=[0, 1], dimMetadata=[rows, columns])
    return Constant(values, shape=[2, 3], sparsity=sparsity, **details)


def ramp(*shape):
    """The floats 0, 1, 2 and so on."""
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)

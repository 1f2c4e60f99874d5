"""Each stored form of a constant, against its bytes written out by hand or against LiteRT."""

import numpy as np
import pytest

from circlet.model import load_model
from model_builder import ModelBuilder, encode
from model_samples import dense_layer, edited, sparse_model, tensors_of
from peers import run_litert

STORED_FORMS = [
    ("int16", "int16", [1, -2], "0100 feff"),
    ("float16", "float16", [1.0, -2.0], "003c 00c0"),
    ("bfloat16", "float32", [1.0, -2.5], "803f 20c0"),
    ("complex64", "complex64", [1 - 2j], "0000803f 000000c0"),
    ("bool", "bool", [True, False], "01 00"),
    ("int4", "int8", [[1, -1, 7], [-8, 0, 2], [3, 4, -3]], "f1 87 20 43 0d"),
    ("uint4", "uint8", [1, 15, 8], "f1 08"),
    ("int2", "int8", [0, 1, -2, -1, 1], "e4 01"),
    ("string", "object", b",", "01000000 0c000000 0d000000 2c"),
    ("string", "object", [b"", b"a\0"], "02000000 10000000 10000000 12000000 6100"),
]
SPARSE_LAYOUTS = [
    ((4, 6), [0, 1], {}, [1], "Int32Vector"),
    ((4, 6), [1, 0], {}, [0, 1], "Uint8Vector"),
    ((4, 6), [0, 1], {}, [0], "Uint16Vector"),
    ((4, 6), [0, 1], {}, [], "Int32Vector"),
    ((4, 8), [0, 1, 2], {1: 4}, [1], "Uint8Vector"),
    ((4, 6), [0, 1, 2, 3], {0: 2, 1: 3}, [1], "Int32Vector"),
    ((4, 6), [1, 0, 3, 2], {0: 2, 1: 3}, [1], "Int32Vector"),
    ((4, 2, 3, 4), [2, 0, 3, 1, 4], {0: 2}, [1, 3], "Uint16Vector"),
]


def constant_from(data, type, shape):
    graph = ModelBuilder()
    graph.constant(np.frombuffer(data, np.uint8))
    graph.tensor(shape, type)
    return tensors_of(edited(graph, {"subgraphs.0.tensors.1.buffer": 1}))[1]


def mostly_zeros(shape):
    random = np.random.default_rng(0)
    return (random.normal(size=shape) * (random.random(shape) < 0.2)).astype(np.float32)


@pytest.mark.parametrize(("type", "dtype", "values", "stored"), STORED_FORMS)
def test_stored_forms(type, dtype, values, stored):
    tensor = constant_from(bytes.fromhex(stored), type, np.shape(values))
    array = tensor.read()
    assert array.dtype == tensor.dtype == dtype
    assert array.tolist() == values
    assert not array.flags.writeable
    assert encode(np.array(values, dtype), type) == bytes.fromhex(stored)


def test_any_byte_but_zero_is_true():
    assert constant_from(b"\0\xff", "bool", [2]).read().view(np.uint8).tolist() == [0, 1]


def test_plain_constants_are_aligned_views_of_the_file():
    model = load_model(dense_layer().build())
    weights, file = model.subgraphs[0].tensors[1].read(), np.frombuffer(model.content, np.uint8)
    assert np.shares_memory(weights, file)
    assert (weights.ctypes.data - file.ctypes.data) % 16 == 0


@pytest.mark.parametrize("layout", SPARSE_LAYOUTS)
def test_sparse_tensors(layout):
    dense = mostly_zeros(layout[0])
    for values in (dense, np.zeros_like(dense), (dense * 20).astype(np.int8)):
        content = sparse_model(values, *layout[1:]).build()
        np.testing.assert_array_equal(tensors_of(content)[0].read(), values, strict=True)


@pytest.mark.parametrize("layout", SPARSE_LAYOUTS)
def test_sparse_tensors_equal_litert(layout):
    content = sparse_model(mostly_zeros(layout[0]), *layout[1:]).build()
    np.testing.assert_array_equal(tensors_of(content)[0].read(), run_litert(content, [[]])[0][0])


@pytest.mark.parametrize("format", ["tflite", "circle"])
@pytest.mark.parametrize("zero_points", [None, [[1, 2], [3, -4]]])
def test_blockwise_quantisation(format, zero_points):
    graph, scales = ModelBuilder(), [[0.5, 0.25], [2, -4]]
    index = graph.constant(np.ones((2, 8)), "int4", 4, scale=scales, zero_point=zero_points)
    graph.outputs(index)
    quantization = tensors_of(graph.build(format))[index].quantization
    assert (quantization.block_size, quantization.scales.dtype) == (4, np.float32)
    assert quantization.scales.tolist() == scales
    assert quantization.zero_points.tolist() == (zero_points or [[0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("first", "is_used", "expected"), [(0.5, False, 0), (3, True, 0), (3, False, 3)]
)
def test_zero_points_left_at_tensor_0_are_none_unless_it_is_there_for_them(
    first, is_used, expected
):
    graph = ModelBuilder()
    graph.constant([first])
    weights = graph.constant(np.ones((2, 8)), "int4", 4, scale=np.ones((2, 2)))
    graph.outputs(weights, *[0] * is_used)
    content = edited(graph, {f"subgraphs.0.tensors.{weights}.quantization.details.zeroPoints": 0})
    assert tensors_of(content)[weights].quantization.zero_points.tolist() == [[expected] * 2] * 2


def test_blockwise_weights_equal_litert():
    random, graph = np.random.default_rng(0), ModelBuilder()
    scales = random.uniform(0.1, 2, (3, 2))
    weights = graph.constant(random.integers(-7, 8, (3, 64)), "int4", 32, scale=scales)
    rows = graph.tensor([3, 64])
    graph.operator("EMBEDDING_LOOKUP", [graph.input([3], "int32"), weights], [rows])
    graph.outputs(rows)
    tensor = tensors_of(graph.build())[weights]
    ((expected,),) = run_litert(graph.build(), [[np.arange(3, dtype=np.int32)]])
    np.testing.assert_allclose(tensor.read() * tensor.quantization.scales.repeat(32, 1), expected)

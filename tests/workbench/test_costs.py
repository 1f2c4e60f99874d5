import pytest

from circlet.model import load_model
from circlet.workbench.costs import Shapes, count_bytes, count_macs
from model_builder import ModelBuilder

LSTM = [
    [2, 7, 3],
    None,
    *[[5, 3]] * 3,
    None,
    *[[5, 4]] * 3,
    *[[5]] * 7,
    [4, 5],
    [4],
    [2, 4],
    [2, 5],
]


def operator_of(name, inputs, output):
    graph = ModelBuilder()
    tensors = [None if shape is None else graph.input(shape) for shape in inputs]
    graph.operator(name, tensors, [graph.tensor(output)])
    [subgraph] = load_model(graph.build("circle")).subgraphs
    return subgraph.operators[0], Shapes(subgraph, {})


@pytest.mark.parametrize(
    ("name", "inputs", "output", "expected"),
    [
        ("FlexConv2D", [[1, 5, 5, 3], [2, 2, 3, 7]], [1, 4, 4, 7], 4 * 4 * 7 * 2 * 2 * 3),
        ("FlexDepthwiseConv2dNative", [[1, 5, 5, 3], [2, 2, 3, 2]], [1, 4, 4, 6], 4 * 4 * 6 * 4),
        ("FlexConv2DBackpropInput", [[4], [2, 2, 7, 3], [1, 5, 5, 3]], [1, 6, 6, 7], 75 * 28),
        ("Convolution2DTransposeBias", [[1, 5, 5, 3], [7, 2, 2, 3], [7]], [1, 6, 6, 7], 75 * 28),
        ("FlexMatMul", [[2, 3], [3, 5]], [2, 5], 30),
        ("CONV_2D", [[2, 9, 9, 6], [8, 3, 2, 3]], [2, 4, 5, 8], 2 * 4 * 5 * 8 * 3 * 2 * 3),
        ("DEPTHWISE_CONV_2D", [[1, 9, 9, 4], [1, 3, 2, 8]], [1, 7, 5, 8], 7 * 5 * 8 * 3 * 2),
        ("CONV_3D", [[1, 4, 4, 4, 3], [2, 2, 2, 3, 5]], [1, 3, 3, 3, 5], 27 * 5 * 8 * 3),
        ("TRANSPOSE_CONV", [[4], [5, 2, 2, 3], [1, 7, 7, 3]], [1, 14, 14, 5], 49 * 3 * 4 * 5),
        ("CONV_3D_TRANSPOSE", [[5], [2, 2, 2, 5, 3], [1, 1, 1, 7, 3]], [1], 7 * 3 * 8 * 5),
        ("FULLY_CONNECTED", [[2, 3, 4], [5, 12]], [2, 5], 2 * 12 * 5),
        ("BATCH_MATMUL", [[3, 7], [2, 7, 5]], [2, 3, 5], 2 * 3 * 7 * 5),
        ("BATCH_MATMUL", [[7, 3], [2, 7, 5]], [2, 3, 5], 2 * 3 * 7 * 5),
        ("SVDF", [[2, 3], [8, 3], [8, 10], [4], [2, 80]], [2, 4], 2 * 8 * (3 + 10)),
        ("RNN", [[2, 3], [5, 3], [5, 5], [5], [2, 5]], [2, 5], 2 * 5 * (3 + 5)),
        ("GRU", [[7, 1, 3], [15, 3], [15], [15, 5], [15], [1, 5]], [1], 7 * 15 * (3 + 5)),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", LSTM, [2, 7, 4], 14 * (3 * 5 * (3 + 4) + 4 * 5)),
        ("MUL", [[9], [9]], [9], 0),
        ("CONV_2D", [], [9], 0),
    ],
)
def test_macs(name, inputs, output, expected):
    assert count_macs(*operator_of(name, inputs, output)) == expected


@pytest.mark.parametrize(("name", "floats"), [("ADD", 1000 + 2 + 20), ("GATHER", 20 + 2 + 20)])
def test_bytes(name, floats):
    operator, shapes = operator_of(name, [[100, 10], [2]], [2, 10])
    assert count_bytes((operator,), shapes) == 4 * floats

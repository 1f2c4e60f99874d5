import numpy as np
import pytest

from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    feed,
    random_quantization,
    single_operator,
)
from model_builder import ModelBuilder
from movement_checks import (
    ALL_TYPES,
    PEER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)

NAME, OPTIONS = "CONCATENATION", "ConcatenationOptions"


def pieces_and_axis(rng, dtype, shortest):
    shape = random_shape(rng, 1, 5, shortest)
    axis = int(rng.integers(-len(shape), len(shape)))
    pieces = []
    for length in rng.integers(shortest, 6, rng.integers(1, 6)):
        shape[axis] = length
        pieces.append(random_tensor(rng, shape, dtype))
    return pieces, axis


def test_is_like_micro():
    for rng, dtype in trials((*PEER_TYPES, "int64", "bool")):
        pieces, axis = pieces_and_axis(rng, dtype, shortest=1)
        check(NAME, pieces, np.concatenate(pieces, axis), OPTIONS, axis=axis, like="micro")


def test_takes_every_type_constants_and_empty_inputs():
    for rng, dtype in trials(ALL_TYPES):
        pieces, axis = pieces_and_axis(rng, dtype, shortest=0)
        inputs = [operand(rng, piece, dtype) if piece.size else piece for piece in pieces]
        check(NAME, inputs, np.concatenate(pieces, axis), OPTIONS, axis=axis)


@pytest.mark.parametrize("count", [19, 64])
def test_more_than_ten_inputs(count):
    check(NAME, list(ramp(count, 1)), ramp(count), OPTIONS)


def test_one_tensor_listed_twice():
    graph = ModelBuilder()
    source, joined = graph.input([2, 1]), graph.tensor([2, 2])
    graph.operator(NAME, [source, source], [joined], OPTIONS, axis=1)
    graph.outputs(joined)
    assert_gives(graph.build(), [ramp(2, 1)], [np.float32([[0, 0], [1, 1]])])


def test_uint8_is_rescaled_like_litert():
    for rng, dtype in trials(["uint8"], each=30):
        inputs = [
            Input(np.arange(256, dtype=dtype), **random_quantization(rng, dtype)) for _ in range(3)
        ]
        output = Output([768], dtype, **random_quantization(rng, dtype))
        assert_like_litert(single_operator(NAME, inputs, [output], OPTIONS), feed(inputs))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("kind", [Input, Constant])
def test_differing_scales_are_converted(dtype, kind):
    values = np.array([10, 20], dtype)
    inputs = [kind(values, scale=1.0), Input(values, scale=2.0), Input(values, scale=1e6)]
    most = np.iinfo(dtype).max
    expected = np.array([5, 10, 10, 20, most, most], dtype)
    check(NAME, inputs, expected, OPTIONS, quantization={"scale": 2.0})


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("RELU", [0, 2, 7, 0]),
        ("RELU6", [0, 2, 6, 0]),
        ("RELU_N1_TO_1", [-1, 1, 1, -1]),
        ("TANH", np.tanh([-1, 2, 7, -4])),
    ],
)
def test_fused_activation(activation, expected):
    inputs = [np.float32([-1, 2]), np.float32([7, -4])]
    check(NAME, inputs, np.float32(expected), OPTIONS, fused_activation_function=activation)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int64"])
def test_a_fused_activation_takes_any_numbers(dtype):
    inputs, expected = [np.array([-3, 2], dtype), np.array([9], dtype)], np.array([0, 2, 6], dtype)
    check(NAME, inputs, expected, OPTIONS, fused_activation_function="RELU6")


def test_a_fused_activation_clamps_real_values():
    details = {"scale": 0.5, "zero_point": -3}
    inputs = [Input(np.int8([-9, 2]), **details), Input(np.int8([100]), **details)]
    expected = np.int8([-3, 2, 9])
    check(NAME, inputs, expected, OPTIONS, fused_activation_function="RELU6", quantization=details)


@pytest.mark.parametrize(
    ("other", "axis", "message"),
    [
        (ramp(2, 4), 0, "has shape [2, 4], which differs from [2, 3] in more than axis 0"),
        (ramp(2), 1, "has shape [2], which differs from [2, 3] in more than axis 1"),
        (ramp(2, 3), 2, "axis 2 is out of range for rank 2"),
        (np.ones((2, 3), np.int32), 0, "is int32, expected float32"),
    ],
)
def test_refusals(other, axis, message):
    refuses(message, NAME, [ramp(2, 3), other], OPTIONS, axis=axis)

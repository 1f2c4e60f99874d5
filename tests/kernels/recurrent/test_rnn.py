import numpy as np
import pytest

import circlet
from comparison import (
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    feed,
    random_values,
    single_operator,
)
from peers import run_litert
from recurrent_models import CLAMPS, runs_for, sizes, state, toss_coin, weights

ACTIVATIONS = ["NONE", "TANH", "SIGN_BIT", *CLAMPS]


def source(rng, *shape):
    return Input(random_values(rng, shape, "float32"))


def cell(rng, batch, depth, units, type="float32"):
    matrices = weights(rng, [units, depth], type), weights(rng, [units, units], type)
    return [*matrices, weights(rng, [units]), state([batch, units])]


def sequence(inputs, **fields):
    name, table = "UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNNOptions"
    return single_operator(name, inputs, [Output()], table, **fields)


def options(rng, activation):
    return {"fused_activation_function": activation, "asymmetric_quantize_inputs": toss_coin(rng)}


@pytest.mark.parametrize("type", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("seed", range(6))
def test_one_step(seed, type):
    rng = np.random.default_rng(seed)
    (batch,), (depth, units) = sizes(rng, 1, 3), sizes(rng, 2)
    inputs = [source(rng, batch, depth), *cell(rng, batch, depth, units, type)]
    fields = options(rng, ACTIVATIONS[seed % 6])
    model = single_operator("RNN", inputs, [Output()], "RNNOptions", **fields)
    assert_like_litert(model, *runs_for(rng, inputs))


@pytest.mark.parametrize("type", ["float32", "int8"])
@pytest.mark.parametrize("is_time_major", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_sequence(seed, is_time_major, type):
    rng = np.random.default_rng(seed)
    leading, (depth, units) = sizes(rng, 2, 3), sizes(rng, 2)
    inputs = [source(rng, *leading, depth), *cell(rng, leading[is_time_major], depth, units, type)]
    fields = options(rng, "TANH") | {"time_major": is_time_major}
    assert_like_litert(sequence(inputs, **fields), *runs_for(rng, inputs))


def bidirectional(inputs, output_count, **fields):
    name, table = "BIDIRECTIONAL_SEQUENCE_RNN", "BidirectionalSequenceRNNOptions"
    return single_operator(name, inputs, [Output()] * output_count, table, **fields)


@pytest.mark.parametrize(("type", "is_time_major"), [("float32", 0), ("float32", 1), ("int8", 0)])
@pytest.mark.parametrize("has_auxiliary", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_bidirectional(seed, has_auxiliary, type, is_time_major):
    rng = np.random.default_rng(seed)
    leading, (depth, *units), merges = sizes(rng, 2, 4), sizes(rng, 3), seed % 2
    cells = [x for count in units for x in cell(rng, leading[is_time_major], depth, count, type)]
    more = [source(rng, *leading, depth), *(weights(rng, [n, depth], type) for n in units)]
    inputs = [source(rng, *leading, depth), *cells, *(more if has_auxiliary else [None] * 3)]
    fields = options(rng, "TANH") | {"time_major": is_time_major, "merge_outputs": merges}
    assert_like_litert(bidirectional(inputs, 2 - merges, **fields), *runs_for(rng, inputs))


@pytest.mark.parametrize("type", ["float32", "int8"])
@pytest.mark.parametrize("time_axis", [0, 1])
def test_bidirectional_is_two_sequences_each_with_its_own_source(time_axis, type):
    """LiteRT's ignores the second source if batch-major, and repeats hybrid time-major steps."""
    rng = np.random.default_rng(0)
    forward, backward = ([source(rng, 3, 3, n), *cell(rng, 3, n, n + 1, type)] for n in (4, 6))
    fields = options(rng, "TANH") | {"time_major": time_axis == 0}
    ((first,),) = run_litert(sequence(forward, **fields), [feed(forward)])
    ((second,),) = run_litert(
        sequence(backward, **fields), [[np.flip(backward[0].values, time_axis)]]
    )
    inputs = [*forward, *backward[1:], backward[0], None, None]
    assert_gives(
        bidirectional(inputs, 2, **fields), feed(inputs), [first, np.flip(second, time_axis)]
    )


def test_auxiliary_input_of_another_depth():
    """LiteRT steps through it by the first input's depth, so the two are joined for it."""
    rng = np.random.default_rng(0)
    joined = [source(rng, 3, 2, 7), *cell(rng, 2, 7, 4), *cell(rng, 2, 7, 4), None, None, None]
    expected = run_litert(bidirectional(joined, 2, time_major=True), [feed(joined)])[0]
    for first, second in ((0, 9), (1, 10), (5, 11)):
        kind, parts = type(joined[first]), np.split(joined[first].values, [5], axis=-1)
        joined[first], joined[second] = map(kind, parts)
    assert_gives(bidirectional(joined, 2, time_major=True), feed(joined), expected)


def test_hybrid_source_of_no_values_leaves_the_bias():
    rng = np.random.default_rng(0)
    inputs = [source(rng, 1, 0), *cell(rng, 1, 1, 3, "int8")]
    inputs[1].values = inputs[1].values[:, :0]
    model = single_operator("RNN", inputs, [Output()], "RNNOptions")
    assert_gives(model, feed(inputs), [inputs[3].values[None]])


def test_refusals():
    rng = np.random.default_rng(0)
    inputs = [source(rng, 2, 3, 4), *cell(rng, 2, 4, 5), *cell(rng, 2, 4, 5)]
    extra = weights(rng, [5, 4])
    for more, output_count, message in [
        ([None, None, None], 1, "the number of outputs is 1, expected 2"),
        ([None, extra, extra], 2, "input 9 is left out"),
        ([source(rng, 2, 3, 4), extra, None], 2, "one direction has auxiliary weights"),
        ([source(rng, 2, 2, 4), None, None], 2, r"shape \[2, 2, 4\], expected \[2, 3, 4\]"),
        ([source(rng, 2, 2, 4), extra, extra], 2, r"shape \[2, 2, 4\], expected \[2, 3, 4\]"),
    ]:
        with pytest.raises(circlet.ModelError, match=message):
            circlet.Interpreter(bidirectional(inputs + more, output_count))

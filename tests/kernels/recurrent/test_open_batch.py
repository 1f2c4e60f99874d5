"""Batches other than the one that the state tensors are declared for."""

import pickle

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_results, random_values, single_operator
from model_builder import ModelBuilder
from peers import run_litert, run_micro
from recurrent_models import SEQUENCE, float_inputs, integer_inputs, lstm_model, state, weights

# Each gives a model declared for a batch, with the same weights for any, and a peer that runs it.


def float_lstm(batch):
    inputs = float_inputs(np.random.default_rng(0), [1, 4, 3], batch, 5, width=2)
    inputs[0] = Input(np.zeros((batch, 4, 3), np.float32))
    return lstm_model(SEQUENCE, inputs), run_litert


def time_major_int8_lstm(batch):
    inputs = integer_inputs(np.random.default_rng(0), [4, 1, 3], batch, 5, "int8", 2**-11)
    inputs[0].values = np.zeros((4, batch, 3), np.int8)
    return lstm_model(SEQUENCE, inputs, time_major=True), run_micro


def one_step(batch, *shapes):
    """A source of depth 3, then weights for each shape, and a state for each width."""
    rng = np.random.default_rng(0)
    rest = [state([batch, x]) if isinstance(x, int) else weights(rng, x) for x in shapes]
    return [Input(np.zeros((batch, 3), np.float32)), *rest]


def basic_lstm(batch):
    inputs = one_step(batch, 5, [20, 8], [20], 5)
    return lstm_model("LSTM", inputs, [Output()] * 4, kernel_type="BASIC"), run_litert


def rnn(batch):
    inputs = one_step(batch, [5, 3], [5, 5], [5], 5)
    return single_operator("RNN", inputs, [Output()], "RNNOptions"), run_litert


def svdf(batch):
    inputs = one_step(batch, [4, 3], [4, 3], [2], 12)
    return single_operator("SVDF", inputs, [Output()], "SVDFOptions", rank=2), run_litert


def streams(make, batch):
    """Three runs, and what a peer gives for them when the model is declared for that batch."""
    model, peer = make(batch)
    (spec,), rng = circlet.Interpreter(model).inputs, np.random.default_rng(batch)
    runs = [[random_values(rng, spec.shape, spec.dtype)] for _ in range(3)]
    return list(zip(runs, peer(model, runs), strict=True))


@pytest.mark.parametrize("declared", [1, 2])
@pytest.mark.parametrize("make", [float_lstm, time_major_int8_lstm, basic_lstm, rnn, svdf])
def test_each_batch_size_carries_state_of_its_own(make, declared):
    net = circlet.Interpreter(make(declared)[0], resizable=True)
    turns = list(zip(*(streams(make, batch) for batch in (3, 1, 2)), strict=True))
    for _ in range(2):
        for turn in turns:
            for inputs, expected in turn:
                assert_results(net.run(*inputs), expected)
        net.reset()


def test_that_state_is_saved_and_pickled():
    (first, _), (second, expected), _ = streams(float_lstm, 3)
    net, restored = (circlet.Interpreter(float_lstm(1)[0]) for _ in range(2))
    net.run(*first)
    restored.restore_state(net.save_state())
    for copy in (restored, pickle.loads(pickle.dumps(net))):
        assert_results(copy.run(*second), expected)


@pytest.mark.parametrize("is_variable", [False, True])
def test_every_row_starts_from_the_stored_one(is_variable):
    inputs = one_step(1, [5, 3], [5, 5], [5], 5)
    first = np.float32([[1, 2, 3, 4, 5]])
    inputs[4] = Constant(first, variable=is_variable)
    net = circlet.Interpreter(single_operator("RNN", inputs, [Output()], "RNNOptions"))
    source = random_values(np.random.default_rng(0), [3, 3], "float32")
    matrix, recurrent, bias = (tensor.values for tensor in inputs[1:4])
    once = source @ matrix.T + first @ recurrent.T + bias
    twice = source @ matrix.T + once @ recurrent.T + bias
    assert_results(net.run(source) + net.run(source), [once, twice if is_variable else once])


def test_refuses_a_state_whose_rows_differ():
    inputs = one_step(2, [5, 3], [5, 5], [5], 5)
    inputs[4] = Constant(np.eye(2, 5, dtype=np.float32), variable=True)
    model = single_operator("RNN", inputs, [Output()], "RNNOptions")
    with pytest.raises(circlet.CircletError, match="its rows start from different values"):
        circlet.Interpreter(model, resizable=True).run(np.zeros((3, 3), np.float32))


def test_refuses_a_state_that_another_operator_reads():
    graph = ModelBuilder()
    inputs = [tensor.add_to(graph) for tensor in one_step(1, [5, 3], [5, 5], [5], 5)]
    output, negated = (graph.tensor([1, 5], "float32") for _ in range(2))
    graph.operator("RNN", inputs, [output], "RNNOptions")
    graph.operator("NEG", [inputs[4]], [negated])
    graph.outputs(output, negated)
    with pytest.raises(circlet.CircletError, match="the graph uses it elsewhere too"):
        circlet.Interpreter(graph.build(), resizable=True).run(np.zeros((3, 3), np.float32))

import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_results, feed, random_values, single_operator
from recurrent_models import sizes, toss_coin, weights


def gru(inputs, **fields):
    return single_operator("GRU", inputs, [Output()], "GRUOptions", format="circle", **fields)


def gru_inputs(rng, shape, batch, width):
    inputs = [Input(random_values(rng, shape, "float32"))]
    for depth in (shape[2], width):
        inputs += [
            weights(rng, [3 * width, depth]),
            weights(rng, [3 * width]) if toss_coin(rng) else None,
        ]
    return [*inputs, Input(random_values(rng, [batch, width], "float32"))]


def states(source, w, w_bias, u, u_bias, h):
    for x in source:
        a_z, a_r, a_n = np.split(x @ w.T + w_bias, 3, axis=1)
        b_z, b_r, b_n = np.split(h @ u.T + u_bias, 3, axis=1)
        z, r = 1 / (1 + np.exp(-a_z - b_z)), 1 / (1 + np.exp(-a_r - b_r))
        h = z * h + (1 - z) * np.tanh(a_n + r * b_n)
        yield h


@pytest.mark.parametrize("returns_sequences", [False, True])
@pytest.mark.parametrize(
    ("leading", "time_major", "time_axis"),
    [
        ([5, 1], False, 0),
        ([4, 3], True, 0),
        ([3, 4], False, 1),
        ([3, 1], False, 1),
        ([1, 4], False, 1),
    ],
)
def test_follows_the_formula(leading, time_major, time_axis, returns_sequences):
    rng = np.random.default_rng(leading)
    depth, width = sizes(rng, 2)
    inputs = gru_inputs(rng, [*leading, depth], leading[1 - time_axis], width)
    source, *rest = (0 if tensor is None else tensor.values for tensor in inputs)
    expected = list(states(source.swapaxes(0, time_axis), *rest))
    expected = np.stack(expected if returns_sequences else expected[-1:], time_axis)
    net = circlet.Interpreter(
        gru(inputs, time_major=time_major, return_sequences=returns_sequences)
    )
    for _ in range(2):  # it keeps no state
        assert_results(net.run(*feed(inputs)), [expected])


@pytest.mark.parametrize(
    ("declared", "given", "time_axis"), [([1, 4], [3, 4], 1), ([4, 1], [4, 3], 0)]
)
def test_a_constant_first_state_serves_any_batch(declared, given, time_axis):
    rng = np.random.default_rng(0)
    inputs = gru_inputs(rng, [*declared, 6], 1, 5)
    inputs[5], source = weights(rng, [1, 5]), random_values(rng, [*given, 6], "float32")
    rest = (0 if tensor is None else tensor.values for tensor in inputs[1:])
    expected = np.stack(list(states(source.swapaxes(0, time_axis), *rest)), time_axis)
    net = circlet.Interpreter(gru(inputs, return_sequences=True), resizable=True)
    assert_results(net.run(source), [expected])


def test_refuses_weights_in_the_order_that_their_names_suggest():
    inputs = gru_inputs(np.random.default_rng(0), [2, 1, 4], 1, 3)
    inputs[1], inputs[3] = inputs[3], inputs[1]
    with pytest.raises(circlet.ModelError, match=r"has shape \[9, 3\], expected \[12, 4\]"):
        circlet.Interpreter(gru(inputs))

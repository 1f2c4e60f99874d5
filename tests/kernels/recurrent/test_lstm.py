"""The float and hybrid LSTMs, and what all forms refuse."""

import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    assert_results,
    feed,
    random_values,
)
from peers import run_litert
from recurrent_models import (
    CLAMPS,
    SEQUENCE,
    float_cell,
    float_inputs,
    integer_inputs,
    lstm_model,
    per_gate,
    runs_for,
    sizes,
    state,
    toss_coin,
    weights,
)
from tapes import only_plan

BOTH_WAYS = "BIDIRECTIONAL_SEQUENCE_LSTM"


def random_form(rng, units):
    """A projection wider than the cells would overrun LiteRT's working memory."""
    width = sizes(rng, 1, units)[0] if toss_coin(rng) else None
    return {"is_coupled": toss_coin(rng), "has_peepholes": toss_coin(rng), "width": width}


def random_options(rng):
    return {
        "fused_activation_function": "TANH" if toss_coin(rng) else str(rng.choice(CLAMPS)),
        "cell_clip": rng.choice([0, 0.7, 10]),
        "proj_clip": rng.choice([0, 0.3]),
        "asymmetric_quantize_inputs": toss_coin(rng),
    }


def leading_axes(steps, batch, is_time_major):
    return [steps, batch] if is_time_major else [batch, steps]


@pytest.mark.parametrize("seed", range(6))
def test_plain_sequence_is_like_micro(seed):
    rng = np.random.default_rng(seed)
    (steps, batch), (depth, units), is_time_major = sizes(rng, 2, 4), sizes(rng, 2), toss_coin(rng)
    inputs = float_inputs(rng, [*leading_axes(steps, batch, is_time_major), depth], batch, units)
    model = lstm_model(SEQUENCE, inputs, time_major=is_time_major, cell_clip=rng.choice([0, 0.5]))
    assert_like_micro(model, *runs_for(rng, inputs))


@pytest.mark.parametrize("type", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("name", ["LSTM", SEQUENCE])
@pytest.mark.parametrize("seed", range(4))
def test_every_form_is_like_litert(seed, name, type):
    rng = np.random.default_rng([seed, len(name)])
    (steps, batch), (depth, units), options = sizes(rng, 2, 3), sizes(rng, 2), random_options(rng)
    shape = [batch, depth]
    if name == SEQUENCE:
        options["time_major"] = toss_coin(rng)
        shape = [*leading_axes(steps, batch, options["time_major"]), depth]
    inputs = float_inputs(
        rng, shape, batch, units + 4, type, toss_coin(rng), **random_form(rng, units)
    )
    assert_like_litert(lstm_model(name, inputs, **options), *runs_for(rng, inputs), tolerance=1e-4)


@pytest.mark.parametrize("type", ["float32", "int8"])
@pytest.mark.parametrize("diagonal", [[5, 6, 7, 8], [6, 8]])
def test_diagonal_recurrent_weights(diagonal, type):
    rng = np.random.default_rng(0)
    inputs = float_inputs(rng, [2, 3, 5], 2, 19, type)
    for position in diagonal:
        inputs[position] = weights(rng, [19], size=1)
    model = lstm_model(SEQUENCE, inputs, diagonal_recurrent_tensors=True)
    assert_like_litert(model, *runs_for(rng, inputs))


def test_twenty_inputs_and_weights_that_change():
    rng = np.random.default_rng(0)
    inputs = float_inputs(rng, [2, 3, 5], 2, 4, has_peepholes=True, width=3)[:20]
    inputs = [Input(x.values) if isinstance(x, Constant) else x for x in inputs]
    assert_like_litert(lstm_model(SEQUENCE, inputs), *runs_for(rng, inputs))


def test_a_projection_may_be_wider_than_the_cells():
    """Cells with no weights in the projection change nothing, and give LiteRT enough memory."""
    rng = np.random.default_rng(0)
    inputs = float_inputs(rng, [2, 3, 5], 2, 9, width=9)
    inputs[16].values[:, 4:], runs = 0, runs_for(rng, inputs, 1)
    (expected,) = run_litert(lstm_model(SEQUENCE, inputs), runs)
    for tensor in (*inputs[1:9], *inputs[12:16]):
        tensor.values = tensor.values[:4]
    inputs[16].values, inputs[19].shape = inputs[16].values[:, :4], [2, 4]
    assert_gives(lstm_model(SEQUENCE, inputs), runs[0], expected)


def test_no_activation_is_the_identity():
    """LiteRT leaves the candidate unwritten."""
    inputs = float_inputs(np.random.default_rng(0), [1, 4], 1, 3)
    (source,) = feed(inputs)
    sums = [source @ inputs[1 + gate].values.T + inputs[12 + gate].values for gate in range(4)]
    expected = sums[2] / (1 + np.exp(-sums[0])) / (1 + np.exp(-sums[3]))
    net = circlet.Interpreter(lstm_model("LSTM", inputs, fused_activation_function="NONE"))
    assert_results(net.run(source), [expected])


def test_refuses_a_projection_of_no_cells():
    inputs = float_inputs(np.random.default_rng(0), [1, 4], 1, 1, width=3)
    for tensor in (*inputs[1:9], *inputs[12:16]):
        tensor.values = tensor.values[:0]
    inputs[16].values = inputs[16].values[:, :0]
    with pytest.raises(circlet.ModelError, match="has no cells to project"):
        circlet.Interpreter(lstm_model("LSTM", inputs))


def bidirectional_inputs(rng, leading, batch, type, auxiliary):
    """`auxiliary` is None, "weighted" or "backward"."""
    depth, extra, units = sizes(rng, 3, 20)
    form = random_form(rng, units)
    extra = extra if auxiliary == "weighted" else depth
    cells, states, more = [], [], []
    for _ in range(2):
        cells += float_cell(rng, depth, units, type, **form)
        states += [state([batch, form["width"] or units]), state([batch, units])]
        more += per_gate(lambda: weights(rng, [units, extra], type), form["is_coupled"])
    source, second = (Input(random_values(rng, [*leading, n], "float32")) for n in (depth, extra))
    more = more if auxiliary == "weighted" else [None] * 8
    return [source, *cells, *states, second if auxiliary else None, *more]


@pytest.mark.parametrize("type", ["float32", "int8"])
@pytest.mark.parametrize("auxiliary", [None, "weighted", "backward"])
@pytest.mark.parametrize("seed", range(2))
def test_bidirectional_is_like_litert(seed, auxiliary, type):
    rng = np.random.default_rng(seed)
    (steps, batch), is_time_major = sizes(rng, 2, 4), seed % 2 == 0
    inputs = bidirectional_inputs(
        rng, leading_axes(steps, batch, is_time_major), batch, type, auxiliary
    )
    outputs = [Output()] * (1 if is_time_major else 2)
    options = random_options(rng) | {"time_major": is_time_major, "merge_outputs": is_time_major}
    model = lstm_model(BOTH_WAYS, inputs, outputs, **options)
    assert_like_litert(model, *runs_for(rng, inputs), tolerance=1e-4)


def test_merged_batch_major_outputs_keep_each_row_its_own_state():
    """LiteRT steps through the state by the merged width, so it is asked for them apart."""
    rng = np.random.default_rng(0)
    inputs = bidirectional_inputs(rng, [3, 4], 3, "float32", None)
    runs = runs_for(rng, inputs)
    apart = run_litert(lstm_model(BOTH_WAYS, inputs, [Output()] * 2, time_major=False), runs)
    net = circlet.Interpreter(
        lstm_model(BOTH_WAYS, inputs, [Output()], time_major=False, merge_outputs=True)
    )
    for run, outputs in zip(runs, apart, strict=True):
        assert_results(net.run(*run), [np.concatenate(outputs, axis=2)])


def test_state_survives_between_calls_until_reset():
    """A sequence in pieces is held against circlet's own run of the whole."""
    inputs = float_inputs(np.random.default_rng(0), [1, 6, 4], 1, 5)
    net, (source,) = circlet.Interpreter(lstm_model(SEQUENCE, inputs), resizable=True), feed(inputs)
    whole = net.run(source)
    net.reset()
    pieces = [net.run(piece)[0] for piece in np.split(source, [1, 1, 4], axis=1)]
    assert [piece.shape[1] for piece in pieces] == [1, 0, 3, 2]
    assert_results([np.concatenate(pieces, axis=1)], whole)


@pytest.mark.parametrize("type", ["float32", "int8", "int16"])
def test_plan_is_native_and_does_not_grow_with_the_sequence(type):
    def plan(steps):
        arguments = np.random.default_rng(0), [1, steps, 8], 1, 8, type
        inputs = (
            float_inputs(*arguments) if type == "float32" else integer_inputs(*arguments, 2**-11)
        )
        net = circlet.Interpreter(lstm_model(SEQUENCE, inputs))
        return only_plan(net)

    short, long = plan(10), plan(10_000)
    assert long.entry is not None and not long.tape.has_python
    assert len(long.tape.steps) == len(short.tape.steps)


@pytest.mark.parametrize(
    ("position", "tensor", "message"),
    [
        (3, None, "input 3 is left out, but is not optional"),
        (1, None, "input 5 is for the input gate, which has no weights"),
        (10, Constant(np.ones(5, "f4")), "input 9 is left out, but is not optional"),
        (2, Constant(np.ones((5, 3), "f4")), r"has shape \[5, 3\], expected \[5, 4\]"),
        (6, Constant(np.ones((5, 4), "f4")), r"has shape \[5, 4\], expected \[5, 5\]"),
        (13, Constant(np.ones(4, "f4")), r"has shape \[4\], expected \[5\]"),
        (13, Constant(np.ones(5, "i4")), "is int32, expected float32"),
        (4, Constant(np.ones((5, 4), "i1"), scale=1), "is int8, expected float32 like"),
        (17, Constant(np.ones(5, "f4")), "is the bias of no projection"),
        (19, state([1, 5]), r"has shape \[1, 5\], expected 5 values for each of 2 rows"),
        (19, state([2, 5], "int16", scale=1), "is int16, expected float32"),
        (0, Input(np.ones((2, 4), "f4")), r"has shape \[2, 4\], expected rank 3"),
    ],
)
def test_refusals(position, tensor, message):
    inputs = float_inputs(np.random.default_rng(0), [2, 3, 4], 2, 5)
    inputs[position] = tensor
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(lstm_model(SEQUENCE, inputs))

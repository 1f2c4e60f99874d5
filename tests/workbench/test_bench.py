"""What is counted and named. No test depends on how long anything takes."""

import numpy as np
import pytest

import circlet
from circlet.workbench.bench import benchmark
from graph_samples import (
    accumulator_model,
    add,
    affine_model,
    apply,
    counted_loop,
    floats,
    history_model,
    join,
)
from model_builder import ModelBuilder

BRIEF = 1e-6


def test_fused_operators_are_one_row():
    graph = ModelBuilder()
    x, weights = graph.input([2, 8]), graph.constant(np.ones((8, 8), np.float32))
    y = apply(graph, "FULLY_CONNECTED", [x, weights], [2, 8], "float32", "FullyConnectedOptions")
    graph.outputs(apply(graph, "LOG_SOFTMAX", [add(graph, y, x, [2, 8])], [2, 8]))
    result = benchmark(circlet.Interpreter(graph.build(), resizable=True), [np.ones((3, 8))], BRIEF)
    assert [(t.indices, t.names, t.calls, t.macs, t.bytes) for t in result.operators] == [
        ([0, 1], ["FULLY_CONNECTED", "ADD"], 1, 3 * 64, 4 * (24 + 64 + 24)),
        ([2], ["LOG_SOFTMAX"], 1, 0, 4 * (24 + 24)),
    ]
    times = result.microseconds
    assert times["min"] <= times["p50"] <= times["p90"] <= times["p99"] <= times["max"]


def test_loop_whose_shapes_grow():
    model = counted_loop([[1]], lambda body, x: [join(body, [x, x], [1])])
    result = benchmark(circlet.Interpreter(model), [3, floats(1)], BRIEF)
    rows = {(t.subgraph, *t.names): t for t in result.operators}
    assert {key: row.calls for key, row in rows.items()} == {
        (0, "WHILE"): 1,
        (1, "GREATER"): 4,
        (2, "ADD"): 3,
        (2, "CONCATENATION"): 3,
    }
    assert rows[2, "CONCATENATION"].bytes == 4 * 3 * (1 + 2 + 4)


@pytest.mark.parametrize(
    ("model", "expected"),
    [(accumulator_model, [12, 24]), (lambda: history_model(floats(7)), [7, 1, 2, 1, 2])],
)
def test_state_is_left_as_it_was(model, expected):
    net = circlet.Interpreter(model(), resizable=True)
    net.run(floats(1, 2))
    benchmark(net, [floats(5, 5)], BRIEF)
    assert net.run(floats(1, 2))[0].tolist() == expected


def test_state_is_left_as_it_was_after_an_interruption():
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    net = circlet.Interpreter(accumulator_model())
    with pytest.raises(KeyboardInterrupt):
        benchmark(net, [floats(5, 5)], BRIEF, report=interrupt)
    assert net.run(floats(0, 0))[0].tolist() == [10, 20]


def test_signature():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "ABS", [graph.input([1])], [1]))
    other = graph.subgraph()
    other.outputs(y := apply(other, "NEG", [x := other.input([2])], [2]))
    other.signature("negate", {"x": x}, {"y": y})
    result = benchmark(circlet.Interpreter(graph.build()), [floats(1, 2)], BRIEF, "negate")
    assert [(t.subgraph, t.names) for t in result.operators] == [(1, ["NEG"])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([floats(1)], float("nan")), "the time is nan seconds"),
        (([], BRIEF), "got 0 inputs"),
        (([floats(1)], BRIEF, "other"), "no signature 'other'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(circlet.InputError, match=message):
        benchmark(circlet.Interpreter(affine_model()), *arguments)

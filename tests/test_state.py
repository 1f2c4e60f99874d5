"""Listing, saving, restoring and resetting what a model remembers."""

import io

import numpy as np
import pytest

import circlet
from comparison import assert_results, random_values
from graph_samples import (
    accumulate,
    accumulator_model,
    add,
    affine_model,
    apply,
    counted_loop,
    floats,
    handle,
    history_model,
)
from model_builder import ModelBuilder


def through_a_file(state):
    file = io.BytesIO()
    np.savez(file, **state)
    return np.load(io.BytesIO(file.getvalue()), allow_pickle=False)


def assert_state_carries(model, runs):
    """Halfway, a fresh interpreter takes over. After a reset, the first one starts anew."""
    net, fresh, half = circlet.Interpreter(model), circlet.Interpreter(model), len(runs) // 2
    expected = [net.run(*inputs) for inputs in runs[:half]]
    fresh.restore_state(through_a_file(net.save_state()))
    for inputs in runs[half:]:
        expected.append(net.run(*inputs))
        assert_results(fresh.run(*inputs), expected[-1], 0)
    net.reset()
    for inputs, outputs in zip(runs, expected, strict=True):
        assert_results(net.run(*inputs), outputs, 0)


def test_state_is_listed_as_copies():
    net = circlet.Interpreter(accumulator_model())
    before = net.save_state()
    net.run([1, 2])
    assert {name: value.tolist() for name, value in before.items()} == {"total": [10, 20]}
    net.restore_state(before)
    before["total"][:] = 0
    assert_results(net.run([0, 0]), [floats(10, 20)])


@pytest.mark.parametrize("name", ["total", "", "file", "allow_pickle", "a/../b", "é@"])
def test_any_name_survives_a_file(name):
    assert_state_carries(accumulator_model(name), [[floats(1, 2)]] * 4)


def test_a_variable_that_grows_is_restored():
    assert_state_carries(history_model(floats(0)), [[floats(number)] for number in range(6)])


def test_strings_are_restored_with_their_trailing_zeros():
    runs = [[[text]] for text in (b"a\0", b"", b";", b"b", b"c", b"d")]
    assert_state_carries(history_model([b"first"], "string"), runs)


def test_a_generator_in_a_loop_is_restored():
    def step(body, x):
        arguments = "RANDOM_UNIFORM", [body.constant([2])], [2], "float32", "RandomOptions"
        return [add(body, x, apply(body, *arguments, seed=1, seed2=2), [2])]

    assert_state_carries(counted_loop([[2]], step), [[3, floats(0, 0)]] * 4)


@pytest.mark.parametrize(
    "case",
    [
        "wild/wakeword_okay_nabu_split_v",
        "converter/while_float32_keras_rnn_stateful",
        "converter/read_variable_float32_ring_buffer",
    ],
)
def test_real_models(shared, case):
    model, rng = shared / "cases" / case / "model.tflite", np.random.default_rng(0)
    specs = circlet.Interpreter(model).inputs
    runs = [[random_values(rng, spec.shape, spec.dtype) for spec in specs] for _ in range(8)]
    assert_state_carries(model, runs)


def test_a_variable_tensor_keeps_what_an_operator_wrote_to_it():
    graph = ModelBuilder()
    total = graph.tensor([2], variable=True, name="total")
    graph.operator("ADD", [total, graph.input([2])], [total])
    graph.outputs(total)
    net = circlet.Interpreter(graph.build())
    assert [net.run(floats(1, 2))[0].tolist() for _ in range(3)] == [[1, 2], [2, 4], [3, 6]]
    assert net.save_state()["total"].tolist() == [3, 6]


def test_a_variable_tensor_keeps_its_shape():
    graph = ModelBuilder()
    total = graph.tensor([1], variable=True)
    graph.operator("ADD", [total, graph.input([1])], [total])
    with pytest.raises(circlet.ExecutionError, match=r"given the shape \[2\], expected \[1\]"):
        circlet.Interpreter(graph.build(), resizable=True).run([1, 2])


def test_a_handle_is_no_variable_tensor():
    graph = ModelBuilder()
    graph.operator("VAR_HANDLE", [], [graph.tensor([], "resource", variable=True)])
    with pytest.raises(circlet.ModelError, match="is a handle, but marked variable"):
        circlet.Interpreter(graph.build())


def test_a_variable_tensor_may_decide_a_shape():
    graph = ModelBuilder()
    shape = graph.constant([2, 3], variable=True, name="shape")
    graph.outputs(apply(graph, "RESHAPE", [graph.input([6]), shape]))
    net = circlet.Interpreter(graph.build())
    assert net.run(np.zeros(6))[0].shape == (2, 3)
    net.restore_state({"shape": np.int32([6, 1])})
    assert net.run(np.zeros(6))[0].shape == (6, 1)


def two_totals(has_outputs=True):
    graph = ModelBuilder()
    x = graph.input([1])
    totals = [accumulate(graph, handle(graph, name), x, [1]) for name in "ab"]
    graph.outputs(*totals if has_outputs else ())
    return circlet.Interpreter(graph.build())


def test_a_model_without_outputs_runs_once_per_call():
    net = two_totals(has_outputs=False)
    assert [net.run(floats(1)) for _ in range(3)] == [[], [], []]
    assert net.save_state()["a"] == 3


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({}, r"the state lacks \['b'\]"),
        ({"b": floats(1), "c": floats(1)}, r"no state named \['c'\], only \['a', 'b'\]"),
        ({"b": floats(1, 2)}, r"state 'b' has shape \[2\], expected \[1\]"),
        ({"b": np.int32([1])}, "state 'b' is int32, expected float32"),
        ({"b": [[1], [1, 2]]}, "the state cannot be read"),
        ({0: floats(1)}, "expected a dict of arrays by name"),
    ],
)
def test_a_wrong_state_changes_nothing(others, message):
    net = two_totals()
    net.run([1])
    with pytest.raises(circlet.InputError, match=message):
        net.restore_state({"a": floats(100)} | others)
    assert_results(net.run([1]), [floats(2), floats(2)])


def test_a_model_without_state_takes_none():
    net = circlet.Interpreter(affine_model())
    assert net.save_state() == {}
    with pytest.raises(circlet.InputError, match="no state named"):
        net.restore_state({"count@0,0": floats(1)})

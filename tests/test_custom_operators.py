import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import add, apply, floats
from model_builder import ModelBuilder


def with_function(function, type="float32", **details):
    graph = ModelBuilder()
    x, y = graph.input([2]), graph.tensor([2], type, name="y", **details)
    graph.operator("Mine", [x], [y])
    graph.outputs(y, x)
    return circlet.Interpreter(graph.build(), custom_operators={"Mine": function})


def count(op, x):
    total = op.state("total", floats(0, 0))
    total += x
    return total


def test_options_optional_inputs_and_several_results():
    graph = ModelBuilder()
    scaled, size = graph.tensor([2]), graph.tensor([], "int32")
    graph.operator("Scale", [None, graph.input([2])], [scaled, size], custom_options={"factor": 3})
    graph.outputs(add(graph, scaled, scaled), size)

    def scale(op, absent, x):
        assert absent is None and op.inputs[0] is None and op.outputs[1].type == "int32"
        return x * op.options["factor"], x.size

    net = circlet.Interpreter(graph.build(), custom_operators={"Scale": scale}, resizable=True)
    assert_results(net.run([1, 2]), [floats(6, 12), np.int32(2)])
    assert_results(net.run([1, 2, 3]), [floats(6, 12, 18), np.int32(3)])
    with pytest.raises(circlet.UnsupportedError, match="custom operator 'Scale'"):
        circlet.Interpreter(graph.build())


def test_a_function_on_constants_runs_every_time_and_may_replace_a_builtin():
    graph, numbers = ModelBuilder(), iter(range(9))
    graph.outputs(apply(graph, "RELU", [graph.constant(5.0)]))
    net = circlet.Interpreter(graph.build(), custom_operators={"RELU": lambda *_: next(numbers)})
    assert [net.run()[0].item() for _ in range(3)] == [0, 1, 2]
    assert circlet.Interpreter(graph.build()).run()[0] == 5


def test_a_function_cannot_change_its_input_for_others():
    net = with_function(lambda op, x: np.negative(x, out=x))
    assert_results(net.run(floats(1, 2)), [floats(-1, -2), floats(1, 2)])


def test_an_exception_names_the_operator_and_is_the_cause():
    net = with_function(lambda op, x: x / (1 / int(x[0])))
    message = r"^operator 0 \(Mine\): its function raised ZeroDivisionError"
    with pytest.raises(circlet.ExecutionError, match=message) as raised:
        net.run([0, 1])
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert_results(net.run([2, 1])[:1], [floats(4, 2)])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "its function gave 0 results, expected 1"),
        (([1, 2], [3, 4]), "its function gave 2 results, expected 1"),
        ([0.5, 1], "'y' is float64, expected int8"),
        ([1, 300], "'y' has values from 1 to 300, but int8 holds -128 to 127"),
        ([1, 2, 3], r"'y' has shape \[3\], expected \[2\]"),
        ({"y": 1}, "'y' is object, expected int8"),
    ],
)
def test_wrong_results_are_refused(result, message):
    with pytest.raises(circlet.ExecutionError, match=message):
        with_function(lambda op, x: result, "int8").run([0, 0])


def test_a_shape_may_depend_on_data():
    def positive(op, x):
        op.checks_shapes = False
        return x[x > 0]

    for net in (with_function(positive), with_function(lambda op, x: x[x > 0], signature=[-1])):
        assert_results(net.run([-1, 2])[:1], [floats(2)])


def test_state_is_saved_restored_and_reset():
    net, fresh = with_function(count), with_function(count)
    untouched = net.save_state()
    net.run([1, 2])
    fresh.restore_state(net.save_state())
    assert fresh.save_state().keys() == net.save_state().keys()
    assert_results(fresh.run([1, 1])[:1], [floats(2, 3)])
    fresh.reset()
    net.restore_state(untouched)
    for each in (net, fresh):
        assert_results(each.run([1, 1])[:1], [floats(1, 1)])


def test_state_that_has_yet_to_appear_is_checked_by_the_run():
    net = with_function(count)
    net.restore_state({"total@0,0,total": floats(1)})
    with pytest.raises(circlet.ExecutionError, match=r"has shape \[1\], expected \[2\]"):
        net.run([1, 1])
    net.reset()
    assert_results(net.run([1, 1])[:1], [floats(1, 1)])


def test_only_functions_are_registered():
    with pytest.raises(circlet.InputError, match="expected a dict of functions by name"):
        with_function("abs")

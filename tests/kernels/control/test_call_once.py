import pytest

import circlet
from comparison import assert_like_litert, assert_like_micro, assert_results
from graph_samples import (
    accumulate,
    accumulator_model,
    assign,
    call_once,
    floats,
    handle,
    initializer,
    read,
)
from model_builder import ModelBuilder


def late_model():
    """Sets the variable to its input, calls once, and gives the variable."""
    graph = ModelBuilder()
    variable = handle(graph)
    assign(graph, variable, graph.input([2]))
    call_once(graph, initializer(graph, floats(10, 20)))
    graph.outputs(read(graph, variable, [2]))
    return graph.build()


def counting(model):
    subgraph = model.subgraph()
    accumulate(subgraph, handle(subgraph), subgraph.constant([1.0]), [1])
    return subgraph


def test_a_leading_call_is_like_micro():
    assert_like_micro(accumulator_model(), [floats(1, 2)], [floats(3, 4)])


def test_a_later_call_runs_in_its_place():
    assert_like_litert(late_model(), [floats(1, 2)], [floats(3, 4)])


def test_whether_a_later_call_has_run_is_part_of_the_state():
    net, fresh = circlet.Interpreter(late_model()), circlet.Interpreter(late_model())
    net.run([1, 2])
    fresh.restore_state(net.save_state())
    assert_results(fresh.run([3, 4]), [floats(3, 4)])
    net.reset()
    assert_results(net.run([3, 4]), [floats(10, 20)])


def test_a_subgraph_runs_once_however_many_operators_call_it():
    graph = ModelBuilder()
    first, second = graph.subgraph(), counting(graph)
    call_once(first, second)
    assign(first, handle(first, "seen"), read(first, handle(first), [1]))
    for subgraph in (first, second, first):
        call_once(graph, subgraph)
    graph.outputs(read(graph, handle(graph), [1]), read(graph, handle(graph, "seen"), [1]))
    net = circlet.Interpreter(graph.build())
    for _ in range(2):
        assert_results(net.run() + net.run(), [floats(1)] * 4)
        net.reset()


def test_a_call_waits_if_another_signature_can_touch_state_first():
    graph = ModelBuilder()
    call_once(graph, counting(graph))
    graph.outputs(read(graph, handle(graph), [1]))
    setter = graph.subgraph()
    value = setter.input([1])
    assign(setter, handle(setter), value)
    setter.signature("set", {"value": value}, {})
    net = circlet.Interpreter(graph.build())
    net.signatures["set"].run(value=[5])
    assert_results(net.run(), [floats(6)])


def test_the_subgraph_takes_nothing():
    graph = ModelBuilder()
    subgraph = graph.subgraph()
    subgraph.input([1])
    call_once(graph, subgraph)
    with pytest.raises(circlet.ModelError, match=r"subgraph 1 takes \[float32\], expected \[\]"):
        circlet.Interpreter(graph.build())

import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, assert_like_micro, assert_results, random_values
from graph_samples import (
    accumulate,
    accumulator_model,
    apply,
    assign,
    branch,
    call_once,
    counted_loop,
    floats,
    handle,
    history_model,
    initializer,
    join,
    read,
)
from model_builder import ModelBuilder
from tapes import forbid_the_python_path


def delay_model(shape, type="float32", first=None, **details):
    """Gives the input of the run before."""
    graph = ModelBuilder()
    if first is not None:
        call_once(graph, initializer(graph, first))
    variable, previous = handle(graph), graph.tensor(shape, type, **details)
    graph.operator("READ_VARIABLE", [variable], [previous])
    assign(graph, variable, graph.input(shape, type, **details))
    graph.outputs(previous)
    return graph.build()


@pytest.mark.parametrize(
    "dtype", ["float32", "float64", "int8", "uint8", "int16", "int32", "int64", "bool", "complex64"]
)
def test_is_like_litert(dtype):
    rng = np.random.default_rng(1)
    shape = rng.integers(1, 6, 3)
    first, *values = (random_values(rng, shape, dtype) for _ in range(4))
    assert_like_litert(delay_model(shape, dtype, first), *([value] for value in values))


def test_a_variable_that_was_never_assigned_holds_real_zeros_as_in_micro():
    model = delay_model([3], "int8", scale=0.5, zero_point=-7)
    assert_like_micro(model, [np.int8([1, 2, 3])], [np.int8([4, 5, 6])])


def test_a_streaming_model_is_one_native_call(monkeypatch):
    net = circlet.Interpreter(accumulator_model())
    forbid_the_python_path(monkeypatch)
    for _ in range(2):
        assert_results(
            net.run(floats(1, 2)) + net.run(floats(1, 2)), [floats(11, 22), floats(12, 24)]
        )
        net.reset()


def test_a_variable_may_grow():
    net = circlet.Interpreter(history_model(floats(0)))
    for _ in range(2):
        for count in range(1, 12):
            assert_results(net.run([count]), [floats(*range(count + 1))])
        net.reset()


def test_a_variable_follows_inputs_of_changing_shape():
    net, previous = circlet.Interpreter(delay_model([2]), resizable=True), floats(0, 0)
    for number, length in enumerate([2, 2, 3, 2, 0, 2, 5, 2]):
        value = np.full(length, number, np.float32)
        assert_results(net.run(value), [previous])
        previous = value


def test_a_read_sees_a_new_shape_that_a_branch_without_outputs_gave():
    graph = ModelBuilder()
    call_once(graph, initializer(graph, floats(1)))
    grow, idle = graph.subgraph(), graph.subgraph()
    passed, _ = grow.input([], "resource"), idle.input([], "resource")
    assign(grow, passed, join(grow, [read(grow, passed, [1])] * 2, [2]))
    variable = handle(graph)
    before = read(graph, variable, [1])
    branch(graph, [graph.input([], "bool"), variable], [], grow, idle)
    graph.outputs(before, read(graph, variable, [1]))
    net = circlet.Interpreter(graph.build())
    for condition, lengths in [(False, (1, 1)), (True, (1, 2)), (False, (2, 2)), (True, (2, 4))]:
        assert_results(net.run(condition), [np.ones(length, np.float32) for length in lengths])


def test_a_handle_may_be_chosen_at_run_time():
    graph = ModelBuilder()
    branches = [graph.subgraph(), graph.subgraph()]
    for subgraph, name in zip(branches, "ab", strict=True):
        subgraph.outputs(handle(subgraph, name))
    chosen = graph.tensor([], "resource")
    branch(graph, [graph.input([], "bool")], [chosen], *branches)
    graph.outputs(accumulate(graph, chosen, graph.input([1]), [1]))
    model = graph.build()
    net, fresh = circlet.Interpreter(model), circlet.Interpreter(model)
    assert [net.run(choice, [1])[0].item() for choice in (True, True, False, True)] == [1, 2, 1, 3]
    fresh.restore_state(net.save_state())
    assert [fresh.run(choice, [1])[0].item() for choice in (False, True)] == [2, 4]


def test_a_loop_updates_a_variable_in_each_turn():
    model = counted_loop([[1]], lambda body, x: [accumulate(body, handle(body), x, [1])])
    assert_results(circlet.Interpreter(model).run(4, [3]), [floats(24)])


def test_another_signature_may_resize_what_a_native_call_reads():
    graph = ModelBuilder()
    graph.outputs(read(graph, handle(graph), [2]))
    setter = graph.subgraph()
    value = setter.input([2])
    assign(setter, handle(setter), value)
    setter.signature("set", {"value": value}, {})
    net = circlet.Interpreter(graph.build(), resizable=True)
    for values in (floats(1, 2), floats(3, 4, 5), floats(6, 7)):
        net.signatures["set"].run(value=values)
        assert_results(net.run(), [values])


def test_containers_keep_equal_names_apart():
    graph = ModelBuilder()
    names = [("a/b", ""), ("b", "a"), ("b", "")]
    variables = [handle(graph, name, container=container) for name, container in names]
    graph.outputs(*(accumulate(graph, each, graph.constant([1.0]), [1]) for each in variables))
    net = circlet.Interpreter(graph.build())
    assert_results(net.run(), [floats(1)] * 3)
    assert list(net.save_state()) == ["a/b", "a/b#2", "b"]


def test_a_plain_number_serves_as_a_handle():
    graph = ModelBuilder()
    graph.outputs(accumulate(graph, graph.constant([7]), graph.input([1]), [1]))
    net = circlet.Interpreter(graph.build())
    assert [net.run([2])[0].item() for _ in range(2)] == [2, 4]


def test_a_variable_has_one_type():
    with pytest.raises(circlet.ModelError, match="is int32, but variable 'total' is float32"):
        circlet.Interpreter(delay_model([2], "int32", floats(1, 2)))


def test_a_table_is_no_variable():
    graph = ModelBuilder()
    types = {"key_dtype": "string", "value_dtype": "int64"}
    table = apply(graph, "HASHTABLE", [], [1], "resource", "HashtableOptions", **types)
    graph.outputs(read(graph, table, [1]))
    with pytest.raises(circlet.ModelError, match="is no variable's handle"):
        circlet.Interpreter(graph.build())


def test_a_constant_with_a_stray_zero_point_may_declare_it():
    graph = ModelBuilder()
    variable, result = handle(graph), graph.tensor([2], "uint8", scale=1.0)
    assign(graph, variable, graph.constant([3, 4], "uint8", scale=1.0, zero_point=-18))
    graph.operator("READ_VARIABLE", [variable], [result])
    graph.outputs(result)
    assert circlet.Interpreter(graph.build()).run()[0].tolist() == [3, 4]


def picking_delay_model():
    """Gives the vector of the run before, and one value of this one, which can fail."""
    graph = ModelBuilder()
    x, index = graph.input([2], signature=[-1]), graph.input([], "int32")
    variable, total = handle(graph), graph.tensor([2], signature=[-1])
    graph.operator("READ_VARIABLE", [variable], [total])
    assign(graph, variable, x)
    graph.outputs(total, apply(graph, "GATHER", [x, index], [], "float32", "GatherOptions"))
    return graph.build()


def fail_on_another_length(net):
    with pytest.raises(circlet.ExecutionError):
        net.run(floats(1, 2, 3), np.array(7, np.int32))


def restore_another_length(net):
    net.restore_state({"total": floats(1, 2, 3)})
    net.optimized_graph()


@pytest.mark.parametrize("resize", [fail_on_another_length, restore_another_length])
def test_no_run_uses_the_memory_that_a_variable_had_before_it_was_resized(resize):
    net, first = circlet.Interpreter(picking_delay_model()), np.array(0, np.int32)
    net.run(floats(5, 6), first)
    resize(net)
    net.reset()
    assert net.run(floats(7, 8), first)[0].tolist() == [0, 0]
    assert net.save_state()["total"].tolist() == [7, 8]

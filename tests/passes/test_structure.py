"""The passes on calls, loops and memory, as the graphs that they leave."""

from textwrap import dedent

import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import (
    accumulate,
    add,
    apply,
    branch,
    call,
    call_once,
    counted_loop,
    floats,
    handle,
    initializer,
    join,
    multiply,
)
from model_builder import ModelBuilder
from tapes import is_native


def printed(model, *passes):
    """After these passes alone, besides the dropping of what inference has finished."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "LOAD_PASSES", "PLAN_PASSES":
            every, kept = getattr(circlet.passes, name), {*passes, "drop_finished"}
            chosen = {key: needs for key, needs in every.items() if key.split(".")[1] in kept}
            patch.setattr(circlet.passes, name, chosen)
        return circlet.Interpreter(model).optimized_graph()


def text(lines):
    return dedent(lines).strip()


def test_a_composite_is_copied_in_at_each_call():
    graph = ModelBuilder()
    body = graph.subgraph()
    body.outputs(multiply(body, body.input([2]), body.input([2]), [2]))
    value = graph.input([2])
    for factor in 2, 3:
        value = call(graph, body, [value, graph.constant(floats(factor, 1))], [2])
    graph.outputs(value)
    assert printed(graph.build(), "inline_composites") == text("""
        subgraph 0 (%0: float32[2])
          %1:2: float32[2] = MUL(%0, [2.0,1.0])
          %1:2.2: float32[2] = MUL(%1:2, [3.0,1.0])
          return %1:2.2""")


def test_each_call_of_one_subgraph_packs_its_own_weights():
    graph, rng = ModelBuilder(), np.random.default_rng(0)
    body, x = graph.subgraph(), graph.input([1, 8])
    body.outputs(apply(body, "FULLY_CONNECTED", [body.input([1, 8]), body.input([8, 8]), None]))
    weights, row = rng.normal(size=(2, 8, 8)).astype("f"), rng.normal(size=(1, 8)).astype("f")
    graph.outputs(*(call(graph, body, [x, graph.constant(w)], []) for w in weights))
    assert_results(circlet.Interpreter(graph.build()).run(row), [row @ w.T for w in weights])


def test_weights_that_come_from_one_subgraph_are_not_taken_for_each_other():
    """The plain run is held against the observed one, in which no call is copied in."""
    graph, rng = ModelBuilder(), np.random.default_rng(0)
    body, x = graph.subgraph(), graph.input([3, 1, 4])
    body.outputs(apply(body, "NEG", [body.input([4, 4])], [4, 4]))
    cells = []
    for _ in "forward", "backward":
        weights, stored = map(graph.constant, rng.normal(size=(2, 4, 4)).astype("f"))
        recurrent = call(graph, body, [stored], [4, 4])
        cells += weights, recurrent, graph.constant([0.0] * 4), graph.tensor([1, 4], variable=True)
    outputs, inputs = [graph.tensor([3, 1, 4]) for _ in range(2)], [x, *cells, None, None, None]
    table = "BidirectionalSequenceRNNOptions"
    graph.operator("BIDIRECTIONAL_SEQUENCE_RNN", inputs, outputs, table, time_major=True)
    graph.outputs(*outputs)
    model, steps = graph.build(), rng.normal(size=(3, 1, 4)).astype("f")
    traced = circlet.Interpreter(model).trace(steps)
    assert_results(circlet.Interpreter(model).run(steps), [traced[each] for each in outputs], 1e-5)


def test_a_callers_function_in_a_composite_is_told_its_own_tensors():
    graph, told = ModelBuilder(), []
    body = graph.subgraph()
    body.outputs(apply(body, "Twice", [body.input([1], name="inner")], [1]))
    graph.outputs(call(graph, body, [graph.input([2])], [2]))

    def twice(op, x):
        told.append(op.inputs[0].name)
        return 2 * x

    net = circlet.Interpreter(graph.build(), custom_operators={"Twice": twice})
    assert_results(net.run(floats(1, 2)), [floats(2, 4)])
    assert told == ["inner"]


def test_a_composite_takes_a_handle_that_it_declares_with_another_shape():
    graph = ModelBuilder()
    body = graph.subgraph()
    body.outputs(accumulate(body, body.input([1], "resource"), body.input([2]), [2]))
    call_once(graph, initializer(graph, floats(10, 20)))
    graph.outputs(call(graph, body, [handle(graph), graph.input([2])], [2]))
    net = circlet.Interpreter(graph.build())
    assert_results(net.run(floats(1, 2)) + net.run(floats(1, 2)), [floats(11, 22), floats(12, 24)])
    assert is_native(net)


def test_a_composite_keeps_the_scales_that_it_declares():
    graph = ModelBuilder()
    body = graph.subgraph()
    body.outputs(apply(body, "DEQUANTIZE", [body.input([1], "int8", scale=2.0)], [1]))
    graph.outputs(call(graph, body, [graph.input([1], "int8", scale=1.0)], [1]))
    assert_results(circlet.Interpreter(graph.build()).run([3]), [floats(6)])


def test_constants_are_folded():
    graph = ModelBuilder()
    x, total = graph.input([2]), add(graph, graph.constant(floats(1, 2)), graph.constant(3.0))
    graph.outputs(multiply(graph, x, total, [2]))
    assert "= MUL(%0, [4.0,5.0])\n  return" in printed(graph.build(), "fold_constants")


def test_work_that_no_turn_changes_is_done_before_the_first():
    def step(body, total, table):
        picked = apply(body, "GATHER", [table, apply(body, "CAST", [table], [2], "int32")], [2])
        return [add(body, total, picked, [2]), table]

    model = counted_loop([[2], [2]], step)
    *_, body, hoisted = printed(model, "hoist_invariants").split("    subgraph ")
    assert "GATHER" not in body and "CAST" in hoisted and "GATHER" in hoisted
    net = circlet.Interpreter(model)
    for table, sums in ([1, 0], [0, 3]), ([1, 1], [3, 3]):
        assert_results(net.run(3, [0, 0], table)[:1], [floats(*sums)])
    assert_results(net.run(0, [0, 0], [7, 7])[:1], [floats(0, 0)])
    with pytest.raises(circlet.ExecutionError, match=r"subgraph 2 \(GATHER\): the index \[7\]"):
        net.run(1, [0, 0], [7, 7])
    assert is_native(net)


def test_pieces_lie_in_their_whole():
    graph = ModelBuilder()
    x, halves = graph.input([4, 8]), [graph.tensor([2, 8]), graph.tensor([2, 8])]
    graph.operator("SPLIT", [graph.constant(0), x], halves, "SplitOptions", num_splits=2)
    graph.outputs(join(graph, [apply(graph, "NEG", [half]) for half in halves[::-1]]))
    assert printed(graph.build(), "share_memory") == text("""
        subgraph 0 (%0: float32[4,8])
          %1: float32[2,8] in %0, %2: float32[2,8] in %0+64 = SPLIT(0, %0)
          %4: float32[2,8] in %6 = NEG(%2)
          %5: float32[2,8] in %6+64 = NEG(%1)
          %6: float32[4,8] = CONCATENATION(%4, %5)
          return %6""")


def test_a_small_piece_does_not_keep_a_large_tensor_alive():
    graph = ModelBuilder()
    x = graph.input([1000])
    first = apply(graph, "SLICE", [x, graph.constant([0]), graph.constant([1])])
    graph.outputs(add(graph, apply(graph, "NEG", [apply(graph, "NEG", [x])]), first))
    assert " in " not in printed(graph.build(), "share_memory")


@pytest.mark.parametrize("is_read_later", [False, True])
def test_an_update_is_in_place_unless_the_old_values_are_needed(is_read_later):
    graph = ModelBuilder()
    old = apply(graph, "NEG", [graph.input([4])])
    new = apply(graph, "DYNAMIC_UPDATE_SLICE", [old, graph.input([1]), graph.input([1], "int32")])
    graph.outputs(new, *[old] * is_read_later)
    assert (f" in %{old} =" in printed(graph.build(), "share_memory")) != is_read_later
    results = circlet.Interpreter(graph.build()).run([1, 2, 3, 4], [9], [7])
    assert_results(results, [floats(-1, -2, -3, 9), floats(-1, -2, -3, -4)][: len(results)])


@pytest.mark.parametrize("source", ["constant", "input"])
def test_a_constant_that_would_fail_in_a_branch_counts_only_if_it_is_taken(source):
    graph = ModelBuilder()
    arms = [graph.subgraph(), graph.subgraph()]
    values, indices = zip(*((arm.input([2]), arm.input([2], "int32")) for arm in arms), strict=True)
    arms[0].outputs(apply(arms[0], "GATHER", [values[0], indices[0]], [2]))
    arms[1].outputs(values[1])
    inputs = [graph.input([], "bool"), graph.input([2])]
    table = graph.constant(floats(5, 6)) if source == "constant" else inputs[1]
    branch(graph, [inputs[0], table, graph.constant([0, 9])], [result := graph.tensor([2])], *arms)
    graph.outputs(result)
    net = circlet.Interpreter(graph.build())
    assert_results(net.run(False, [5, 6]), [floats(5, 6)])
    with pytest.raises(circlet.ExecutionError, match=r"the index \[9\] is out of range"):
        net.run(True, [5, 6])

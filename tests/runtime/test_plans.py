"""Planning again for new shapes and values, and no more often than needed."""

import numpy as np
import pytest

import circlet
from circlet.runtime.planner import Planner
from comparison import assert_results
from graph_samples import add, affine_model, apply, counted_loop, floats, join
from model_builder import ModelBuilder
from tapes import only_plan


@pytest.fixture
def planned(monkeypatch):
    """Grows by one with each plan."""
    calls, plan = [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *a, **k: calls.append(None) or plan(*a, **k))
    return calls


def check_lengths(net, lengths):
    for length in lengths:
        x = np.arange(length, dtype=np.float32)
        assert_results(net.run(x), [3 * x + 2])


def test_a_recent_shape_is_not_planned_again(planned):
    check_lengths(
        circlet.Interpreter(affine_model(), resizable=True), [4, 100, 0, 4, 100, 100, 0, 4]
    )
    assert len(planned) == 3


def test_many_shapes_keep_their_plans_and_share_one_arena(planned):
    net, lengths = circlet.Interpreter(affine_model(), resizable=True), range(50_100, 50_000, -1)
    check_lengths(net, lengths)
    planned.clear()
    check_lengths(net, lengths)
    assert not planned
    assert net.with_executor(lambda executor: executor.budget.held_bytes) < 2 * net.arena_bytes


def test_only_the_most_recently_used_plans_are_kept(planned):
    size = only_plan(circlet.Interpreter(affine_model())).own_bytes
    limits = circlet.Limits(plan_bytes=8 * size)
    net, others = circlet.Interpreter(affine_model(), resizable=True, limits=limits), range(5, 13)
    check_lengths(net, [length for other in others for length in (other, 4)])
    planned.clear()
    check_lengths(net, [4, *others[1:]])
    assert not planned
    check_lengths(net, others[:1])
    assert len(planned) == 1


@pytest.mark.parametrize(("plan_bytes", "is_planned_again"), [(2**20, False), (0, True)])
def test_a_loop_that_grows_keeps_a_plan_for_each_turn(planned, plan_bytes, is_planned_again):
    model = counted_loop([[1], [1]], lambda body, a, b: [join(body, [a, b]), b])
    net = circlet.Interpreter(model, limits=circlet.Limits(plan_bytes=plan_bytes))
    for _ in range(2):
        planned.clear()
        assert_results(net.run(20, [1], [2]), [floats(1, *[2] * 20), floats(2)])
    assert bool(planned) == is_planned_again


def test_tracing_keeps_its_own_plans(planned):
    net = circlet.Interpreter(affine_model())
    for _ in range(3):
        net.trace(floats(1, 2, 3, 4))
        check_lengths(net, [4])
    assert len(planned) == 2


def test_arena_bytes_follows_the_last_run():
    net = circlet.Interpreter(affine_model(), resizable=True)
    declared = net.arena_bytes
    check_lengths(net, [1024])
    assert 4096 <= net.arena_bytes <= 3 * 4096
    check_lengths(net, [4])
    assert net.arena_bytes == declared < 256


def test_planned_shapes_follow_the_last_run():
    net = circlet.Interpreter(affine_model(), resizable=True)
    assert net.planned_shapes()[net.outputs[0].index] == (4,)
    net.run(floats(1, 2))
    assert net.planned_shapes()[net.outputs[0].index] == (2,)


def split_model(addend):
    """Splits by run-time sizes, adds to the first piece, and joins the two in the other order."""
    graph = ModelBuilder()
    sources = [graph.input([6]), graph.input([2], "int32"), graph.constant(0)]
    first, second = graph.tensor([3]), graph.tensor([3])
    graph.operator("SPLIT_V", sources, [first, second], "SplitVOptions", num_splits=2)
    raised = add(graph, first, graph.constant(addend), [3])
    graph.outputs(join(graph, [second, raised], [6]), raised)
    return circlet.Interpreter(graph.build())


def test_split_sizes_may_change_between_runs(planned):
    net, rng = split_model(100.0), np.random.default_rng(0)
    for _ in range(2):
        planned.clear()
        for size in (3, 1, 0, 6, 1, 4):
            x = rng.random(6, np.float32)
            raised = x[:size] + 100
            assert_results(net.run(x, [size, -1]), [np.concatenate([x[size:], raised]), raised])
    assert not planned


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([4, 4], r"operator 0 \(SPLIT_V\): the sizes \[4, 4\] do not add up"),
        ([2, 4], r"operator 1 \(ADD\): the shapes \[2\] and \[3\] do not broadcast"),
    ],
)
def test_a_run_that_fails_on_its_data_leaves_the_interpreter_usable(sizes, message):
    net, x = split_model([1.0, 1.0, 1.0]), floats(*range(6))
    for _ in range(2):
        with pytest.raises(circlet.ExecutionError, match=message):
            net.run(x, sizes)
        assert_results(net.run(x, [3, 3]), [floats(3, 4, 5, 1, 2, 3), floats(1, 2, 3)])


def test_a_native_failure_leaves_the_interpreter_usable():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "GATHER_ND", [graph.input([2]), graph.input([1, 1], "int32")]))
    net = circlet.Interpreter(graph.build())
    with pytest.raises(circlet.ExecutionError, match=r"operator 0 \(GATHER_ND\)"):
        net.run(floats(5, 6), np.int32([[2]]))
    assert_results(net.run(floats(5, 6), np.int32([[1]])), [floats(6)])


def pairs_model(**details):
    graph = ModelBuilder()
    x = graph.input([1], name="x", **details)
    graph.outputs(apply(graph, "RESHAPE", [x, graph.constant([2, -1])]))
    return graph.build()


def test_declared_shapes_must_run_unless_they_are_dynamic():
    with pytest.raises(circlet.ModelError, match=r"operator 0 \(RESHAPE\)"):
        circlet.Interpreter(pairs_model())
    net = circlet.Interpreter(pairs_model(signature=[-1]))
    with pytest.raises(circlet.InputError, match=r"'x' has shape \[3\], declared \[-1\], and so"):
        net.run([1, 2, 3])
    assert_results(net.run([1, 2]), [floats([1], [2])])

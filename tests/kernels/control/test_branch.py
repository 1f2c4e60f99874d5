import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, assert_like_micro, assert_results, random_values
from graph_samples import add, apply, branch, call, floats, join, multiply
from model_builder import ModelBuilder
from peer_checks import assert_like_optimized_litert


def body(model, compute, shape=(3,), type="float32"):
    subgraph = model.subgraph()
    subgraph.outputs(compute(subgraph, subgraph.input(shape, type)))
    return subgraph


def scaling(factor, shape=(3,)):
    return lambda graph, x: multiply(graph, x, graph.constant(float(factor)), shape)


def if_model(then, otherwise, shape=(3,), condition_shape=(), type="float32"):
    graph = ModelBuilder()
    inputs, result = [graph.input(condition_shape, "bool"), graph.input(shape)], graph.tensor(shape)
    branch(graph, inputs, [result], body(graph, then, shape, type), body(graph, otherwise, shape))
    graph.outputs(add(graph, result, result, shape))
    return graph.build()


def nested_composites(depth, calls=1):
    graphs = [ModelBuilder()]
    graphs += [graphs[0].subgraph() for _ in range(depth)]
    for graph in graphs:
        value = graph.input([3])
        for _ in range(calls if graph.index < depth else 0):
            value = call(graph, graph.index + 1, [value], [3])
        graph.outputs(add(graph, value, graph.constant(1.0), [3]))
    return graphs[0].build()


@pytest.mark.parametrize("seed", range(5))
def test_if_is_like_micro(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5, rng.integers(1, 4)).tolist()
    runs = [[np.array(c), random_values(rng, shape, "float32")] for c in (True, False, False, True)]
    assert_like_micro(if_model(scaling(2, shape), scaling(-3, shape), shape), *runs)


def test_branches_may_give_different_shapes_an_input_or_a_constant():
    x = floats(1, 2, 3)
    net = circlet.Interpreter(if_model(lambda graph, x: join(graph, [x, x]), lambda graph, x: x))
    for condition in (True, False, True):
        assert_results(net.run(condition, x), [2 * np.tile(x, 1 + condition)])
    net = circlet.Interpreter(if_model(lambda graph, x: graph.constant([7.0]), scaling(1)))
    assert_results(net.run(True, x), [floats(14)])


def test_a_result_outlives_the_next_call_of_its_subgraph():
    graph = ModelBuilder()
    double = body(graph, scaling(2))
    first = call(graph, double, [graph.input([3])], [3])
    graph.outputs(first, call(graph, double, [first], [3]))
    x = floats(1, 2, 3)
    assert_results(circlet.Interpreter(graph.build()).run(x), [2 * x, 4 * x])


def test_composite_is_like_litert():
    assert_like_litert(nested_composites(2), [floats(1, 2, 3)], [floats(-4, 0, 0.5)])


def case_model(count):
    graph = ModelBuilder()
    inputs = [graph.input([], "int32"), graph.input([3])]
    branches = [body(graph, scaling(number + 2)) for number in range(count)]
    options = {"branch_subgraph_indices": branches}
    graph.outputs(
        apply(graph, "STABLEHLO_CASE", inputs, [3], "float32", "StablehloCaseOptions", **options)
    )
    return graph.build()


def test_case_takes_the_last_branch_for_an_index_out_of_range():
    runs = [[np.int32(index), floats(1, 2, 3)] for index in (0, 1, 2, 3, -1, -2, 2**31 - 1, 0)]
    assert_like_optimized_litert(case_model(3), *runs)


def without_options():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "IF", [graph.input([], "bool")]))
    return graph.build()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (case_model(0), "it has no branch"),
        (without_options(), "it has no IfOptions"),
        (if_model(scaling(1), scaling(1), condition_shape=[2]), r"\[2\], expected one value"),
        (
            if_model(lambda graph, x: x, scaling(1), type="int32"),
            r"subgraph 1 takes \[int32\], expected \[float32\]",
        ),
        (
            if_model(scaling(1), lambda graph, x: graph.constant(1)),
            r"subgraph 2 gives \[int32\], expected \[float32\]",
        ),
        (
            if_model(scaling(1), lambda graph, x: add(graph, x, graph.constant([1.0, 2.0]))),
            r"operator 0 of subgraph 2 \(ADD\): the shapes \[3\] and \[2\] do not broadcast",
        ),
    ],
    ids=["no branch", "no options", "condition", "input type", "output type", "shapes in a branch"],
)
def test_faults_are_found_at_load(model, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model)


def test_a_wrong_type_behind_a_shape_that_depends_on_data_is_found_at_load():
    def then(graph, x):
        shape = apply(graph, "CAST", [x], [3], "int32")
        reshaped = apply(graph, "RESHAPE", [x, shape], [1, 1, 3])
        return add(graph, reshaped, graph.constant(1), [1, 1, 3])

    with pytest.raises(circlet.ModelError, match=r"operator 2 of subgraph 1 \(ADD\).*int32"):
        circlet.Interpreter(if_model(then, scaling(1)))


def test_a_branch_that_is_not_taken_need_not_suit_the_inputs():
    fixed = if_model(scaling(1), lambda graph, x: add(graph, x, graph.constant([1.0, 2.0, 3.0])))
    net = circlet.Interpreter(fixed, resizable=True)
    assert_results(net.run(True, floats(1, 2)), [floats(2, 4)])
    with pytest.raises(circlet.ExecutionError, match=r"\(IF\): operator 0 of subgraph 2 \(ADD\)"):
        net.run(False, floats(1, 2))


def nested_branches(depth, innermost):
    graphs = [ModelBuilder()]
    graphs += [graphs[0].subgraph() for _ in range(depth + 1)]
    for graph in graphs:
        inputs, result = [graph.input([], "bool"), graph.input([3])], graph.tensor([3])
        if graph.index < depth:
            branch(graph, [inputs[0], *inputs], [result], graphs[graph.index + 1], graphs[-1])
        else:
            result = innermost(graph, inputs[1]) if graph.index == depth else inputs[1]
        graph.outputs(result)
    return graphs[0].build()


@pytest.mark.parametrize("depth", [3, 64])
def test_branches_nest_and_a_fault_in_the_innermost_is_found_at_load(depth):
    net, x = circlet.Interpreter(nested_branches(depth, scaling(2))), floats(1, 2, 3)
    for results in net.run(True, x), [*net.trace(True, x, tensors=[net.outputs[0].index]).values()]:
        assert_results(results, [2 * x])
    with pytest.raises(circlet.ModelError, match=f"subgraph {depth} .ADD.: the shapes"):
        circlet.Interpreter(
            nested_branches(depth, lambda graph, x: add(graph, x, graph.constant([1.0, 2.0])))
        )


def test_call_depth_is_limited():
    net = circlet.Interpreter(nested_composites(64))
    assert_results(net.run(floats(0, 1, 2)), [floats(1, 2, 3) + 64])
    with pytest.raises(circlet.UnsupportedError, match="the limit call_depth is 64"):
        circlet.Interpreter(nested_composites(64 + 1))


def test_calls_that_multiply_are_limited():
    net = circlet.Interpreter(
        nested_composites(40, calls=2), limits=circlet.Limits(loop_iterations=100)
    )
    with pytest.raises(circlet.ExecutionError, match="loop_iterations"):
        net.run(floats(0, 1, 2))

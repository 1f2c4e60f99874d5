import numpy as np
import pytest

import circlet
from circlet.runtime.steps import Loop
from comparison import assert_gives, assert_results
from flex_models import flex_options
from graph_samples import add, apply, branch, loop
from model_builder import ModelBuilder
from tapes import is_native

X = np.arange(24, dtype=np.float32).reshape(4, 2, 3)


def flex(graph, name, inputs, *types, **attributes):
    """Integers are tensors, and other inputs constants: a tuple holds a scalar."""
    name = name if name.startswith("Empty") else f"TensorList{name}"
    operands = [
        x if isinstance(x, int) else graph.constant(np.int32(x[0] if isinstance(x, tuple) else x))
        for x in inputs
    ]
    outputs = [graph.tensor([], kind) for kind in types or ["variant"]]
    graph.operator(f"Flex{name}", operands, outputs, custom_options=flex_options(name, attributes))
    return outputs[0] if len(outputs) == 1 else outputs


def running_sums(item_shape, set_item=None, length=4):
    """As Keras' recurrent layers: a loop reads one list, and fills another. The batch is open."""
    graph = ModelBuilder()
    x = graph.input([4, 1, 3], signature=[4, -1, 3])
    types = ["int32", "variant", "variant", "float32"]
    condition, body = graph.subgraph(), graph.subgraph()
    turn, *_ = (condition.input([], kind) for kind in types)
    condition.outputs(apply(condition, "LESS", [turn, condition.constant(4)], [], "bool"))
    turn, sources, sums, total = (body.input([], kind) for kind in types)
    total = add(body, total, flex(body, "GetItem", [sources, turn, item_shape], "float32"))
    setting = body, "SetItem", [sums, turn, total]
    sums = set_item(graph, *setting) if set_item else flex(*setting)
    body.outputs(add(body, turn, body.constant(1), [], "int32"), sources, sums, total)
    sources = flex(graph, "FromTensor", [x, item_shape])
    first = flex(graph, "GetItem", [sources, (0,), item_shape], "float32")
    starts = [graph.constant(0), sources, flex(graph, "Reserve", [item_shape, (length,)]), first]
    loop(graph, starts, ends := [graph.tensor([], kind) for kind in types], condition, body)
    graph.outputs(flex(graph, "Stack", [ends[2], item_shape], "float32"))
    return graph.build()


@pytest.mark.parametrize("item_shape", [[-1, 3], (-1,)])
def test_a_loop_fills_a_list_natively_and_in_place(item_shape):
    net = circlet.Interpreter(running_sums(item_shape))
    for x in (X, X[:, :1], -X):
        assert_results(net.run(x), [x.cumsum(0) + x[0]])
        assert is_native(net)
    [line] = [line for line in net.optimized_graph().splitlines() if "SetItem" in line]
    assert " in %" in line.split("=")[0]
    net.attach(circlet.Observer())  # which skips the passes
    assert_results(net.run(X), [X.cumsum(0) + X[0]])


def filling_loop(turns=None, stated=(-1,), read=None):
    """Sets the first items of a blank list of 3 to its input, and stacks it with this shape.

    Without `turns`, their number is a second input. With `read`, a shape, each turn first sums up
    1 + each value of the item that it is about to set, and the last sum is a second result.
    """
    graph, types = ModelBuilder(), ["int32", "int32", "variant", "float32", "float32"]
    x, condition, body = graph.input([2]), graph.subgraph(), graph.subgraph()
    turn, last, *_ = (condition.input([], kind) for kind in types)
    condition.outputs(apply(condition, "LESS", [turn, last], [], "bool"))
    turn, last, items, item, total = (body.input([], kind) for kind in types)
    if read:
        ones = add(body, flex(body, "GetItem", [items, turn, read], "float32"), body.constant(1.0))
        total = apply(body, "SUM", [ones, body.constant([0])], [], "float32", "ReducerOptions")
    following = add(body, turn, body.constant(1), [], "int32")
    body.outputs(following, last, flex(body, "SetItem", [items, turn, item]), item, total)
    last = graph.input([], "int32") if turns is None else graph.constant(turns)
    blank = flex(graph, "Reserve", [(-1,), (3,)])
    starts = [graph.constant(0), last, blank, x, graph.constant(0.0)]
    loop(graph, starts, ends := [graph.tensor([], kind) for kind in types], condition, body)
    graph.outputs(flex(graph, "Stack", [ends[2], stated], "float32"), *[ends[4]] * bool(read))
    return graph.build()


@pytest.fixture(params=["plain", "observed"])
def load(request):
    def load(model):
        net = circlet.Interpreter(model)
        if request.param == "observed":
            net.attach(circlet.Observer())
        return net

    return load


def test_a_loop_with_no_turn_leaves_a_list_without_a_shape(load):
    """TensorFlow refuses to stack it too."""
    counted_by_data = load(filling_loop())
    for net, inputs in (load(filling_loop(0)), []), (counted_by_data, [0]):
        with pytest.raises(circlet.ExecutionError, match=r"Stack.*their shape is not stated"):
            net.run([1, 2], *inputs)
    assert_results(counted_by_data.run([1, 2], 2), [np.float32([[1, 2], [1, 2], [0, 0]])])


def test_after_no_turn_the_stated_shape_counts_and_not_the_bodys(load):
    zeros = [np.zeros((3, 5), np.float32)]
    assert_results(load(filling_loop(0, [5])).run([1, 2]), zeros)
    assert_results(load(filling_loop(None, [5])).run([1, 2], 0), zeros)


def test_the_first_turn_reads_a_blank_list_in_the_shape_that_it_states(load):
    _, total = load(filling_loop(1, read=[5])).run([1, 2])
    assert total == 5


def test_a_loop_whose_turns_data_decides_is_still_on_the_tape():
    net = circlet.Interpreter(filling_loop())
    net.run([1, 2], 3)
    *_, last_plan = net.with_executor(lambda executor: executor._latest[0])
    assert any(isinstance(step, Loop) for step in last_plan.tape.tree)


def test_a_list_that_an_inner_loop_fills_is_sized_before_the_outer_one():
    graph, types = ModelBuilder(), ["int32", "variant", "float32"]
    condition, outer, inner = graph.subgraph(), graph.subgraph(), graph.subgraph()
    turn, *_ = (condition.input([], kind) for kind in types)
    condition.outputs(apply(condition, "LESS", [turn, condition.constant(2)], [], "bool"))

    def twice(caller, body, items, item):
        ends = [caller.tensor([], kind) for kind in types]
        loop(caller, [caller.constant(0), items, item], ends, condition, body)
        return ends[1:]

    for body in inner, outer:
        turn, items, item = (body.input([], kind) for kind in types)
        if body is inner:
            results = flex(body, "SetItem", [items, turn, item]), add(body, item, item)
        else:
            results = twice(body, inner, items, item)
        body.outputs(add(body, turn, body.constant(1), [], "int32"), *results)
    items, _ = twice(graph, outer, flex(graph, "Reserve", [(-1,), (2,)]), graph.input([2]))
    graph.outputs(flex(graph, "Stack", [items, (-1,)], "float32"))
    net = circlet.Interpreter(graph.build())
    assert_results(net.run([1, 3]), [np.float32([[4, 12], [8, 24]])])
    assert is_native(net)


def test_items_that_were_never_set_are_zeros():
    expected = np.pad(X.cumsum(0) + X[0], [(0, 2), (0, 0), (0, 0)])
    assert_gives(running_sums([-1, 3], length=6), [X], [expected])


def test_an_index_past_the_end_fails_unless_the_list_may_grow():
    with pytest.raises(circlet.ExecutionError, match=r"SetItem.*index 3 is outside a list of 3"):
        circlet.Interpreter(running_sums([-1, 3], length=3)).run(X)

    def growing(graph, *operands):
        return flex(*operands, resize_if_index_out_of_bounds=True)

    assert_gives(running_sums([-1, 3], growing, length=0), [X], [X.cumsum(0) + X[0]])


def test_a_list_passes_through_a_branch():
    def on_odd_turns(graph, body, name, operands):
        then, otherwise = graph.subgraph(), graph.subgraph()
        types = ["variant", "int32", "float32"]
        then.outputs(flex(then, name, [then.input([], kind) for kind in types]))
        unchanged, _, _ = (otherwise.input([], kind) for kind in types)
        otherwise.outputs(unchanged)
        is_odd = apply(body, "GATHER", [body.constant([False, True] * 2), operands[1]], [], "bool")
        branch(body, [is_odd, *operands], [result := body.tensor([], "variant")], then, otherwise)
        return result

    expected = X.cumsum(0) + X[0]
    expected[::2] = 0
    assert_gives(running_sums([-1, 3], on_odd_turns), [X], [expected])


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
@pytest.mark.parametrize("values", [X, X[:, 0, 0], X[:, :0, 0]])
def test_the_other_operators(dtype, values):
    values, graph = values.astype(dtype), ModelBuilder()
    stated = list(values.shape[1:])
    items = flex(graph, "FromTensor", [graph.input(values.shape, dtype), stated])
    rest, last = flex(graph, "PopBack", [items, stated], "variant", dtype)
    pushed = flex(graph, "PushBack", [flex(graph, "EmptyTensorList", [(-1,), (-1,)]), last])
    lists = [rest, flex(graph, "PushBack", [pushed, last])]
    lists += [flex(graph, "Resize", [items, (length,)]) for length in (2, 5)]
    blank = flex(graph, "Reserve", [(-1,), (2,)])
    graph.outputs(
        *(flex(graph, "Stack", [each, stated], dtype) for each in (*lists, blank)),
        flex(graph, "GetItem", [blank, (1,), stated], dtype),
        flex(graph, "Gather", [items, [2, 0], stated], dtype),
        flex(graph, "Length", [rest], "int32"),
    )
    zeros = np.zeros_like(values[:2])
    stacks = [values[:3], values[[3, 3]], values[:2], np.concatenate([values, zeros[:1]]), zeros]
    assert_gives(graph.build(), [values], [*stacks, zeros[0], values[[2, 0]], np.int32(3)])


@pytest.mark.parametrize(
    ("name", "operands", "attributes", "message"),
    [
        ("Stack", ["blank", [-1, 3]], {}, "no item of .* is set, and their shape is not stated"),
        ("Stack", ["full", (-1,)], {"num_elements": 3}, "it has 4 items, not 3"),
        ("GetItem", ["full", (4,), (-1,)], {}, r"the index \[4\] is out of range"),
        ("SetItem", ["full", (0,), "x"], {}, r"must all have one shape, here \[2, 3\]"),
        ("Resize", ["full", (-1,)], {}, "the negative shape"),
        ("Stack", ["x", (-1,)], {}, "is float32, expected a list"),
    ],
)
def test_refusals(name, operands, attributes, message):
    graph = ModelBuilder()
    named = {"x": graph.input(X.shape), "blank": flex(graph, "Reserve", [(-1,), (2,)])}
    named["full"] = flex(graph, "FromTensor", [named["x"], (-1,)])
    inputs = [named[x] if isinstance(x, str) else x for x in operands]
    gives_list = name in ("SetItem", "Resize")
    result = flex(graph, name, inputs, *["float32"] * (not gives_list), **attributes)
    graph.outputs(flex(graph, "Stack", [result, (-1,)], "float32") if gives_list else result)
    with pytest.raises(circlet.CircletError, match=f"{name}.*{message}"):
        circlet.Interpreter(graph.build()).run(X)


@pytest.mark.parametrize(
    "use",
    [
        lambda graph, items: items,
        lambda graph, items: apply(graph, "SHAPE", [items], [], "int32"),
        lambda graph, items: flex(graph, "Stack", [items, (-1,)], "int32"),
    ],
)
def test_a_list_that_cannot_be_one_tensor_is_refused(use):
    graph = ModelBuilder()
    graph.outputs(use(graph, flex(graph, "FromTensor", [graph.input(X.shape), (-1,)])))
    with pytest.raises(circlet.UnsupportedError, match="variant tensors"):
        circlet.Interpreter(graph.build())

"""An axis that the file fixes keeps its length, but for a batch in place of a leading 1."""

import pickle

import numpy as np
import pytest

from circlet import InputError, Interpreter, litert
from circlet.runtime.stopwatch import Stopwatch
from graph_samples import accumulate, add, apply, counted_loop, floats, handle
from model_builder import ModelBuilder


def doubling(shape, signature=None, more=lambda graph, x: []):
    graph = ModelBuilder()
    x = graph.input(shape, name="x", signature=signature)
    y = add(graph, x, x, shape, name="y")
    graph.outputs(y, *more(graph, x))
    graph.signature("double", {"x": x}, {"y": y})
    return graph.build()


WAYS = {
    "run": lambda net, x: net.run(x),
    "predict": lambda net, x: net.predict(x),
    "run_subgraph": lambda net, x: net.run_subgraph(0, x),
    "trace": lambda net, x: net.trace(x),
    "profile": lambda net, x: net.profile(Stopwatch(), x),
    "signature": lambda net, x: net.signatures["double"].run(x=x),
    "pickled": lambda net, x: pickle.loads(pickle.dumps(net)).run(x),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_every_way_to_run_refuses_unless_resizable(way):
    model, x = doubling([1, 49, 10], [-1, 49, 10]), np.ones((1, 98, 10), np.float32)
    message = r"'x' has shape \[1, 98, 10\], but the model declares \[-1, 49, 10\].*resizable"
    with pytest.raises(InputError, match=message):
        way(Interpreter(model), x)
    way(net := Interpreter(model, resizable=True), x)
    np.testing.assert_array_equal(net.run(x)[0], 2 * x, strict=True)


@pytest.mark.parametrize(
    ("shape", "signature", "taken", "refused"),
    [
        ([1, 3], None, [(1, 3), (5, 3), (0, 3)], [(1, 4), (5, 4), (3, 1), (3,), (1, 1, 3)]),
        ([2, 3], None, [(2, 3)], [(1, 3), (4, 3)]),
        ([1, 1, 3], [1, -1, 3], [(1, 7, 3), (2, 7, 3)], [(1, 7, 1)]),
        ([1, 1], None, [(4, 1)], [(1, 4)]),
        ([], None, [(), (2, 2)], []),
    ],
)
def test_which_shapes_are_taken(shape, signature, taken, refused):
    net = Interpreter(doubling(shape, signature))
    for each in taken * 2:
        assert net.run(np.ones(each, np.float32))[0].tolist() == np.full(each, 2).tolist()
        for other in refused:
            with pytest.raises(InputError, match="but the model declares"):
                net.run_subgraph(0, np.ones(other, np.float32))


def reshaped(*lengths):
    return lambda graph, x: [apply(graph, "RESHAPE", [x, graph.constant(lengths)], name="z")]


def summed(graph, x):
    return [apply(graph, "SUM", [x, graph.constant([0])], [4], "float32", "ReducerOptions")]


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        (reshaped(1, -1), r"output 'z' would go from \[1, 4\] to \[1, 16\]"),
        (reshaped(-1, 2), r"output 'z' would go from \[2, 2\] to \[8, 2\]"),
        (summed, r"would go from \[4\] to \[4\]"),  # as long as the batch, by chance
        (lambda graph, x: [apply(graph, "WHERE", [x], [1, 2], "int64")], "depends on the data"),
        (reshaped(1, 4), r"has shape \[4, 4\], declared \[1, 4\], and so .*RESHAPE"),
    ],
)
def test_a_batch_must_reach_every_output(more, reason):
    with pytest.raises(InputError, match=reason):
        Interpreter(doubling([1, 4], more=more)).run(np.ones((4, 4)))


def test_a_batch_passes_through_a_loop():
    net = Interpreter(counted_loop([[1, 2]], lambda body, x: [add(body, x, x, [1, 2])]))
    assert net.run(3, [[1, 2], [3, 4]])[0].tolist() == [[8, 16], [24, 32]]


def test_a_refused_batch_leaves_the_state_alone():
    def total(graph, x):
        return [accumulate(graph, handle(graph), x, [1, 4]), *reshaped(1, -1)(graph, x)]

    net, x = Interpreter(doubling([1, 4], more=total)), floats(1, 2, 3, 4)[np.newaxis]
    net.run(x)
    with pytest.raises(InputError, match="takes no batch"):
        net.run(np.ones((3, 4)))
    assert net.run(x)[1].tolist() == [[2, 4, 6, 8]]


def test_the_drop_in_resizes_any_axis():
    net = litert.Interpreter(model_content=doubling([1, 2]))
    net.resize_tensor_input(0, [1, 3])
    net.allocate_tensors()
    net.set_tensor(0, np.float32([[1, 2, 3]]))
    net.invoke()
    assert net.get_tensor(1).tolist() == [[2, 4, 6]]

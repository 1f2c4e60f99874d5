import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import add, apply, floats, multiply
from model_builder import ModelBuilder


@pytest.fixture
def net():
    graph = ModelBuilder()
    a, b = graph.input([1], name="first:0"), graph.input([1], name="second:0")
    difference, product = apply(graph, "SUB", [a, b], [1]), multiply(graph, a, b, [1])
    graph.outputs(difference, product)
    graph.signature("main", {"self": b, "a": a}, {"product": product, "difference": difference})
    graph.signature("partial", {"only": a}, {})
    other = graph.subgraph()
    x, twice = (
        other.input([2], "int8", scale=0.5, name="x:0"),
        other.tensor([2], "int8", scale=0.25),
    )
    other.operator("ADD", [x, x], [twice])
    other.outputs(twice)
    other.signature("double", {"x": x}, {"y": twice})
    return circlet.Interpreter(graph.build(), resizable=True)


def test_signatures_are_listed(net):
    assert list(net.signatures) == ["main", "partial", "double"]
    assert net.signatures["main"].inputs == {"self": net.inputs[1], "a": net.inputs[0]}
    assert net.signatures["double"].outputs["y"].quantization.scale == 0.25


def test_names_decide_and_not_their_order(net):
    results = net.signatures["main"].run(self=[2], a=[5])
    assert {name: value.item() for name, value in results.items()} == {
        "product": 10,
        "difference": 3,
    }
    assert_results(net.run({"self": [2], "a": [5]}), [floats(3), floats(10)])


def test_another_subgraph_runs_predicts_and_is_traced(net):
    double = net.signatures["double"]
    first, second = double.run(x=[1, 2]), double.run(x=[3, 4, 5])
    assert_results([first["y"], second["y"]], [np.int8([4, 8]), np.int8([12, 16, 20])])
    assert_results([double.predict(x=[1, -2])["y"]], [floats(2, -4)])
    assert net.trace({"x": [1, 2]}, tensors=[1], signature="double")[1].tolist() == [4, 8]


def test_wrong_names_are_refused(net):
    with pytest.raises(circlet.InputError, match=r"\['z'\], but those of signature 'double' are"):
        net.signatures["double"].run(z=[1, 2])
    with pytest.raises(circlet.InputError, match=r"'second:0'\] or \['self', 'a'\]"):
        net.run({"x": [1, 2]})
    with pytest.raises(circlet.InputError, match="'partial' does not name each input"):
        net.signatures["partial"].run(only=[1])
    with pytest.raises(circlet.InputError, match="no signature 'triple'"):
        net.trace({}, signature="triple")


def test_every_signature_is_checked_at_load():
    graph = ModelBuilder()
    other = graph.subgraph()
    other.outputs(add(other, other.constant([1.0, 2.0]), other.input([3])))
    other.signature("broken", {}, {})
    with pytest.raises(circlet.ModelError, match=r"operator 0 of subgraph 1 \(ADD\)"):
        circlet.Interpreter(graph.build())


def test_run_subgraph_takes_another_rank_but_only_entry_points():
    graph = ModelBuilder()
    graph.outputs(graph.input([2]))
    net = circlet.Interpreter(graph.build(), resizable=True)
    assert net.run_subgraph(0, [[1, 2]])[0].tolist() == [[1, 2]]
    with pytest.raises(circlet.InputError, match="got 0 inputs, expected 1"):
        net.run_subgraph(0)
    with pytest.raises(circlet.InputError, match="subgraph 1 is neither"):
        net.run_subgraph(1, [1, 2])


@pytest.mark.parametrize("runnable", [0, 1])
def test_a_signature_that_cannot_run_is_refused_only_when_it_is_called(runnable):
    model = ModelBuilder()
    for graph, key in (model, "first"), (model.subgraph(), "second"):
        x, name = graph.input([1]), "NEG" if graph.index == runnable else "FlexReluGrad"
        graph.outputs(y := apply(graph, name, [x], [1]))
        graph.signature(key, {"x": x}, {"y": y})
    net = circlet.Interpreter(model.build())
    good, bad = list(net.signatures.values())[:: 1 - 2 * runnable]
    assert good.run(x=[2])["y"] == -2
    with pytest.raises(
        circlet.UnsupportedError, match=f"signature '{bad.key}' needs .*\n.*ReluGrad"
    ):
        bad.run(x=[2])

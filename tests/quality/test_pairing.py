"""Names here say which tensors belong together; the pairing is given models without them."""

import numpy as np
import pytest

from circlet.model import load_model
from circlet.workbench.quality.pairing import pair_inputs, pair_outputs, pair_tensors
from graph_samples import add, apply, multiply
from model_builder import ModelBuilder, serialize

SHAPE = [1, 8]


def start():
    graph = ModelBuilder()
    return graph, graph.input(SHAPE, name="x")


def dense(graph, x, seed, name, activation="NONE"):
    weights = graph.constant(np.random.default_rng(seed).normal(size=(8, 8)).astype("f4"))
    options = {"name": name, "fused_activation_function": activation}
    arguments = [x, weights, None], SHAPE, "float32", "FullyConnectedOptions"
    return apply(graph, "FULLY_CONNECTED", *arguments, **options)


def unary(graph, operator, x, name):
    return apply(graph, operator, [x], SHAPE, name=name)


def nameless(graph, prefix):
    model = graph.to_object()
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = f"{prefix}{index}"
    return load_model(serialize(model))


def paired(first, second):
    ours, theirs = (load_model(graph.build()).subgraphs[0].tensors for graph in (first, second))
    pairs = pair_tensors(nameless(first, "a"), nameless(second, "b"))
    return {theirs[b].name: ours[a].name for b, a in pairs.items()}


def alike(names):
    return {name: name for name in names.split()}


def chain(steps):
    """A number is the seed of a dense layer's weights."""
    graph, x = start()
    for step, name in steps:
        x = dense(graph, x, step, name) if isinstance(step, int) else unary(graph, step, x, name)
    graph.outputs(x)
    return graph


def test_branches_in_another_order():
    def model(order):
        graph, x = start()
        heads = {k: dense(graph, x, k, f"d{k}") for k in order}
        tails = {k: unary(graph, "NEG", heads[k], f"n{k}") for k in order}
        graph.outputs(*tails.values())
        return graph

    first, second = model([0, 1, 2]), model([2, 0, 1])
    assert paired(first, second) == alike("x d0 d1 d2 n0 n1 n2")
    models = nameless(first, "a"), nameless(second, "b")
    ours, theirs = (model.subgraphs[0].outputs for model in models)
    wanted = [(ours[0], theirs[1]), (ours[1], theirs[2]), (ours[2], theirs[0])]
    assert pair_outputs(*models, pair_tensors(*models)) == wanted


@pytest.mark.parametrize("seeds", [(4, 5, 6), (1, 1, 1)], ids=["retrained", "shared"])
def test_weights_that_tell_nothing(seeds):
    first, second = (chain(zip(each, "abc", strict=True)) for each in ((1, 1, 1), seeds))
    assert paired(first, second) == alike("x a b c")


@pytest.mark.parametrize("seeds", [(1, 2), (7, 8)], ids=["same weights", "retrained"])
def test_fused_activations_and_folded_normalisation(seeds):
    first, x = start()
    x = multiply(first, dense(first, x, 1, "bare"), first.constant(2.0), SHAPE)
    x = unary(first, "RELU", add(first, x, first.constant(1.0), SHAPE), "a")
    first.outputs(unary(first, "RELU6", dense(first, x, 2, "bare"), "b"))
    second, x = start()
    second.outputs(dense(second, dense(second, x, seeds[0], "a", "RELU"), seeds[1], "b", "RELU6"))
    assert paired(first, second) == paired(second, first) == alike("x a b")


def test_unfused_chains_pair_step_by_step():
    steps = [(1, "a"), ("RELU", "b"), ("TANH", "c")]
    assert paired(chain(steps), chain(steps)) == alike("x a b c")


def test_conversions():
    plain = chain([(1, "a"), ("RELU", "b"), (2, "c")])
    steps = [("QUANTIZE", "q"), (1, "a"), ("QUANTIZE", "r"), ("RELU", "b"), (2, "c")]
    converted = chain([*steps, ("DEQUANTIZE", "d")])
    assert paired(plain, converted) == alike("x a b c") | {"q": "x", "r": "a", "d": "c"}
    assert paired(converted, plain) == alike("x a b c")
    assert paired(converted, converted) == alike("x q a r b c d")


def test_inserted_and_replaced_operators():
    first = chain([(1, "a"), ("NEG", "b"), (2, "c"), ("ABS", "old"), (3, "d"), ("NEG", "e")])
    steps = [(1, "a"), ("SIN", "new"), ("NEG", "b"), (9, "extra"), (2, "c"), ("COS", "other")]
    second = chain([*steps, (8, "d"), ("NEG", "e")])
    assert paired(first, second) == paired(second, first) == alike("x a b c d e")


def test_inputs_by_signature():
    def model(keys):
        graph = ModelBuilder()
        inputs = {key: graph.input(SHAPE) for key in keys}
        graph.outputs(total := add(graph, inputs["p"], inputs["q"], SHAPE))
        graph.signature("main", inputs, {"total": total})
        return load_model(graph.build())

    assert pair_inputs(model("pqr"), model("rpq")) == [1, 2, 0]

"""The model of tflite-micro's planner, against tflite-micro."""

import contextlib
import json

import numpy as np
import pytest

from circlet.model import load_model
from circlet.workbench.costs import Shapes
from circlet.workbench.inspection import inspect_model
from circlet.workbench.micro.arena import simulate_arena
from circlet.workbench.micro.builds import HOST
from circlet.workbench.micro.lifetimes import Lifetimes
from graph_samples import accumulator_model, add, apply, branch, counted_loop, tangle
from locations import FIXTURES
from model_builder import ModelBuilder, serialize


def planned(source):
    model = load_model(source)
    return simulate_arena(Lifetimes(model, [Shapes(each, {}) for each in model.subgraphs], HOST))


def with_offline_plan(graph, offsets):
    count = sum(len(subgraph.tensors) for subgraph in graph.to_object().subgraphs)
    words = [1, 0, count, *(offsets.get(index, -1) for index in range(count))]
    graph.metadata("OfflineMemoryAllocation", np.array(words, "<i4").tobytes())
    return graph.build()


def chain(*sizes, name="ABS"):
    graph = ModelBuilder()
    tensor = graph.input([sizes[0]])
    for size in sizes[1:]:
        tensor = apply(graph, name, [tensor], [size])
    graph.outputs(tensor)
    return graph


def test_shared_cases(shared):
    checked = 0
    for path in shared.glob("cases/*/*/case.json"):
        if (expected := json.loads(path.read_text("utf-8")).get("tflm_arena_bytes")) is not None:
            arena = planned(next(path.parent.glob("model.*")))
            assert (arena.size, arena.unknown) == (expected, []), path
            checked += 1
    assert checked


def test_fixtures(head):
    sizes = {}
    for path in FIXTURES.glob("*/model.tflite"):
        with contextlib.suppress(RuntimeError):  # tflite-micro lacks an operator or a type
            sizes[path] = head(path.read_bytes())
    assert sizes
    assert {path: planned(path).size for path in sizes} == sizes


def test_random_graphs(head):
    for seed in range(30):
        model = tangle(seed).build()
        assert planned(model).size == head(model), seed


def test_offline_plans(head):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        offsets = {int(index): 16 * int(rng.integers(60)) for index in rng.integers(0, 28, 8)}
        model = with_offline_plan(tangle(seed), offsets)
        assert planned(model).size == head(model), seed


def one_operator(name, shape, type, extra, output, *options, **fields):
    graph, scale = ModelBuilder(), {} if type == "float32" else {"scale": 0.5}
    inputs = extra(graph, graph.input(shape, type, **scale))
    graph.outputs(result := graph.tensor(output, type, **scale))
    graph.operator(name, inputs, [result], *options, **fields)
    return graph.build()


def reduction(name, type):
    def extra(graph, x):
        return [x, graph.constant([0, 1, 2, 3, 0])]

    return one_operator(name, [2, 1, 2, 1, 23], type, extra, [23], "ReducerOptions")


def transposed(type, bias):
    def extra(graph, x):
        weights = graph.constant(np.ones((5, 2, 2, 3), np.int8), scale=0.5)
        biases = graph.constant(np.ones(5, bias), scale=0.25)
        return [graph.constant([1, 6, 6, 5]), weights, x, biases]

    options = {"padding": "VALID", "stride_w": 2, "stride_h": 2}
    shapes = [1, 3, 3, 3], type, extra, [1, 6, 6, 5]
    return one_operator("TRANSPOSE_CONV", *shapes, "TransposeConvOptions", **options)


def packed_weights():
    def extra(graph, x):
        return [x, graph.constant(np.ones((7, 20), np.int8), "int4", scale=0.5), None]

    return one_operator("FULLY_CONNECTED", [1, 20], "int8", extra, [1, 7], "FullyConnectedOptions")


def mirrored():
    def extra(graph, x):
        return [x, graph.constant([[1, 1]] * 2)]

    return one_operator("MIRROR_PAD", [3, 3], "float32", extra, [5, 5], "MirrorPadOptions")


def unused_tensors():
    graph = chain(4, 4)
    graph.tensor([30]), graph.tensor([50])
    return graph.build()


def placed_variable():
    graph = ModelBuilder()
    graph.outputs(add(graph, graph.input([9]), variable := graph.tensor([9], variable=True), [9]))
    return with_offline_plan(graph, {variable: 160})


def branches():
    graph = ModelBuilder()
    short, long = graph.subgraph(), graph.subgraph()
    short.outputs(apply(short, "ABS", [short.input([9])], [9]))
    x = long.input([9])
    long.outputs(add(long, apply(long, "ABS", [x], [9]), apply(long, "NEG", [x], [9]), [9]))
    choice, values, results = graph.input([1], "bool"), graph.input([9]), graph.tensor([9])
    branch(graph, [choice, values], [results], short, long)
    branch(graph, [choice, results], [last := graph.tensor([9])], long, short)
    graph.outputs(last)
    return graph.build()


MODELS = {
    "MEAN": lambda: reduction("MEAN", "int8"),
    "SUM": lambda: reduction("SUM", "float32"),
    "REDUCE_MAX": lambda: reduction("REDUCE_MAX", "int8"),
    "ADD_N": lambda: one_operator("ADD_N", [5], "float32", lambda graph, x: [x] * 5, [5]),
    "MIRROR_PAD": mirrored,
    "TRANSPOSE_CONV int8": lambda: transposed("int8", "int32"),
    "TRANSPOSE_CONV int16": lambda: transposed("int16", "int16"),
    "int4": packed_weights,
    "unused": unused_tensors,
    "placed variable": placed_variable,
    "resource": accumulator_model,
    "IF": branches,
    "WHILE": lambda: counted_loop([[20]], lambda body, x: [add(body, x, x, [20])]),
}


@pytest.mark.parametrize("name", MODELS)
def test_rule(name, head):
    model = MODELS[name]()
    assert planned(model).size == head(model)


def test_gather_corrects_its_declared_shape(head):
    def extra(graph, x):
        return [x, graph.constant([0, 1, 1])]

    model = one_operator("GATHER", [2, 40], "float32", extra, [1, 1], "GatherOptions")
    assert inspect_model(model).tflite_micro_arena_bytes == head(model) == 320 + 480


def test_weights_after_the_flatbuffer_are_taken_for_activations(head):
    graph = ModelBuilder()
    graph.outputs(add(graph, graph.input([8]), graph.constant([1.0] * 8), [8]))
    model = graph.to_object()
    model.buffers[1].data, model.buffers[1].offset, model.buffers[1].size = None, 4096, 32
    content = serialize(model).ljust(4096 + 32, b"\0")
    found = inspect_model(content, ["tflite-micro"])
    assert found.tflite_micro_arena_bytes == head(content) == 96
    assert list(found.targets[0].lacks) == ["weights stored after the flatbuffer"]


def test_unknown_scratch_gives_what_is_alive_at_once():
    arena = planned(chain(100, 60, 30, 90, name="Unknown").build())
    assert [moment.live_bytes for moment in arena.moments] == [400, 640, 368, 496]
    assert (arena.size, arena.unknown) == (640, ["Unknown"])


def test_lower_bound_is_below_the_greedy_plan():
    gaps = []
    for seed in range(30):
        graph = tangle(seed)
        exact = planned(graph.build()).size
        graph.operator("Unknown", [], [])
        gaps.append(exact - planned(graph.build()).size)
    assert min(gaps) == 0 < max(gaps)


def test_lower_bound_lets_an_offline_plan_overlap():
    assert planned(with_offline_plan(chain(8, 8, name="Unknown"), {0: 0, 1: 16})).size == 48


def test_damaged_offline_plan(caplog):
    graph = chain(4, 4)
    graph.metadata("OfflineMemoryAllocation", b"\1\0\0\0\0")
    assert inspect_model(graph.build()).tflite_micro_arena_bytes is None
    assert "an offset for each of 2 tensors" in caplog.text

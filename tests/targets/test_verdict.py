"""`can_run` and the listed differences, against tflite-micro itself and the measured cases."""

import json

import numpy as np
import pytest

from circlet.model import load_model
from circlet.targets import TARGETS, find_target
from circlet.targets.forms import Operand, forms_of
from circlet.workbench.inspection import inspect_model
from comparison import Constant, Input, Output, assert_results, single_operator
from graph_samples import apply
from micro_child import try_in_micro
from model_builder import ModelBuilder
from peers import import_micro
from random_operators import MAKERS, random_trials

DRAWS = 6  # for each operator


def verdict(source, target="tflite-micro"):
    return inspect_model(source, [target]).targets[0]


def has_fault(source, target):
    model = load_model(source)
    [graph] = model.subgraphs
    forms = forms_of(model, graph, [Operand(spec, spec.shape) for spec in graph.tensors])
    return any(map(find_target(target).faults, forms))


def int8(*shape, **details):
    return Input(np.ones(shape, "int8"), scale=0.5, **details)


def test_random_operators():
    """Where no difference is listed, there is none."""
    import_micro()  # before the slow part, in case it is missing
    trials = [(name, *trial) for name in MAKERS for trial in random_trials(name, DRAWS)]
    assert {name for name, *_ in trials} == set(MAKERS)
    results = try_in_micro([(model, inputs) for _, model, inputs, _ in trials])
    assert 0.3 < np.mean([each is None for each in results]) < 0.7
    for (name, model, _, outputs), result in zip(trials, results, strict=True):
        found = verdict(model)
        assert found.can_run == (result is not None), (name, found)
        if found.can_run and not found.differences:
            assert_results(list(map(np.ravel, outputs)), list(map(np.ravel, result)), 1e-4)


def test_shared_cases(shared):
    import_micro()
    paths = [
        path
        for pattern in ("cases/*/*/model.tflite", "reported/*/model.tflite")
        for path in sorted(shared.glob(pattern))
        if json.loads(path.with_name("case.json").read_text("utf-8")).get("expect") != "error"
    ]
    assert paths
    inspections = [inspect_model(path, ["tflite-micro"]) for path in paths]
    trials = []
    for path, found in zip(paths, inspections, strict=True):
        with np.load(path.with_name("data.npz")) as data:  # tflite-micro keeps the file's shapes
            inputs = [np.resize(data[f"r0_in{k}"], x.shape) for k, x in enumerate(found.inputs)]
        trials.append((path.read_bytes(), inputs))
    outcomes = zip(paths, inspections, try_in_micro(trials), strict=True)
    assert not [path for path, found, ran in outcomes if found.targets[0].can_run == (ran is None)]


def test_each_target_runs_its_measured_cases_with_a_fault_only_where_it_was_wrong(shared):
    paths = sorted(shared.glob("targets/*/*/case.json"))
    assert paths
    for path in paths:
        case, model = json.loads(path.read_text("utf-8")), next(path.parent.glob("model.*"))
        found, was_wrong = verdict(model, case["target"]), case.get("expect") == "error"
        assert found.can_run, (path, found.obstacles)
        assert found.differences or not was_wrong, path
        assert has_fault(model, case["target"]) == was_wrong, path


def test_obstacles_name_their_operator_reason_and_remedy():
    graph = ModelBuilder()
    shape = apply(graph, "SHAPE", [graph.input([2, 3])], [2], "int32")
    filled = apply(graph, "FILL", [shape, graph.constant(1.0)], [2, 3])
    graph.outputs(apply(graph, "GELU", [filled], [2, 3]))
    found = verdict(graph.build())
    assert not found.can_run
    assert [(each.index, each.operator, each.reason) for each in found.obstacles] == [
        (1, "FILL", "lacks FILL with shapes computed at run time"),
        (2, "GELU", "lacks GELU"),
    ]
    assert "constant shapes" in found.obstacles[0].remedy


def test_a_stale_shape_stops_only_the_kernels_that_check_it():
    models = [
        single_operator(name, [Input(np.ones(3, "float32"))], [Output([1])])
        for name in ("EXP", "ABS")
    ]
    stopped, garbled = map(verdict, models)
    assert (stopped.can_run, garbled.can_run) == (False, True)
    assert "[3], where the file says [1]" in garbled.differences[0].reason
    results = try_in_micro([(model, [np.ones(3, "float32")]) for model in models])
    assert [each and each[0].shape for each in results] == [None, (1,)]


def test_a_damaged_offline_plan_is_an_obstacle():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "ABS", [graph.input([2])], [2]))
    graph.metadata("OfflineMemoryAllocation", np.array([1, 0, 1, 0], "<i4").tobytes())
    [obstacle] = verdict(graph.build()).obstacles
    assert obstacle.operator is None
    assert try_in_micro([(graph.build(), [np.ones(2, "float32")])]) == [None]


@pytest.mark.parametrize(
    ("name", "inputs", "able"),
    [
        ("ADD", [int8(2), int8(2)], {"tflite-micro", "cmsis-nn", "luci-micro"}),
        ("ADD", [int8(2), int8(1)], {"tflite-micro", "cmsis-nn"}),
        ("MAXIMUM", [int8(1, 1, 1, 1, 2), int8(2)], {"tflite-micro"}),
        ("PAD", [int8(2), Constant([[0, 0]])], {"tflite-micro", "cmsis-nn", "luci"}),
    ],
)
def test_targets_part_ways(name, inputs, able):
    model = single_operator(name, inputs, [Output(inputs[0].values.shape, "int8", scale=0.5)])
    assert {target for target in TARGETS if verdict(model, target).can_run} == able


@pytest.mark.parametrize("name", TARGETS)
def test_no_target_can_run_an_operator_without_inputs(name):
    for operator in find_target(name).builtins.keys() - {"VAR_HANDLE"}:
        assert not verdict(single_operator(operator, [], [Output([1])]), name).can_run, operator


def test_a_damaged_constant_gets_a_verdict():
    graph = ModelBuilder()
    bounds = [graph.input([1], "int32"), graph.constant([1], shape=[2])]
    graph.outputs(apply(graph, "SLICE", [graph.input([4]), *bounds], [1]))
    assert "invalid" in verdict(graph.build()).obstacles[0].reason

"""Planned models on the live tflite-micro."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from circlet import InputError, Interpreter, UnsupportedError
from circlet.cli import main
from circlet.workbench import export_model, plan_arena
from graph_samples import accumulator_model, apply, counted_loop, multiply, tangle
from model_builder import ModelBuilder
from peers import run_micro

SCALES = {"float32": {}, "int8": {"scale": 1 / 128}, "int16": {"scale": 2**-15}}


@pytest.fixture
def check(tmp_path, head):
    def plan_and_run(model, runs=None, **options):
        plan = plan_arena(model, tmp_path / "planned.tflite", **options)
        planned = (tmp_path / "planned.tflite").read_bytes()
        assert (plan.greedy_bytes, plan.planned_bytes) == (head(model), head(planned))
        assert plan.planned_bytes <= plan.greedy_bytes
        runs = runs or [random_inputs(model, seed) for seed in range(2)]
        np.testing.assert_equal(run_micro(planned, runs), run_micro(model, runs))
        return plan

    return plan_and_run


def random_inputs(model, seed):
    rng = np.random.default_rng(seed)
    specs = Interpreter(model).inputs
    return [rng.uniform(-100, 100, spec.shape).astype(spec.dtype) for spec in specs]


def test_visual_wake_words(check, shared):
    plan = check((shared / "cases/mlperf-tiny/vww_int8/model.tflite").read_bytes())
    assert (plan.greedy_bytes, plan.peak_bytes, plan.planned_bytes) == (73728, 55296, 55296)


def test_random_graphs_come_close_to_their_peak(check):
    plans = [check(tangle(seed).build()) for seed in range(20)]
    assert all(plan.peak_bytes <= plan.planned_bytes <= 1.05 * plan.peak_bytes for plan in plans)
    assert sum(plan.planned_bytes < plan.greedy_bytes for plan in plans) >= 5


def one_operator(name, type, other=None):
    graph, details = ModelBuilder(), SCALES[type]
    inputs = [graph.input([3, 67], type, **details)]
    if name in ("RESHAPE", "EXPAND_DIMS"):
        inputs.append(graph.constant([1, 3, 67] if name == "RESHAPE" else 0))
    elif name in ("ADD", "SUB", "MUL"):
        inputs.insert(0, graph.input(other or [3, 67], type, **details))
    if (name, type) == ("LOGISTIC", "int8"):
        details = {"scale": 1 / 256, "zero_point": -128}
    shape = [1, 3, 67] if name in ("RESHAPE", "EXPAND_DIMS") else [3, 67]
    graph.outputs(result := graph.tensor(shape, type, **details))
    options = {"LEAKY_RELU": "LeakyRelu", "ADD": "Add", "SUB": "Sub", "MUL": "Mul"}.get(name)
    fields = {"alpha": 0.25} if name == "LEAKY_RELU" else {}
    graph.operator(name, inputs, [result], options and f"{options}Options", **fields)
    return graph.build()


ON_ALL_TYPES = "RESHAPE EXPAND_DIMS ADD SUB MUL RELU RELU6 LEAKY_RELU LOGISTIC TANH"
IN_PLACE = [(name, type) for name in ON_ALL_TYPES.split() for type in SCALES]
IN_PLACE += [
    ("QUANTIZE", "int8"),
    ("QUANTIZE", "int16"),
    ("HARD_SWISH", "int8"),
    ("HARD_SWISH", "float32"),
]


@pytest.mark.parametrize(("name", "type"), IN_PLACE)
def test_kernels_that_work_in_place(check, name, type):
    for other in ([3, 67], [67], [3, 1]) if name in ("ADD", "SUB", "MUL") else [None]:
        plan = check(one_operator(name, type, other))
        assert plan.in_place == 1 and plan.planned_bytes < plan.peak_bytes
    assert check(one_operator(name, type), in_place=False).in_place == 0


def test_what_is_still_needed_is_not_overwritten(check):
    graph = ModelBuilder()
    x = graph.input([64])
    kept = apply(graph, "TANH", [x], [64])
    product = multiply(graph, kept, x, [64])
    graph.outputs(product, apply(graph, "RELU", [product], [64]))
    plan = check(graph.build())
    assert (plan.in_place, plan.planned_bytes) == (1, 2 * 256)


def test_loops_and_state(check):
    def step(body, x):
        return [apply(body, "TANH", [multiply(body, x, x, [40])], [40])]

    x = np.linspace(-2, 2, 40, dtype="f4")
    assert check(counted_loop([[40]], step), [[np.int32(3), x], [np.int32(0), x]]).in_place
    check(accumulator_model())


def test_a_plan_is_replaced(tmp_path):
    first, second = tmp_path / "first.tflite", tmp_path / "second.tflite"
    plan = plan_arena(one_operator("RELU", "int8"), first)
    printed = CliRunner().invoke(main, ["plan-arena", str(first), "-o", str(second), "--json"])
    assert json.loads(printed.stdout) == vars(plan) and second.read_bytes() == first.read_bytes()
    with pytest.raises(InputError, match="would replace the input"):
        plan_arena(first, first)


def test_a_damaged_plan_stops_an_export_and_can_be_planned_again(tmp_path):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "RELU", [graph.input([4])], [4]))
    graph.metadata("OfflineMemoryAllocation", np.array([1, 0, 1, 0], "<i4").tobytes())
    with pytest.raises(UnsupportedError, match=r"model:\n  OfflineMemory.*; plan it again"):
        export_model(graph.build(), [], tmp_path / "project")
    path = tmp_path / "planned.tflite"
    assert plan_arena(graph.build(), path).planned_bytes == 16
    [[result]] = run_micro(path.read_bytes(), [[np.float32([-1, 0, 2, -3])]])
    assert result.tolist() == [0, 0, 2, 0]


def test_a_model_that_tflite_micro_cannot_run(tmp_path):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "SIGN", [graph.input([4])], [4]))
    with pytest.raises(UnsupportedError, match=r"cannot run the model:\n.*lacks SIGN"):
        plan_arena(graph.build(), tmp_path / "planned.tflite")
    assert not list(tmp_path.iterdir())

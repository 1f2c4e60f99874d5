import json
from pathlib import Path

import numpy as np
import pytest

from circlet.model import BUILTIN_NAMES
from circlet.targets import TARGETS, find_target
from circlet.workbench.inspection import inspect_model
from graph_samples import accumulator_model, add, apply, counted_loop, handle
from locations import DIGITS
from model_builder import ModelBuilder, serialize
from peers import PeerRefused, run_micro

HOSTILE = "<script>[bold]\x1b[2J"


def unrunnable():
    graph = ModelBuilder(HOSTILE)
    x = graph.input([1, 4], name=HOSTILE, signature=[-1, 4])
    handle(graph, HOSTILE)
    y = apply(graph, HOSTILE, [x, graph.tensor([3], variable=True, name="memory")], [1, 4])
    graph.outputs(z := apply(graph, "STABLEHLO_ABS", [apply(graph, "GELU", [y], [1, 4])], [1, 4]))
    graph.signature(HOSTILE, {HOSTILE: x}, {"z": z})
    graph.metadata(HOSTILE, b"<script>\0\0")
    Path("model.tflite").write_bytes(graph.build())
    return "model.tflite"


def test_bad_tensors_are_named_and_the_rest_is_listed(cli):
    graph = ModelBuilder()
    x = graph.input([1, 2], "int8", scale=0.5, name="x")
    weights = graph.constant(np.ones((3, 2), "int8"), scale=np.inf, name="weights")
    bias = graph.constant(np.ones(2, "int32"), shape=[3], name="bias")
    graph.operator(
        "FULLY_CONNECTED", [x, weights, bias], [y := graph.tensor([1, 3], "int8", scale=-1)]
    )
    graph.outputs(y)
    Path("model.tflite").write_bytes(graph.build())
    found = json.loads(cli("inspect", "model.tflite", "--json").stdout)
    assert found["unsupported"] == [
        "tensor 1 ('weights'): a scale must be finite and above 0, but is inf",
        "tensor 2 ('bias'): 3 int32 values take 12 bytes, but the buffer has 8",
        "tensor 3 ('tensor_3'): a scale must be finite and above 0, but is -1.0",
    ]
    assert (found["macs"], found["inputs"][0]["scale"]) == (6, 0.5)
    shown = cli("inspect", "model.tflite", "--html", "page.html").stdout
    assert all(text in shown for text in ("cannot run it", "'weights'", "FULLY_CONNECTED"))
    assert "tensor 2 ('bias')" in cli("run", "model.tflite", "--random", status=1).stderr


def test_macs_say_what_they_are_of(cli):
    def layer(graph, x):
        weights = graph.constant(np.ones((2, 2), "float32"))
        return [apply(graph, "FULLY_CONNECTED", [x, weights, None], [1, 2])]

    Path("loop.tflite").write_bytes(counted_loop([[1, 2]], layer))
    assert " 4, with each subgraph counted once\n" in cli("inspect", "loop.tflite").stdout
    graph = ModelBuilder()
    graph.outputs(*layer(graph, graph.input([1, 1, 2], signature=[1, -1, 2])))
    Path("steps.tflite").write_bytes(graph.build())
    assert " 4, for inputs of [1,1,2]\n" in cli("inspect", "steps.tflite").stdout


def test_model_that_cannot_run(cli):
    targets = "--target", "tflite-micro", "--target", "luci"
    found = json.loads(cli("inspect", unrunnable(), *targets, "--json").stdout)
    assert [why.split(":")[0] for why in found["unsupported"]] == [
        f"custom operator {HOSTILE!r}",
        "STABLEHLO_ABS",
    ]
    assert [target["lacks"] for target in found["targets"]] == [
        {HOSTILE: [[0, 1]], "GELU": [[0, 2]], "STABLEHLO_ABS": [[0, 3]]},
        {"VAR_HANDLE": [[0, 0]], HOSTILE: [[0, 1]], "STABLEHLO_ABS": [[0, 3]]},
    ]
    assert [state["name"] for state in found["state"]] == ["memory", HOSTILE]
    assert found["signatures"][HOSTILE]["inputs"][HOSTILE]["shape_signature"] == [-1, 4]
    assert found["metadata"] == {HOSTILE: {"size": 10, "text": "<script>"}}
    assert (found["tflite_micro_arena_bytes"], found["tflite_micro_arena_is_lower_bound"]) == (
        32,
        True,
    )


def test_names_stay_text(cli):
    shown = cli("inspect", unrunnable(), "--target", "luci", "--html", "page.html").stdout
    page = Path("page.html").read_text("utf-8")
    assert r"<script>[bold]\x1b[2J" in shown
    assert "at least 32 bytes" in shown
    assert "&lt;script&gt;[bold]" in page
    assert "<svg" in page
    assert "<script" not in page
    assert "\x1b" not in shown + page


@pytest.mark.parametrize("command", ["inspect", "bench"])
def test_page_never_replaces_the_model(cli, command):
    Path("model.tflite").write_bytes(content := (DIGITS / "digits.tflite").read_bytes())
    assert (
        "would replace" in cli(command, "model.tflite", "--html", "model.tflite", status=1).stderr
    )
    assert Path("model.tflite").read_bytes() == content


def test_faulty_model_is_described():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "MEAN", [graph.input([4])], [1]))
    found = inspect_model(graph.build())
    assert found.unsupported == ["operator 0 (MEAN): the number of inputs is 1, expected 2"]
    assert found.tflite_micro_arena_not_modelled == ["MEAN"]


def test_state_of_a_model_that_runs():
    [state] = inspect_model(accumulator_model()).state
    assert (state.name, state.type, state.shape) == ("total", "float32", (2,))


def dense(type, **details):
    graph = ModelBuilder()
    inputs = [graph.input([3, 8]), graph.constant(np.ones((2, 8)), type, **details), None]
    graph.outputs(apply(graph, "FULLY_CONNECTED", inputs, [], "float32", "FullyConnectedOptions"))
    return graph.build()


def test_stale_shapes_are_worked_out_and_weights_count_as_stored():
    found = inspect_model(dense("int4", scale=1.0))
    assert (found.outputs[0].shape, found.macs, found.weight_bytes) == ((3, 2), 48, 8)


def test_shared_weights_count_once():
    graph = ModelBuilder()
    first, second = graph.constant([1.0, 2.0]), graph.tensor([2])
    graph.outputs(add(graph, add(graph, graph.input([2]), first, [2]), second, [2]))
    model = graph.to_object()
    model.subgraphs[0].tensors[second].buffer = model.subgraphs[0].tensors[first].buffer
    found = inspect_model(serialize(model))
    assert ([each.weight_bytes for each in found.operators], found.weight_bytes) == ([8, 8], 8)


def test_tflite_micro_lacks_hybrid_layers():
    [target] = inspect_model(model := dense("int8", scale=1.0), ["tflite-micro"]).targets
    assert target.lacks == {"FULLY_CONNECTED on float32 with int8 weights": [(0, 0)]}
    with pytest.raises(PeerRefused):
        run_micro(model, [[np.ones((3, 8), np.float32)]])


@pytest.mark.parametrize("name", TARGETS)
def test_targets_spell_builtins_as_the_schema_does(name):
    assert set(find_target(name).builtins) <= set(BUILTIN_NAMES.values())


@pytest.mark.parametrize("names", [("NEG", "FlexReluGrad"), ("FlexReluGrad", "NEG")])
def test_which_signatures_can_run(cli, names):
    graph = ModelBuilder()
    for subgraph, name in zip((graph, graph.subgraph()), names, strict=True):
        subgraph.outputs(y := apply(subgraph, name, [x := subgraph.input([2])], [2]))
        subgraph.signature("infer" if name == "NEG" else "train", {"x": x}, {"y": y})
    Path("model.tflite").write_bytes(graph.build())
    found = json.loads(cli("inspect", "model.tflite", "--json").stdout)
    assert found["signatures"]["infer"]["unsupported"] == []
    [reason] = found["signatures"]["train"]["unsupported"]
    assert reason.startswith("custom operator 'FlexReluGrad'")
    assert found["unsupported"] == [reason] * (names[0] != "NEG")
    shown = cli("inspect", "model.tflite").stdout
    assert "can run 'infer', but not 'train'" in shown
    assert "train      custom operator 'FlexReluGrad'" in shown


def test_ram_decides_the_exit_status(cli):
    command = "inspect", DIGITS / "digits.tflite", "--target", "cmsis-nn", "--cpu", "cortex-m55"
    [target] = json.loads(cli(*command, "--ram", "64k", "--json").stdout)["targets"]
    need = target["arena_peak_bytes"]
    assert f"{need:,} bytes on a cortex-m55" in cli(*command, "--ram", str(need)).stdout
    assert "needs 16 bytes more" in cli(*command, "--ram", str(need - 16), status=1).stderr
    assert "more than 1,536" in cli(*command, "--ram", "1.5 KiB", status=1).stderr
    assert "no size" in cli(*command, "--ram", "lots", status=2).stderr
    assert "need --target" in cli(*command[:2], "--ram", "64k", status=2).stderr


def test_ram_fails_for_a_model_that_cannot_run(cli):
    Path("model.tflite").write_bytes(dense("int8", scale=1.0))
    command = "inspect", "model.tflite", "--target", "tflite-micro"
    assert "with int8 weights  use float32" in cli(*command).stdout
    assert "cannot run" in cli(*command, "--ram", "1M", status=1).stderr

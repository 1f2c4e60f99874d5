"""--target on each command that runs a model."""

import json
from pathlib import Path

import numpy as np
import pytest

from circlet.cli import main
from comparison import Constant, Input, Output, single_operator
from job_samples import save_sound
from model_builder import ModelBuilder
from recurrent_models import SEQUENCE, integer_inputs, lstm_model
from run_samples import save, save_echo

LUCI = "--target", "luci-micro"
BOTH = "--target", "tflite-micro", *LUCI


@pytest.fixture
def model(cli):
    """Its second operator gives -128 for that input, but -127 on luci-micro."""
    graph = ModelBuilder()
    source = graph.input([2], "int8", scale=1.0)
    same, total = (graph.tensor([2], "int8", scale=1.0, name=name) for name in ("same", "total"))
    graph.operator("MAXIMUM", [source, source], [same])
    graph.operator("ADD", [same, same], [total], "AddOptions")
    graph.outputs(total)
    return save("model.tflite", graph.build())


def test_every_command_that_takes_inputs_takes_a_target():
    for name in main.list_commands(None):
        names = {option for each in main.get_command(None, name).params for option in each.opts}
        assert "--target" in names or "--raw" not in names, name


def test_run(model, values, error):
    assert values(model, "-100,3") == [[-128, 6]]
    assert values(model, "-100,3", *LUCI) == [[-127, 6]]
    assert "cmsis-nn" in error(model, "-100,3", "--target", "cmsis", status=2)


def test_eval(cli, model):
    np.savez("data.npz", x=np.float32([[-100, 3]] * 4), y=np.float32([[-128, 6]] * 4))
    arguments = "eval", model, "data.npz", "--input", "x", "--expected", "y", "--json"
    assert '"max_error": 0' in cli(*arguments).stdout
    assert '"max_error": 1' in cli(*arguments, *LUCI).stdout


def test_a_case_keeps_its_target(cli, model):
    cli("record", model, "-100,3", *LUCI, "-o", "case")
    path = Path("case/case.json")
    details = json.loads(path.read_text("utf-8"))
    assert details["target"] == "luci-micro"
    cli("test", "case")
    assert "it is -128, expected -127" in cli("test", "case", *BOTH[:2], status=1).stdout
    path.write_text(json.dumps(details | {"target": "lucy", "expect": "error"}))
    assert "the target is 'lucy'" in cli("test", "case", status=1).stdout
    path.write_text("{}")
    cli("test", "case", status=1)
    cli("test", "case", *LUCI)


@pytest.mark.parametrize("note", ["esp32", "cat", 2, {"board": "nano"}])
def test_a_note_under_the_key_target_does_not_fail_a_case(cli, model, note):
    cli("record", model, "-100,3", "-o", "case")
    Path("case/case.json").write_text(json.dumps({"target": note}))
    assert "is no runtime; using tflite-micro" in cli("test", "case").stderr


@pytest.mark.parametrize("count", [1, 2])
def test_diff_names_the_layer_at_which_two_targets_part(cli, model, count):
    text = cli("diff", *[model] * count, "-100,3", *BOTH).stdout
    assert "First to differ  1 ADD 'total', in 1 of 2 values" in text
    result = json.loads(cli("diff", *[model] * count, "1,3", *BOTH, "--json").stdout)
    assert (result["targets"], result["first_difference"]) == (["tflite-micro", "luci-micro"], None)


def test_diff_sees_a_state_that_one_target_forgets(cli):
    inputs = integer_inputs(np.random.default_rng(0), [1, 4, 6], 1, 9, "int8", 2**-12)
    model = save("lstm.tflite", lstm_model(SEQUENCE, inputs))
    text = cli("diff", model, "--random", *BOTH[:2], "--target", "cmsis-nn").stdout
    assert f"First to differ  0 {SEQUENCE}" in text


def test_diff_holds_a_dump_against_the_target(cli, model):
    cli("run", model, "-100,3", *LUCI, "--dump", "dump")
    cli("diff", model, "dump", *LUCI)
    assert "1 ADD" in cli("diff", model, "dump", status=1).stdout


def test_diff_needs_two_of_something(cli, model):
    assert "two --target" in cli("diff", model, "--random", status=2).stderr
    assert "one for each" in cli("diff", model, "--random", *BOTH, *LUCI, status=2).stderr


def test_a_front_end_runs_on_the_target_too(values):
    operands = [
        Input(np.zeros([1, 16], np.int16), scale=2**-15),
        Constant(np.int16([0]), scale=2**-15),
    ]
    frontend = single_operator(
        "ADD", operands, [Output([1, 16], "int16", scale=2**-17)], "AddOptions"
    )
    arguments = save_echo([1, 16]), save_sound("x.wav", (-0.5, 16 / 16000))
    arguments += "--frontend", save("front.tflite", frontend), "--frontend-hop", 16
    assert values(*arguments) == [[[-0.25] * 16]]
    np.testing.assert_allclose(values(*arguments, *LUCI), [[[-32767 * 2**-17] * 16]], 1e-6)

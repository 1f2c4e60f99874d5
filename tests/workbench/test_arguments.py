"""A wrong argument to the workbench is circlet's own error, and names the parameter."""

import inspect
from pathlib import Path

import numpy as np
import pytest

from circlet import CircletError, InputError, Interpreter, workbench
from circlet.workbench import Normalization
from locations import DIGITS, FIXTURES
from quality_samples import FLOAT, HELD_OUT, INT8

PICTURE = DIGITS / "sample.png"
STRANGERS = [None, -1, 1.5, "stray", b"stray", Path("stray"), [None], {1: 2}, np.zeros(3), object()]
RESULTS = {"Output", "Scene"}


def sound_arguments(name, net, outputs):
    return {
        "benchmark": {"net": net, "inputs": [np.zeros((1, 8, 8, 1), "i1")], "seconds": 1e-4},
        "calibrate": {"model": FLOAT, "data": [], "output": "out.tflite", "seed": 0},
        "check_cases": {"roots": [FIXTURES / "add_int8"]},
        "diff_device": {"net": net, "folder": "dump"},
        "diff_models": {"first": net, "second": net, "inputs": [PICTURE], "limit": 1},
        "evaluate": {"net": net, "data": HELD_OUT, "limit": 1},
        "draw_scene": {"path": "x.png", "picture": PICTURE, "scene": workbench.Scene()},
        "find_events": {"batches": [], "threshold": 0.5},
        "find_in_pictures": {"net": net, "outputs": outputs},
        "Frontend": {"net": net},
        "read_labels": {"path": DIGITS / "labels.txt"},
        "run_batches": {"net": net, "inputs": [PICTURE]},
        "save_predictions": {"path": "x.csv", "batches": []},
        "export_model": {"model": INT8, "inputs": [], "folder": "firmware"},
        "from_range": {"black": 0, "white": 1},
        "inspect_model": {"source": INT8},
        "Normalization": {"mean": (0,), "deviation": (1,)},
        "plan_arena": {"model": INT8, "output": "planned.tflite"},
        "record_case": {"model": INT8, "inputs": [PICTURE], "folder": "case"},
        "run_files": {"net": net, "inputs": [PICTURE]},
        "save_outputs": {"path": "outputs.npz", "outputs": outputs},
        "top_classes": {"outputs": outputs, "labels": list("0123456789")},
    }.get(name, {})


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(workbench, name) for name in workbench.__all__ if name not in RESULTS),
        Normalization.from_range,
    ],
    ids=lambda function: function.__name__,
)
def test_no_parameter_leaks_another_error(function, tmp_path, monkeypatch):
    net = Interpreter(INT8)
    outputs = workbench.run_files(net, [PICTURE], dump=tmp_path / "dump")
    sound = sound_arguments(function.__name__, net, outputs)
    sound |= {"folder": tmp_path / "dump"} if function is workbench.diff_device else {}
    monkeypatch.chdir(tmp_path)
    function(**sound)
    for name in inspect.signature(function).parameters:
        refusals = []
        for number, value in enumerate(STRANGERS):
            if name == "dask" and isinstance(value, str):
                continue  # it would be looked up as a host
            (tmp_path / f"{name}{number}").mkdir()
            monkeypatch.chdir(tmp_path / f"{name}{number}")
            try:
                function(**sound | {name: value})
            except CircletError as error:
                refusals.append(str(error))
        assert refusals[-1].startswith(f"{name} is <object")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: workbench.evaluate("m.tflite", HELD_OUT), "net is 'm.tflite', expected Inter"),
        (lambda net: workbench.run_files(net, "a.png"), "inputs is 'a.png', expected a list of"),
        (lambda net: workbench.evaluate(net, HELD_OUT, labels="labels.txt"), "a list of str$"),
        (lambda net: workbench.Keys(inputs="x_test"), "inputs is 'x_test', expected a list of str"),
        (lambda net: workbench.run_files(net, [], seed=-1), "the seed is -1"),
    ],
)
def test_usual_mistakes(call, message):
    with pytest.raises(InputError, match=message):
        call(Interpreter(INT8))


def test_iterators_and_numpys_numbers_are_taken():
    assert Normalization(np.ones(1), [2]).apply(np.full(1, 5)) == 2
    assert len(workbench.check_cases(iter([FIXTURES / "add_int8"]))) == 1
    assert workbench.evaluate(Interpreter(INT8), HELD_OUT, limit=np.int64(3), output=0).samples == 3

import json
from pathlib import Path

import numpy as np
import pytest

from circlet.workbench.conformance import find_difference
from model_builder import ModelBuilder

ONES = np.ones(2, np.float32)


def save_case(name, details=(), **arrays):
    """The model's output is its input."""
    graph = ModelBuilder()
    graph.outputs(graph.input([2]))
    folder = Path("cases", name)
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(graph.build())
    (folder / "case.json").write_text(json.dumps(dict(details)))
    np.savez(folder / "data.npz", **{"r0_in0": ONES, "r0_out0": ONES} | arrays)
    return folder


def test_summary(cli):
    save_case("good")
    save_case("close", {"atol": 0.5}, r0_out0=ONES + 0.5)
    save_case("refused", {"expect": "error"}, r0_in0=np.ones((2, 2)))
    assert cli("test", "cases", "cases/good").stdout == "3 passed, 0 failed\n"
    save_case("bad", {"runs": 2}, r1_in0=ONES, r1_out0=np.float32([1, 3]))
    reason = "run 1, output 0: 1 of 2 values differ; at [1] it is 1.0, expected 3.0"
    bad = str(Path("cases/bad"))
    assert cli("test", "cases", status=1).stdout == f"FAIL {bad}: {reason}\n3 passed, 1 failed\n"
    report = json.loads(cli("test", "cases", "--json", status=1).stdout)
    assert (report["passed"], report["failed"]) == (3, 1)
    assert report["cases"][0] == {"folder": bad, "failure": reason}


@pytest.mark.parametrize(
    ("details", "arrays", "reason"),
    [
        ({"expect": "error"}, {}, "an error was expected"),
        ({"expect": "eror"}, {}, "expect is 'eror'"),
        ({"atol": 9, "atol_per_output": [0.1]}, {"r0_out0": ONES * 2}, "2 of 2 values differ"),
        ({"atol_per_output": [1, 1]}, {}, "a list of 1 numbers"),
        ({"rtol": "1e-5"}, {}, "a tolerance is '1e-5'"),
        ({"runs": 2}, {}, "other keys for run 1"),
        ({}, {"r1_out0": ONES}, "the key 'r1_out0'"),
        ({}, {"r0_out1": ONES}, "1 outputs, expected 2"),
        ({}, {"r0_out0": np.ones(2)}, "the type is float32, expected float64"),
        ({}, {"r0_out0": ONES[None]}, "the shape is [2], expected [1, 2]"),
        ({"expect": "error"}, {"r0_in0": np.array([{}])}, "allow_pickle"),
    ],
)
def test_failures(cli, details, arrays, reason):
    assert reason in cli("test", save_case("case", details, **arrays), status=1).stdout


def test_a_missing_model_is_not_the_expected_error(cli):
    (save_case("case", {"expect": "error"}) / "model.tflite").unlink()
    assert "model.tflite, found 0" in cli("test", "cases", status=1).stdout


def test_no_case(cli):
    assert "no case found" in cli("test", ".", status=1).stderr
    assert "not a folder" in cli("test", "absent", status=1).stderr


@pytest.mark.parametrize(
    ("actual", "expected", "absolute", "agrees"),
    [
        (np.int64(2**60), np.int64(2**60 + 1), 0, False),
        (np.int8(127), np.int8(-128), 1, False),
        (np.uint8(3), np.uint8(4), 1, True),
        (np.nan, np.nan, 0, True),
        (np.nan, 1.0, 9, False),
        (1 + 1j, 1 + 2j, 0, False),
        (np.array([b"a"], object), [b"a"], 1, True),
        (np.array([b"ab"], object), [b"a"], 1, False),
    ],
)
def test_comparison(actual, expected, absolute, agrees):
    difference = find_difference(np.asarray(actual), np.asarray(expected), 0, absolute)
    assert (difference is None) == agrees


def test_a_fault_of_circlets_own_is_one_line_and_never_the_expected_error(cli, monkeypatch):
    folder = save_case("case", {"expect": "error"})
    np.save("x.npy", ONES)
    monkeypatch.setattr("circlet.Interpreter.run", lambda *inputs: 1 / 0)
    result = cli("test", folder, status=1, is_faulty=True)
    assert result.stdout.endswith("division by zero\n0 passed, 1 failed\n")
    result = cli("run", folder / "model.tflite", "x.npy", status=1, is_faulty=True)
    assert result.stderr == "Error: internal error: ZeroDivisionError('division by zero')\n"

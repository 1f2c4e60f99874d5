import json
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from circlet.workbench.record import record_case
from graph_samples import accumulator_model, affine_model
from locations import run_python
from run_samples import save, save_echo


def test_a_stream_is_recorded_run_by_run(cli):
    model = save("sum.tflite", accumulator_model())
    result = cli("record", model, "-1,2,3,4", "--stream", "-o", "case", "--json")
    assert json.loads(result.stdout)["runs"] == 2
    with np.load("case/data.npz") as data:
        assert {key: data[key].tolist() for key in data} == {
            "r0_in0": [-1, 2],
            "r0_out0": [9, 22],
            "r1_in0": [3, 4],
            "r1_out0": [12, 26],
        }
    cli("test", "case")
    save("case/model.tflite", affine_model(2))
    assert "values differ" in cli("test", "case", status=1).stdout


def test_tolerances(cli):
    quantised = record_case(save_echo([1], "int8", scale=0.5), ["2"], "a")
    assert (quantised.outputs[0][0].tolist(), quantised.absolute_tolerances) == ([4], [0])
    assert record_case(save_echo([3]), ["-200,nan,inf"], "b").absolute_tolerances == [0.02]
    assert record_case(save_echo([1]), ["1"], "c", tolerance=2).absolute_tolerances == [2]
    assert record_case(save_echo([], "string"), ['"é"'], "d").outputs[0][0] == "é".encode()


def test_nothing_is_replaced_or_half_written(cli):
    model = save_echo([1])
    assert "new or empty" in cli("record", model, "1", "-o", ".", status=1).stderr
    assert "not recorded" in cli("record", model, "1", "--atol", "inf", "-o", "x", status=1).stderr
    assert [path.name for path in Path().iterdir()] == [model]


def save_good_and_bad(bad="bad"):
    for name in ("good", bad):
        record_case(save_echo([1]), ["1"], Path("cases", name))
    save(f"cases/{bad}/model.tflite", affine_model(1))


def test_junit(cli):
    name, shown = ("&'", "&'") if os.name == "nt" else ("<&\x1b", r"<&\x1b")
    save_good_and_bad(name)
    cli("test", "cases", "--junit", "report.xml", status=1)
    [suite] = ElementTree.parse("report.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("name"), len(case)) for case in suite] == [
        (f"cases/{shown}", 1),
        ("cases/good", 0),
    ]
    assert "it is 5.0, expected 1.0" in suite[0].find("failure").get("message")
    assert (
        "would replace" in cli("test", "cases", "--junit", "cases/good/data.npz", status=1).stderr
    )


def test_pytest_helper(cli, tmp_path):
    save_good_and_bad()
    cases = str(tmp_path / "cases")
    save("test_mine.py", f"from circlet.testing import case_tests\ntest_it = case_tests({cases!r})")
    report = run_python("-m", "pytest", "-p", "no:cacheprovider", tmp_path / "test_mine.py").stdout
    assert "1 failed, 1 passed" in report
    assert "test_it[bad]" in report
    assert "it is 5.0, expected 1.0" in report

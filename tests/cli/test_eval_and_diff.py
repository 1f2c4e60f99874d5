import json
from pathlib import Path

import numpy as np

from quality_samples import FLOAT, HELD_OUT, INT8, echo_model, micro_confusion, save, save_pictures

HOSTILE = "<script>[red]\x1b[2J"


def test_eval_json(cli):
    result = json.loads(cli("eval", INT8, HELD_OUT, "--json", "--samples", 99).stdout)
    assert (result["samples"], result["accuracy"]["confusion"]) == (99, micro_confusion(99))
    assert result["outputs"][0]["errors"]["sqnr_db"] == "Infinity"


def test_diff_json(cli):
    result = json.loads(cli("diff", FLOAT, INT8, "--random", "--samples", 3, "--json").stdout)
    assert [row["operator_index"] for row in result["layers"]] == list(range(7))
    assert (result["samples"], result["outputs"][0]["name"]) == (3, "scores")


def test_many_classes_give_the_commonest_mistakes(cli, tmp_path):
    Path("model").write_bytes(echo_model([1, 30]))
    save(tmp_path, x=np.eye(30)[[*range(30), 4, 4]], y=[*range(30), 7, 7])
    assert cli("eval", "model", "data.npz").stdout.split()[-3:] == ["7", "4", "2"]


def test_a_device_that_differs_fails(cli):
    cli("run", INT8, "--random", "--dump", "dump")
    assert "8 of 8" in cli("diff", INT8, "dump").stdout
    result = cli("diff", INT8, "dump", "--random", "--seed", 5, "--html", "page.html", status=1)
    assert "input, tensor 0 'image'" in result.stdout
    assert "<svg" in Path("page.html").read_text("utf-8")
    cli("diff", INT8, "dump", "--jobs", 2, status=2)


def test_names_stay_text(cli, tmp_path):
    Path("model").write_bytes(echo_model([1, 2], name=HOSTILE))
    save(tmp_path, x=[[1.0, 0.0], [1.0, 0.0]], y=[HOSTILE, "plain"])
    for arguments in (["eval", "model", "data.npz"], ["diff", "model", "model", "data.npz"]):
        output = cli(*arguments, "--html", "page.html").output
        page = Path("page.html").read_text("utf-8")
        assert r"<script>[red]\x1b[2J" in output
        assert "&lt;script&gt;" in page
        assert "<svg" in page
        assert "<script" not in page
        assert "\x1b" not in page + output


def test_a_page_replaces_no_input(cli, tmp_path):
    sample = next(save_pictures(tmp_path / "data", "0123456789", 5).rglob("*.png"))
    before = sample.read_bytes()
    for arguments in (
        ["eval", INT8, "data"],
        ["eval", INT8, HELD_OUT, "--classes", sample],
        ["diff", FLOAT, INT8, "data"],
        ["diff", FLOAT, INT8, f"image={sample}"],
    ):
        assert "would replace the input" in cli(*arguments, "--html", sample, status=1).output
    assert sample.read_bytes() == before


def test_gates(cli):
    """tflite-micro gets 443 of the 450 right."""
    assert "Top-1" in cli("eval", INT8, HELD_OUT, "--min-accuracy", 443 / 450).stdout
    result = cli("eval", INT8, HELD_OUT, "--min-accuracy", 0.99, "--json", status=1)
    assert json.loads(result.stdout)["accuracy"]["correct"] == 443
    assert "0.984444 is below --min-accuracy 0.99" in result.stderr
    assert "no such figure" in cli("eval", INT8, HELD_OUT, "--min-auc", 0, status=1).stderr
    cli("eval", INT8, HELD_OUT, "--min-accuracy", 90, status=2)


def test_missing_data_is_called_so(cli):
    assert "photos: there is no such file" in cli("eval", INT8, "photos", status=1).stderr

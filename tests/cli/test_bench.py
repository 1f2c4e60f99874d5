import json
from pathlib import Path

from circlet.native.codegen.backends import instruction_set
from graph_samples import apply
from locations import DIGITS
from model_builder import ModelBuilder

BRIEF = "--seconds", "1e-6"


def test_json(cli):
    result = json.loads(cli("bench", DIGITS / "digits.tflite", *BRIEF, "--json").stdout)
    assert (result["instruction_set"], result["threads"]) == (instruction_set().name, 1)
    assert result["macs"] == 64 * 16 * 9 + 16 * 32 * 144 + 10 * 128
    assert [each["indices"] for each in result["operators"]] == [[0], [1], [2], [3], [5], [6]]


def test_table_and_page(cli):
    arguments = DIGITS / "digits.tflite", DIGITS / "sample.png", "--threads", 2
    shown = cli("bench", *arguments, *BRIEF, "--html", "page.html").stdout
    assert all(word in shown for word in ("p99", "GMAC/s", "FULLY_CONNECTED"))
    assert Path("page.html").read_text("utf-8").count("<rect") == 6


def test_page_never_replaces_an_input(cli):
    Path("sample.png").write_bytes((DIGITS / "sample.png").read_bytes())
    arguments = DIGITS / "digits.tflite", "sample.png", "--html", "sample.png"
    assert "would replace" in cli("bench", *arguments, status=1).stderr


def test_failure_on_random_inputs_says_so(cli):
    graph = ModelBuilder()
    inputs = [graph.input([4], "int32"), graph.constant([0])]
    graph.outputs(apply(graph, "FLOOR_DIV", inputs, [4], "int32"))
    Path("model.tflite").write_bytes(graph.build())
    assert "The inputs were random" in cli("bench", "model.tflite", *BRIEF, status=1).stderr

"""What a user sees at Python's prompt."""

import ast
import pydoc
from pathlib import Path

import circlet
from circlet import workbench
from locations import DIGITS, ROOT, run_python
from quality_samples import FLOAT, HELD_OUT, INT8


def test_the_version():
    assert run_python("-m", "circlet", "--version").stdout.split()[-1] == circlet.__version__
    assert f"## {circlet.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_the_exports_are_known_to_dir_help_editors_and_the_docs():
    nodes = ast.walk(ast.parse(Path(workbench.__file__).read_text("utf-8")))
    imports = [
        node for node in nodes if isinstance(node, ast.ImportFrom) and "circlet" in node.module
    ]
    modules = {alias.name: node.module for node in imports for alias in node.names}
    assert modules == {name: getattr(workbench, name).__module__ for name in dir(workbench)}
    manual, page = pydoc.plaintext.document(workbench), (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in modules if f"{name}(" not in manual or f"`{name}" not in page] == []


def test_reprs_are_short_and_tell_what_it_is():
    net = circlet.Interpreter(INT8)
    assert repr(net) == "<Interpreter: 'image' int8[1, 8, 8, 1] -> 'scores' int8[1, 10]>"
    assert repr(net.model) == f"<Model: tflite, 7 operators, {INT8.stat().st_size:,} bytes>"
    assert repr(net.outputs[0]).endswith("int8[1, 10], scale 0.00390625, zero point -128>")
    result = workbench.evaluate(net, HELD_OUT)
    assert repr(result) == "<Evaluation: 450 samples, accuracy 0.9844, MAE of 'scores' 0>"
    graph = net.model.subgraphs[0]
    for thing in (
        *(graph, *graph.tensors, *graph.operators, result.accuracy),
        *workbench.run_files(net, [DIGITS / "sample.png"]),
        workbench.inspect_model(INT8),
        workbench.diff_models(circlet.Interpreter(FLOAT), net, seed=0, limit=1),
        workbench.benchmark(net, [[[[[0]] * 8] * 8]], 0.001),
    ):
        assert len(repr(thing)) < 120

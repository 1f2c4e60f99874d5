import os

import numpy as np
import pytest

from circlet import InputError, Interpreter
from circlet.workbench import diff_device
from circlet.workbench.run import run_files
from graph_samples import add, affine_model, apply, counted_loop, floats
from model_builder import ModelBuilder
from quality_samples import INT8, echo, held_out


def negations(*names):
    graph = ModelBuilder()
    x = graph.input([2], "int32", name="x")
    for name in names:
        x = apply(graph, "NEG", [x], [2], "int32", name=name)
    graph.outputs(x)
    return Interpreter(graph.build())


def test_a_file_that_names_no_tensor_is_not_passed_over(tmp_path):
    net = Interpreter(INT8)
    run_files(net, [], seed=0, dump=tmp_path / "dump")
    np.save(tmp_path / "dump" / "lgoits.npy", np.zeros(10, "int8"))
    with pytest.raises(InputError, match=r"name no tensor, such as lgoits\.npy"):
        diff_device(net, tmp_path / "dump")


def test_a_dump_of_run_and_its_first_difference(tmp_path):
    net = Interpreter(INT8)
    run_files(net, [INT8.with_name("sample.png")], dump=tmp_path)
    result = diff_device(net, tmp_path)
    assert (len(result.tensors), result.first_difference) == (8, None)
    for path in [*tmp_path.glob("*_conv1.npy"), *tmp_path.glob("*_logits.npy")]:
        values = np.load(path)
        values.flat[5] ^= 1
        np.save(path, values)
    first = diff_device(net, tmp_path).first_difference
    assert (first.name, first.operator_index, first.errors.differing) == ("conv1", 2, 1)
    assert "at [0, 0, 0, 5]" in first.difference
    assert diff_device(net, tmp_path, tolerance=1).first_difference is None


def test_tflite_micros_raw_scores_with_the_input_given(tmp_path):
    held_out()[2][0].tofile(tmp_path / "scores.bin")
    net = Interpreter(INT8)
    assert diff_device(net, tmp_path, [INT8.with_name("sample.png")]).first_difference is None
    assert diff_device(net, tmp_path, seed=1).first_difference.name == "scores"
    with pytest.raises(InputError, match="it lacks tensor 0, the input 'image'"):
        diff_device(net, tmp_path)


@pytest.mark.parametrize("stem", ["1", "001", "tensor_1", "1_a_b", "a_b_0", "a/b:0"])
def test_file_names(tmp_path, stem):
    if ":" in stem and os.name == "nt":
        pytest.skip("no file can have this name")
    (tmp_path / "a").mkdir()
    np.array([-1, -2], "<i4").tofile(tmp_path / f"{stem}.bin")
    [found] = diff_device(negations("a/b:0", "c"), tmp_path, ["1,2"]).tensors
    assert (found.tensor, found.difference) == (1, None)


@pytest.mark.parametrize(
    ("stems", "message"),
    [
        (["2"], r"any of the tensors \[1, 2\]"),
        (["twin"], r"any of the tensors \[2, 3\]"),
        (["3_other"], "tensor 3 has another name here: 'twin'"),
        (["3", "3_twin"], "are both tensor 3"),
        (["stranger", "99"], "it has no .npy, .bin or .txt file named by"),
        (["x"], "it holds only the inputs"),
    ],
)
def test_file_names_in_doubt(tmp_path, stems, message):
    for stem in stems:
        np.save(tmp_path / stem, [1, 2])
    with pytest.raises(InputError, match=message):
        diff_device(negations("2", "twin", "twin"), tmp_path)


def test_floats_may_differ_by_rounding_but_not_in_size(tmp_path):
    net = Interpreter(affine_model(2))
    np.save(tmp_path / "shifted", floats(2.00001, 3))
    floats(5, 8.01).tofile(tmp_path / "y.bin")
    assert diff_device(net, tmp_path, ["1,2"]).first_difference.name == "y"
    assert diff_device(net, tmp_path, ["1,2"], tolerance=0).first_difference.name == "shifted"
    floats(4).tofile(tmp_path / "doubled.bin")
    first = diff_device(net, tmp_path, ["1,2"]).first_difference
    assert first.difference == "the shape is [1], expected [2]"


def test_real_values_are_no_dump(tmp_path):
    np.save(tmp_path / "echo", floats(1, 2))
    with pytest.raises(InputError, match="a dump holds stored values"):
        diff_device(echo([2], "int8", scale=0.5), tmp_path, ["1,2"])


def test_a_dump_with_a_loop(tmp_path, caplog):
    net = Interpreter(counted_loop([[1]], lambda body, x: [add(body, x, x, [1], name="twice")]))
    run_files(net, ["3", "1"], dump=tmp_path)
    result = diff_device(net, tmp_path)
    assert len(result.tensors) == len(list(tmp_path.rglob("*.npy")))
    assert result.first_difference is None and "left out" not in caplog.text
    [inner] = tmp_path.glob("subgraph_2/*_twice.npy")
    for path in (inner, *tmp_path.glob(f"{net.outputs[-1].index}_*.npy")):
        np.save(path, floats(9))
    first = diff_device(net, tmp_path).first_difference
    assert (first.subgraph, first.name, first.errors.max_error) == (2, "twice", 1)
    skipped = diff_device(net, tmp_path, ["0", "1"]).tensors
    assert "did not come this way" in next(row for row in skipped if row.name == "twice").difference


def test_a_dump_of_a_signature(tmp_path):
    graph = ModelBuilder()
    graph.outputs(graph.input([1]))
    other = graph.subgraph()
    x = other.input([2], "int32", name="x")
    other.outputs(y := apply(other, "NEG", [x], [2], "int32", name="y"))
    other.signature("negate", {"a": x}, {"b": y})
    net = Interpreter(graph.build())
    run_files(net, ["a=1,2"], signature="negate", dump=tmp_path)
    rows = diff_device(net, tmp_path, signature="negate").tensors
    assert [(row.name, row.difference) for row in rows] == [("x", None), ("y", None)]

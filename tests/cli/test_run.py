import json
from pathlib import Path

import numpy as np
import pytest

from locations import make_link, run_python
from model_builder import ModelBuilder
from run_samples import save_array, save_echo, save_picture


def test_real_values_are_quantised_and_clamping_is_reported(cli, values):
    model = save_echo([1, 3], "int8", scale=0.5, zero_point=10)
    assert values(model, save_array([1.2, -3, 500])) == [[[1, -3, 58.5]]]
    assert "1 of 3 values lie outside" in cli("run", model, "x.npy").stderr
    assert cli("run", model, save_array([1.2, -69, 58.5])).stderr == ""


def test_stored_values(values, error):
    model = save_echo([2], "int8", scale=0.5, zero_point=10)
    assert values(model, save_array([12, 0], "int8")) == [[1, -5]]
    assert values(model, save_array([12, 0], ">i8"), "--raw") == [[12, 0]]
    assert "may be real or stored" in error(model, save_array([12, 0], "int64"))
    assert "must be int8" in error(model, save_array([12, 0]), "--raw")
    assert "from 0 to 200" in error(model, save_array([200, 0], "uint8"), "--raw")


def test_floats_never_become_integers(error):
    assert "is float32, expected int32" in error(save_echo([1], "int32"), save_array([1.5]))


def test_a_dynamic_axis_takes_any_length(cli):
    save_array([1, 2, 3])
    assert cli("run", save_echo([2], signature=[-1]), "x.npy").stderr == ""


def test_inputs_by_name(values, error):
    model = save_echo([1], names=["a", "a=b", "c:0"])
    one, two, three = (save_array([n], name=f"lr={n}.npy") for n in (1, 2, 3))
    assert values(model, f"c:0={one}", two, f"a=b={three}") == [[2], [3], [1]]
    listing = "inputs are: 'a' float32 [1], 'a=b' float32 [1], 'c:0' float32 [1]"
    assert f"no file for input 'c:0'; the model's {listing}" in error(model, one, two)
    assert "no input 'd'" in error(model, one, two, f"d={three}")
    assert "'a' is given twice" in error(model, f"a={one}", f"a={two}", three)
    assert "got 4 files, expected 3" in error(model, one, one, one, one)


def test_bad_files(error):
    model = save_echo([1])
    Path("empty.npy").touch()
    Path("notes.md").write_text("1.0")
    assert "allow_pickle" in error(model, save_array([{}], object))
    assert "empty.npy: cannot read it as a .npy file" in error(model, "empty.npy")
    assert "none of PNG" in error(model, "notes.md")
    assert "there is no such file" in error(model, "absent.png")
    assert "No such file" in error("absent.tflite", "x.npy")


@pytest.mark.parametrize(
    ("type", "scale", "zero_point"),
    [
        ("int8", 1 / 255, -128),
        ("int8", 1 / 256, -128),
        ("int8", 2 / 255, -1),
        ("int8", 1, -128),
        ("int8", 1, 0),
        ("uint8", 1 / 128, 128),
        ("uint8", 2 / 255, 127),
        ("uint8", None, None),
    ],
)
def test_plain_quantisation_takes_pixels_as_they_are(values, type, scale, zero_point):
    model = save_echo([1, 1, 256, 1], type, scale=scale, zero_point=zero_point)
    [stored] = values(model, save_picture([range(256)]), "--layout", "nhwc", "--raw")
    assert np.ravel(stored).tolist() == list(range(np.iinfo(type).min, np.iinfo(type).max + 1))


@pytest.mark.parametrize(
    "details",
    [{}, {"type": "int8", "scale": 0.0186}, {"type": "uint8", "scale": 0.03, "zero_point": 120}],
)
def test_normalisation_is_never_guessed(error, details):
    assert "give --range" in error(save_echo([1, 2, 2, 3], **details), save_picture([[0]]))


@pytest.mark.parametrize("is_planar", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [(["--range", "-1,1"], [-1, -0.6, 1]), (["--mean", "10,1,5", "--std", "2"], [-5, 25, 125])],
)
def test_normalisation_and_layout(values, is_planar, options, expected):
    model = save_echo([1, 3, 2, 5] if is_planar else [1, 2, 5, 3])
    [result] = np.array(values(model, save_picture([[[0, 51, 255]]]), *options))
    pixels = np.moveaxis(result, 1, 3) if is_planar else result
    np.testing.assert_allclose(pixels, np.broadcast_to(expected, (1, 2, 5, 3)), 1e-6)


def test_dynamic_picture_size_and_integer_input(values):
    model = save_echo([1, 1, 1, 1], "int32", signature=[1, -1, -1, 1])
    assert values(model, save_picture([[3, 250]]), "--range", "0,255") == [[[[[3], [250]]]]]


@pytest.mark.parametrize(
    ("shape", "options", "status", "message"),
    [
        ([1, 3, 8, 3], "--range 0,1", 1, "choose with --layout"),
        ([1, 64], "--range 0,1", 1, "one picture is NHWC or NCHW"),
        ([1, 2, 2, 3], "--range 1,1", 1, "two different numbers"),
        ([1, 2, 2, 3], "--range 0-1", 2, "numbers between commas"),
        ([1, 2, 2, 3], "--range 0,1 --mean 1 --std 1", 2, "either"),
        ([1, 2, 2, 3], "--mean 1", 2, "go together"),
        ([1, 2, 2, 3], "--mean 1 --std 0", 1, "no deviation of 0"),
        ([1, 2, 2, 3], "--mean 1,2 --std 9", 1, "2 values for 3 channels"),
        ([1, 2, 2, 3], "--mean 0.5 --std 0.5", 2, "--mean 127.5 --std 127.5"),
    ],
)
def test_wrong_picture_options(error, shape, options, status, message):
    assert message in error(save_echo(shape), save_picture([[0]]), *options.split(), status=status)


def test_picture_options_are_not_ignored_for_arrays(error):
    assert "are for pictures" in error(save_echo([1]), save_array([1]), "--range", "0,1")


def test_top_classes(cli, error):
    Path("labels.txt").write_text("a\nb\nc\n")
    arguments = save_echo([2, 3], "uint8"), save_array([[0, 9, 200], [7, 7, 1]], "uint8")
    result = cli("run", *arguments, "--labels", "labels.txt", "--top", 2, "--json")
    top = json.loads(result.stdout)["outputs"][0]["top"]
    assert [[entry["label"] for entry in sample] for sample in top] == [["c", "b"], ["a", "b"]]
    assert top[0][0] == {"index": 2, "label": "c", "score": 200}
    Path("labels.txt").write_text("My classes\na\nb\nc\n")
    assert "4 labels, the first 'My classes'" in error(*arguments, "--labels", "labels.txt")
    Path("labels.txt").write_text("a\nb\nc\nd\ne\nf\n")
    assert "6 labels" in error(*arguments, "--labels", "labels.txt")


def test_names_stay_text(cli):
    Path("labels.txt").write_text("\x1b[2J[bold]\nb\n")
    model = save_echo([2], names=["\x1b]0;x\x07\n\u202e"])
    lines = cli("run", model, save_array([1, 0]), "--labels", "labels.txt").stdout.splitlines()
    assert lines[:2] == [r"\x1b]0;x\x07\n\u202e: float32 [2]", r"  1.0000  \x1b[2J[bold] (class 0)"]


def test_json_is_strict(values):
    assert values(save_echo([2]), save_array([np.nan, -np.inf])) == [["NaN", "-Infinity"]]
    assert values(save_echo([1], "complex64"), save_array([1 + 2j], "complex64")) == [[[1, 2]]]
    assert values(save_echo([1], "string"), save_array(["é"], str)) == [["é"]]


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["file", "net/out:0"], ["file", "net/out:0"]),
        (["a", "a"], ["output_0", "output_1"]),
        (["a", "b/../../c"], ["output_0", "output_1"]),
    ],
)
def test_saved_outputs(cli, names, keys):
    model = save_echo([1], "int8", names, scale=0.5)
    cli("run", model, save_array([1]), save_array([2], name="y.npy"), "-o", "out.npz")
    with np.load("out.npz") as saved:
        assert {key: saved[key].tolist() for key in saved} == {keys[0]: [1], keys[1]: [2]}


def test_an_input_is_never_replaced(error):
    model, array = save_echo([1]), save_array([1])
    before = Path(array).read_bytes()
    for destination in (model, array):
        assert "would replace the input" in error(model, array, "-o", destination)
    assert Path(array).read_bytes() == before
    assert "cannot write there" in error(model, array, "-o", "absent/out.npz")
    assert ".npz" in error(model, array, "-o", "out.npy")


def test_an_input_is_never_replaced_through_a_link(error):
    model, array = save_echo([1]), save_array([1])
    before = Path(array).read_bytes()
    make_link("link.npz", array)
    assert "would replace the input" in error(model, array, "-o", "link.npz")
    assert Path(array).read_bytes() == before


def test_compiling_is_reported_once(tmp_path):
    graph = ModelBuilder()
    x, y = graph.input([4]), graph.tensor([4])
    graph.operator("ADD", [x, x], [y], "AddOptions")
    graph.outputs(y)
    (tmp_path / "add.tflite").write_bytes(graph.build())
    arguments = tmp_path / "add.tflite", save_array([1, 2, 3, 4], name=tmp_path / "x.npy")
    cold, warm = (
        run_python("-m", "circlet", "run", *arguments, CIRCLET_CACHE_DIR=str(tmp_path / "cache"))
        for _ in range(2)
    )
    assert cold.stderr.count("compiling") == 1
    assert warm.stderr == ""
    assert cold.stdout == warm.stdout == "tensor_1: float32 [4]\n[2., 4., 6., 8.]\n"


@pytest.mark.parametrize(
    ("case", "picture", "labels", "expected"),
    [
        ("mlperf-tiny/vww_int8", "grace_hopper", "vww", "person"),
        ("mlperf-tiny/vww_int8", "cat", "vww", "no person"),
        ("wild/mobilenet_v2_224_uint8", "grace_hopper", "imagenet", "military uniform"),
    ],
)
def test_photos(cli, shared, case, picture, labels, expected):
    files = shared / "cases" / case / "model.tflite", shared / f"media/{picture}.png"
    result = cli("run", *files, "--labels", shared / f"media/{labels}_labels.txt", "--json")
    assert json.loads(result.stdout)["outputs"][0]["top"][0][0]["label"] == expected

import math
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from run_samples import save, save_array, save_echo, save_picture, save_wav

MATRIX = [[1.5, -2, 3], [4, 5, 6]]


@pytest.mark.parametrize("signature", [None, [-1, 3]])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (None, "1.5,-2,3,4,5,6"),
        (None, "1.5 -2 3e0 4, 5 6"),
        (None, "[[1.5,-2,3],[4,5,6]]"),
        ("x.CSV", "a;b;c\r\n1,5;-2;3\r\n4;5;6\r\n"),
        ("x.txt", "1.5\n-2\n3\n4\n5\n6\n"),
        ("x.json", "\ufeff[1.5, -2, 3, 4, 5, 6]"),
        ("x.json", '{"x": [[1.5, -2, 3], [4, 5, 6]]}'),
        ("x.bin", struct.pack("<6b", 13, 6, 16, 18, 20, 22)),
    ],
)
def test_one_matrix_in_every_format(values, signature, name, content):
    shape = [1, 3] if signature else [2, 3]
    model = save_echo(shape, "int8", scale=0.5, zero_point=10, signature=signature)
    assert values(model, save(name, content) if name else content) == [MATRIX]


def test_written_integers_are_real_unless_raw(values, error):
    model = save_echo([2], "int8", scale=0.5, zero_point=10)
    assert values(model, "-3,4") == values(model, "x=-3,4") == [[-3, 4]]
    assert values(model, "-3,4.0", "--raw") == [[-3, 4]]
    assert "it has 4.5, but input 'x' takes int8" in error(model, "3,4.5", "--raw")
    assert "from 3 to 200" in error(model, "3,200", "--raw")
    assert "No such option" in error(model, "-3,4", "--rae", status=2)


@pytest.mark.parametrize(
    ("shape", "type", "typed", "expected"),
    [
        ([], "float32", "-.5", -0.5),
        ([3], "bool", "true,0,1", [True, False, True]),
        ([2], "int64", f"-1,{2**63 - 1}", [-1, 2**63 - 1]),
        ([1, 2], "float32", '[["NaN", 1]]', [["NaN", 1]]),
        ([], "string", '"a=b, é"', "a=b, é"),
        ([2], "string", '["1", ""]', ["1", ""]),
    ],
)
def test_typed_values(values, shape, type, typed, expected):
    assert values(save_echo(shape, type), typed) == [expected]


@pytest.mark.parametrize(
    ("shape", "signature", "typed", "message"),
    [
        ([2, 3], None, "[[1,2],[3,4],[5,6]]", "rows of [2] values are not those of"),
        ([1, 3, 2, 2], None, str(np.ones((2, 2, 3)).tolist()), "rows of [2, 3]"),
        ([2, 3], None, "1,2", "it has 2 values, but input 'x' [2, 3] takes 6"),
        ([1, 2], [-1, 2], "1,2,3", "a multiple of 2"),
        ([1, 1, 3], [-1, -1, 3], "1,2,3,4,5,6", "does not tell the lengths"),
        ([1, 1], [-1, 1], "1,57", "type 1.57 or [1,57]"),
        ([4], None, "1,5;2,5", "both commas and semicolons"),
        ([3], None, "[[1,2],[3]]", "different lengths"),
        ([2], None, "[1,null]", "it has null"),
        ([2], None, "[[1,2]", "as JSON"),
    ],
)
def test_values_that_do_not_fit(error, shape, signature, typed, message):
    assert message in error(save_echo(shape, signature=signature), typed)


def test_several_dynamic_axes(values):
    assert values(save_echo([1, 1], signature=[-1, -1]), "1,2,3") == [[[1, 2, 3]]]
    model = save_echo([1, 1, 1], signature=[-1, -1, 1])
    assert values(model, save("x.csv", "1,2\n3,4")) == [[[[1], [2]], [[3], [4]]]]


def test_overflow_is_refused(cli):
    assert "cannot hold 1e+40" in cli("run", save_echo([2]), "1e40,inf", status=1).stderr


def test_an_array_of_pixels_is_not_taken_for_real_values(cli, values, error):
    arguments = save_echo([1, 2, 1, 3]), save_array([[[0, 51, 255]]] * 2, "uint8")
    assert "does not say how pixels map" in error(*arguments)
    assert values(*arguments, "--range", "0,5") == [[[[[0, 1, 5]]] * 2]]
    assert values(*arguments, "--raw") == [[[[[0, 51, 255]]] * 2]]


def test_picture_options_leave_the_arrays_beside_a_picture_alone(values):
    model, mask = save_echo([1, 2, 2, 1], names=["a", "b"]), save_array([[0, 1], [1, 0]])
    picture, array = values(model, save_picture([[255]]), mask, "--range", "0,5")
    assert (np.ravel(picture).tolist(), np.ravel(array).tolist()) == ([5] * 4, [0, 1, 1, 0])


def test_ordinary_files_get_no_note(cli):
    assert cli("run", save_echo([2], "int8", scale=1), save_array([1, 2], "int8")).stderr == ""
    for source in (save("x.csv", "Title\na,b\n1,2\n"), save_wav([[0, 0.5], [0, 0]])):
        assert cli("run", save_echo([2]), source).stderr == ""


@pytest.mark.parametrize("suffix", ["png", "npy", "npz", "csv", "json", "bin", "wav", "h5", "x"])
def test_what_is_no_file_is_called_so(error, suffix):
    name = f"x.{suffix}"
    assert error(save_echo([2]), name) == f"Error: {name}: there is no such file\n"
    Path(name).mkdir()
    assert error("echo.tflite", name) == f"Error: {name}: it is a folder with no sample in it\n"
    assert error("echo.tflite", f"x={name}") == f"Error: {name}: it is a folder, expected a file\n"


def test_only_commands_that_stream_recommend_it(cli):
    Path("data/0").mkdir(parents=True)
    model, long = save_echo([1, 2]), save("data/0/x.csv", "1,2,3,4")
    for arguments, has_stream in [
        (["run", model, long], True),
        (["record", model, long, "-o", "case"], True),
        (["eval", model, "data"], False),
        (["diff", model, model, "data"], False),
        (["bench", model, long], False),
    ]:
        message = cli(*arguments, status=1).stderr
        assert "it has 4 values" in message and ("--stream" in message) == has_stream
        assert ("--hop" in message) == ("data" in arguments)


def test_a_number_that_is_a_file_too(error):
    assert "both a number and a file" in error(save_echo([1]), save("3", "4"))


def test_text(values, error):
    text = save("x.txt", "\ufeffone, two \r\n\r\n3\r\n")
    assert values(save_echo([1], "string", signature=[-1]), text) == [["one, two", "3"]]
    assert values(save_echo([1], "string"), text) == [["one, two \n\n3"]]
    assert "no text" in error("echo.tflite", save("x.txt", "\n"))
    assert "not read from raw bytes" in error("echo.tflite", save("x.bin", "a"))


def test_archives(values, error):
    model = save_echo([1], names=["a", "b"])
    np.savez("named.npz", b=[2.0], a=[1.0])
    np.savez("ordered.npz", [1.0], [2.0])
    np.savez("b.npz", b=[2.0])
    np.savez("other.npz", x=[1.0], y=[2.0])
    for arguments in (
        ["named.npz"],
        ["ordered.npz"],
        ["b.npz", "1"],
        ["b=named.npz", "other.npz:x"],
        [save("both.json", '{"b": 2, "a": [1]}')],
    ):
        assert values(model, *arguments) == [[1], [2]]
    assert "the keys ['x', 'y']" in error(model, "other.npz")
    assert "but no 'a'" in error(model, "a=other.npz", "2")
    assert "no key 'z'" in error(model, "other.npz:z", "2")
    assert "'b' is given twice" in error(model, "named.npz", "b=1")
    assert "'a' 2 times" in error(model, save("twice.json", '{"a": 1, "b": 2, "a": 3}'))
    assert "would replace the input" in error(model, "named.npz", "-o", "named.npz")


def test_archives_have_a_size_limit(error, monkeypatch):
    monkeypatch.setattr("circlet.data.formats.arrays._UNPACKED_BYTES", 1000)
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(save_array(np.zeros(1000)))
    assert "unpacks to 4128 bytes" in error(save_echo([1000]), "x.npz")


def test_raw_size_must_fit(error):
    assert "7 bytes are no whole number" in error(save_echo([2]), save("x.raw", bytes(7)))
    assert "it has 3 values" in error(save_echo([2]), save("x.raw", bytes(12)))


@pytest.mark.parametrize("type", ["float32", "int8", "uint8", "int32", "bool", "string"])
def test_random(values, type):
    model = save_echo([40], type, ["a", "b"])
    first, second = values(model, "--random")
    assert len(set(first)) > 1
    assert first != second
    assert values(model, "--random", "--seed", 0)[0] == first
    assert values(model, "--random", "--seed", 1)[0] != first


def test_random_fills_only_what_remains(values, error):
    model = save_echo([1], names=["a", "b"])
    assert values(model, "b=7", "--random")[1] == [7]
    assert "no input 'c'" in error(model, "c=7", "--random")
    assert "goes with --random" in error(model, "1", "2", "--seed", 1, status=2)


def test_prefixes(cli, error):
    model = save_echo([1, 2], "int16", ["a", "b"], scale=0.5)
    save("in0", b"\1\0\2\0"), save("in1", b"\3\0\4\0")
    cli("run", model, "--input-prefix", "in", "--output-prefix", "out")
    assert {path.name: path.read_bytes() for path in Path().glob("out*")} == {
        "out0": b"\1\0\2\0",
        "out0.shape": b"1,2",
        "out1": b"\3\0\4\0",
        "out1.shape": b"1,2",
    }
    assert "would replace" in error(model, "--input-prefix", "in", "--output-prefix", "in")
    save("in1", b"\3\0")
    assert "2 bytes, expected 4" in error(model, "--input-prefix", "in")
    save("in1", np.float32([3, 4]).tobytes())
    assert "8 bytes, expected 4 for 2 int16" in error(model, "--input-prefix", "in")
    cli("run", save_echo([]), "2", "--output-prefix", "scalar")
    assert Path("scalar0.shape").read_text("utf-8") == "1"


def test_sine(values, shared):
    [[[sine]]] = values(shared / "cases/tflm-examples/hello_world_int8/model.tflite", "1.57")
    assert sine == pytest.approx(math.sin(1.57), abs=0.05)


def test_a_spreadsheets_other_formats_are_told_what_to_save(cli, error):
    model = save_echo([1, 2])
    assert "CSV UTF-8" in error(model, save("x.csv", "Höhe,Breite\n1,2".encode("cp1252")))
    assert ".csv" in cli("eval", model, save("x.xlsx", b"PK\3\4"), status=1).stderr

"""What comes back from a device's project: C arrays as inputs, and tensors printed as text."""

import json
from pathlib import Path

import numpy as np
import pytest

from quality_samples import INT8, echo_model, held_out

QUANTIZED = {"type": "int8", "scale": 0.5}


@pytest.mark.parametrize(
    ("details", "source", "options", "expected"),
    [
        ({}, "static const float x[1][3] = {{1.5f, -2e1, .25F}};", [], [1.5, -20, 0.25]),
        ({}, "// float\nconst int x[] = {1, -0x10, 010};", [], [1, -16, 8]),
        ({}, "unsigned char x[] = {0,0,0x80,0x3f, 0,0,0,0, 0,0,0,0xc0};", ["--raw"], [1, 0, -2]),
        (QUANTIZED, "std::array<float, 3> x{1, 2, -3};", [], [1, 2, -3]),
        (QUANTIZED, "float f(); int8_t x[] = {1, 0xff, -4};", [], [0.5, -0.5, -2]),
        (QUANTIZED, "uint8_t x[] = {1, 0xff, 4};", ["--raw"], [1, -1, 4]),
    ],
)
def test_c_arrays_are_inputs(values, details, source, options, expected):
    Path("m.tflite").write_bytes(echo_model([1, 3], **details))
    Path("x.h").write_text(source)
    assert values("m.tflite", "x.h", *options) == [[expected]]
    Path("both.cc").write_text(f"float other[] = {{0}};\n{source}".replace(" x", " mine"))
    assert values("m.tflite", "both.cc:mine", *options) == [[expected]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int x[] = {1, 2, 3};", "may be real or stored"),
        ("uint8_t x[] = {1, 2, 3};", "may be real or stored"),
        ("int8_t x[] = {1, 2, 300};", "int8, which cannot hold 300"),
        ("float x[] = {1, 2, PI};", "'PI' is no number"),
        ("float a[] = {1}, b[] = {2}; float c[] = {1};", "choose with x.h:KEY"),
        ("extern float x[3];", "it defines no array"),
    ],
)
def test_doubtful_c_arrays(error, source, message):
    Path("m.tflite").write_bytes(echo_model([1, 3], **QUANTIZED))
    Path("x.h").write_text(source)
    assert message in error("m.tflite", "x.h")


def printed():
    """A picture's stored values, and the scores that tflite-micro gave for it."""
    pixels, _, scores = held_out()
    return (pixels[0].astype(int) - 128).ravel().tolist(), scores[0].ravel().tolist()


@pytest.mark.parametrize("prefix", ["", "10:02:03.456 -> ", "\x1b[0;32mI (31) main: "])
def test_a_serial_log(cli, prefix):
    image, scores = printed()
    rows = [
        " ".join(f"0x{value & 0xFFFFFFFF:x}" for value in row)
        for row in np.reshape(image, (8, 8)).tolist()
    ]

    def compare(scores, status):
        lines = ["boot: 3 s", "Tensor 0 (image):", *rows, "done", "7", f"scores = {scores}"]
        text = "".join(f"{prefix}{line}\r\n" for line in lines)
        Path("serial.log").write_bytes(b"\xfe\0\n" + text.encode())
        return json.loads(cli("diff", INT8, "serial.log", "--json", status=status).stdout)

    assert [each["name"] for each in compare(scores, 0)["tensors"]] == ["image", "scores"]
    found = compare([*scores[:-1], 5], 1)["first_difference"]
    assert found["file"] == "serial.log, line 14" and "it is 5" in found["difference"]


def test_a_folder_of_text_files(cli):
    image, scores = printed()
    Path("dump").mkdir()
    Path("dump/README.txt").write_text("from the board")
    Path("dump/0.txt").write_text("\n".join(f"0x{value & 255:02X}," for value in image))
    Path("dump/scores.csv").write_text(",".join(map(str, scores)))
    assert "2 of 2" in cli("diff", INT8, "dump").stdout
    for text, message in {
        "0.5 0.25": "a dump holds stored values",
        "1f 2a zz": "is no number",
    }.items():
        Path("dump/scores.csv").write_text(text)
        assert message in cli("diff", INT8, "dump", status=1).stderr


def test_a_log_of_several_runs_is_refused(cli):
    Path("serial.txt").write_text("scores: 1 2\nscores: 1 3\n")
    assert "keep one run" in cli("diff", INT8, "serial.txt", "--random", status=1).stderr

"""The exported files, as a compiler sees those that need no tflite-micro."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from circlet import InputError, UnsupportedError
from circlet.cli import main
from circlet.model import load_model
from circlet.workbench import Stream, export_model
from circlet.workbench.firmware.sources import resolver_method
from graph_samples import accumulator_model, apply
from model_builder import ModelBuilder
from peers import run_micro
from quality_samples import HELD_OUT, INT8, echo_model, held_out, save

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="there is no compiler")
# Stands in for the device: writes each golden input, reads outputs, and says how they compare.
HARNESS = """
#include <stdio.h>
#include "m_golden.h"
int main() {
  static m_input_0_t input[M_INPUT_0_SIZE];
  static m_output_0_t output[M_OUTPUT_0_SIZE];
  const int shape[] = M_INPUT_0_SHAPE;
  if (uintptr_t(m_model) % 16 || !shape[0]) return 1;
  fwrite(m_model, 1, M_MODEL_BYTES, stdout);
  for (int run = 0; run < M_GOLDEN_RUNS; ++run) {
    m_golden_input(run, 0, input);
    fwrite(input, 1, sizeof input, stdout);
    m_mismatch found;
    if (fread(output, sizeof output, 1, stdin) && !m_golden_output(run, 0, output, &found))
      fprintf(stderr, "%d %ld %g %g;", run, found.index, found.actual, found.expected);
  }
}
"""


def compiled(folder):
    """Gives a function from the device's outputs to the model, the inputs and the mismatches."""
    (folder / "harness.cpp").write_text(HARNESS)
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-trigraphs"]
    sources = ["harness.cpp", "m_model.cpp", "m_golden.cpp"]
    subprocess.run(["c++", *flags, *sources, "-o", "harness"], cwd=folder, check=True)

    def run(outputs):
        done = subprocess.run(
            folder / "harness", input=outputs.tobytes(), capture_output=True, check=True
        )
        return done.stdout, done.stderr.decode()

    return run


@needs_compiler
def test_digits(tmp_path):
    result = export_model(INT8, [HELD_OUT], tmp_path, name="m", each=True, limit=4)
    pixels, _, scores = (each[:4] for each in held_out())
    run = compiled(tmp_path)
    assert run(scores) == (INT8.read_bytes() + (pixels ^ 128).tobytes(), "")
    scores.reshape(4, 10)[2, 7] ^= 1
    wrong = scores.reshape(4, 10)[2, 7]
    assert run(scores)[1] == f"2 7 {wrong} {wrong ^ 1};"
    header = (tmp_path / "m_model.h").read_text("utf-8")
    assert f"M_ARENA_BYTES {result.arena_bytes}\n" in header
    assert "M_OUTPUT_0_SCALE (0.00390625f)\n#define M_OUTPUT_0_ZERO_POINT (-128)" in header
    resolver = (tmp_path / "m_resolver.h").read_text("utf-8")
    assert "MicroMutableOpResolver<5>" in resolver
    methods = ["Conv2D", "FullyConnected", "MaxPool2D", "Reshape", "Softmax"]
    assert re.findall(r"resolver\.Add(\w+)", resolver) == methods
    assert load_model(tmp_path / "m_model.cpp").content == INT8.read_bytes()


@needs_compiler
def test_state_carries_over_random_runs(tmp_path):
    model = accumulator_model()
    assert export_model(model, [], tmp_path, name="m").runs == 3
    run = compiled(tmp_path)
    inputs = np.frombuffer(run(np.zeros(0))[0][len(model) :], "f4").reshape(3, 1, 2)
    outputs = np.array(run_micro(model, inputs))
    assert len(np.unique(inputs)) == 6 and run(outputs)[1] == ""
    assert run(outputs * np.float32(1.00001))[1] == ""
    assert run(np.array([run_micro(model, [each])[0] for each in inputs]))[1].startswith("1 0 ")
    assert "M_RESOURCE_VARIABLES 1\n" in (tmp_path / "m_model.h").read_text("utf-8")


@needs_compiler
@pytest.mark.parametrize(
    "values",
    [
        np.float32([np.nan, np.inf, -np.inf, 1e-40, 3e38, 1e16, -0.0, 0.1]),
        np.int64([-(2**63), 2**63 - 1]),
        np.int32([-(2**31), 7]),
        np.array([True, False]),
    ],
    ids=lambda values: values.dtype.name,
)
def test_extreme_values_and_hostile_names(tmp_path, values):
    model = echo_model([1, values.size], values.dtype, name='*/ "é\n#error ??/\\')
    export_model(model, [save(tmp_path, x=values[None])], tmp_path / "out", name="M", tolerance=0)
    assert compiled(tmp_path / "out")(values) == (model + values.tobytes(), "")


@pytest.mark.parametrize(
    ("given", "name"), [("../8-bit net", "model_8_bit_net"), ("é", "model"), ("__Int", "int")]
)
def test_names(tmp_path, given, name):
    assert export_model(INT8, [], tmp_path, name=given).name == name
    assert {path.name.startswith(f"{name}_") for path in tmp_path.iterdir()} == {True}


def test_a_stream(tmp_path):
    assert export_model(accumulator_model(), ["1,2,3,4"], tmp_path, stream=Stream()).runs == 2
    assert "{\n    14.0f, 26.0f,\n" in (tmp_path / "model_golden.cpp").read_text("utf-8")


def test_resolver_methods():
    """As micro_mutable_op_resolver.h spells them."""
    methods = {
        "L2_POOL_2D": "AddL2Pool2D",
        "PADV2": "AddPadV2",
        "SELECT_V2": "AddSelectV2",
        "SignalPCAN": "AddPCAN",
        "GATHER_ND": "AddGatherNd",
    }
    assert {name: resolver_method(name) for name in methods} == methods


def test_refusals_leave_nothing(tmp_path):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "SIGN", [graph.input([4])], [4]))
    with pytest.raises(UnsupportedError, match="lacks SIGN"):
        export_model(graph.build(), [], tmp_path / "out")
    with pytest.raises(InputError, match=r"keeps the declared \[1, 2\]"):
        export_model(
            echo_model([1, 2]), [save(tmp_path, x=np.ones((3, 2), "f4"))], tmp_path / "out"
        )
    assert not (tmp_path / "out").exists()
    printed = CliRunner().invoke(main, ["export", str(INT8), "-o", str(tmp_path)])
    assert "expected a new or empty folder" in printed.stderr


def test_golden_values_are_the_target_s(tmp_path):
    """CMSIS-NN's TRANSPOSE_CONV ignores a fused activation."""
    graph = ModelBuilder()
    weights = graph.constant(np.ones((1, 1, 1, 1), np.int8), scale=1.0)
    x, y = (
        graph.input([1, 1, 2, 1], "int8", scale=1.0),
        graph.tensor([1, 1, 2, 1], "int8", scale=1.0),
    )
    options = {"stride_w": 1, "stride_h": 1, "fused_activation_function": "RELU"}
    inputs = [graph.constant([1, 1, 2, 1]), weights, x]
    graph.operator("TRANSPOSE_CONV", inputs, [y], "TransposeConvOptions", **options)
    graph.outputs(y)
    for target, expected in {"tflite-micro": "0, 7,", "cmsis-nn": "-5, 7,"}.items():
        export_model(graph.build(), ["-5,7"], tmp_path / target, target=target)
        golden = (tmp_path / target / "model_golden.cpp").read_text("utf-8")
        assert re.search(r"output_0\[1\]\[2\] = \{\s*\{\s*(.*)", golden)[1] == expected

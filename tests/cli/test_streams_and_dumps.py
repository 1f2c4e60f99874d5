from pathlib import Path

import numpy as np
import pytest

from graph_samples import accumulator_model, add, affine_model, counted_loop, history_model
from model_builder import ModelBuilder
from run_samples import save, save_array, save_echo, save_wav


def test_state_carries_over(values):
    model, table = save("sum.tflite", accumulator_model()), save("x.csv", "1,2\n3,4\n5,6\n")
    assert values(model, table, "--stream") == [[[11, 22], [14, 26], [19, 32]]]
    save("in0", np.float32([1, 2, 3, 4]).tobytes())
    assert values(model, "--input-prefix", "in", "--stream") == [[[11, 22], [14, 26]]]


def test_a_time_column_is_streamed_only_by_choice(cli, values):
    model, table = save_echo([1, 2]), save("x.csv", "timestamp,x,y\n0,1,2\n20,3,4\n")
    assert values(model, table, "--stream") == [[[[1, 2]], [[3, 4]]]]
    assert "'timestamp' left out" in cli("run", model, table, "--stream").stderr
    assert values(model, "x=x.csv:timestamp,y", "--stream") == [[[[0, 2]], [[20, 4]]]]


def test_hop_counts_rows(cli, values):
    rows = np.arange(12).reshape(6, 2)
    arguments = save_echo([1, 3, 2], "int8", scale=0.5), save_array([rows]), "--stream", "--hop", 2
    assert values(*arguments) == [[[rows[:3].tolist()], [rows[2:5].tolist()]]]
    assert "the last 1 rows fill no frame" in cli("run", *arguments).stderr


def test_scales_by_channel(values):
    model = save_echo([1, 2], "int8", scale=[0.5, 2], axis=1)
    assert values(model, "0.5,2.5,1,4", "--stream") == [[[[0.5, 2]], [[1, 4]]]]


def test_a_long_input_is_converted_in_blocks(cli):
    steps = np.arange(600_000) % 251 - 125
    steps[[5, -5]] = 500
    model = save_echo([1, 1000], "int8", scale=0.5)
    result = cli("run", model, save_array(steps / 2), "--stream", "-o", "out.npz")
    assert result.stderr.count("Warning") == 1 and "2 of 600000 values" in result.stderr
    np.testing.assert_array_equal(np.load("out.npz")["x"].ravel(), steps.clip(max=127) / 2)


def test_a_long_recording_is_decoded_in_blocks(cli, monkeypatch):
    monkeypatch.setattr("circlet.data.formats.sound._BLOCK_SAMPLES", 7)
    sound = np.arange(60).reshape(30, 2) / 64
    cli("run", save_echo([1, 3]), save_wav(sound, width=3), "--stream", "-o", "out.npz")
    np.testing.assert_array_equal(np.load("out.npz")["x"].ravel(), sound.mean(axis=1))


def test_several_inputs(values, error):
    model = save_echo([1], names=["a", "b"])
    assert values(model, "[1,2]", "7", "--stream") == [[[1], [2]], [[7], [7]]]
    assert "frames: {'a': 2, 'b': 3}" in error(model, "[1,2]", "1,2,3", "--stream")


def test_state_that_the_caller_holds(values, error):
    graph = ModelBuilder()
    state = graph.input([1], "int8", scale=1, zero_point=5, name="before")
    step = graph.input([1], "int8", scale=1, name="step")
    after = graph.tensor([1], "int8", scale=0.5, zero_point=-20, name="after")
    graph.operator("ADD", [state, step], [after], "AddOptions")
    graph.outputs(after)
    arguments = save("sum.tflite", graph.build()), "1,2,3", "--stream", "--carry"
    assert values(*arguments, "before=after") == [[[1], [3], [6]]]
    assert "one of ['after']" in error(*arguments, "after=before")


@pytest.mark.parametrize(
    ("shape", "array", "message"),
    [
        ([1, 4], np.ones(3), "do not make up frames"),
        ([1, 1], np.ones((4, 2)), "do not make up frames"),
        ([1, 2, 3], np.ones((9, 2)), "rows of [2] values"),
    ],
)
def test_frames_are_whole_rows(error, shape, array, message):
    assert message in error(save_echo(shape), save_array(array), "--stream")


def test_other_refusals(error):
    model = save("history.tflite", history_model(np.float32([0])))
    assert "shape [3] in frame 1, expected [2]" in error(model, "1,2,3", "--stream")
    assert "goes with --stream" in error(model, "1", "--hop", 1)
    assert "one run" in error(model, "1", "--stream", "--dump", "tensors")


def dumped(folder):
    paths = Path(folder).rglob("*.npy")
    return {path.relative_to(folder).as_posix(): np.load(path).tolist() for path in paths}


def test_dump(values, error):
    model = save("affine.tflite", affine_model(2))
    assert values(model, "1,2", "--dump", "new/tensors") == [[5, 8]]
    expected = {"0_x.npy": [1, 2], "2_shifted.npy": [2, 3], "4_doubled.npy": [4, 6]}
    assert dumped("new/tensors") == expected | {"5_y.npy": [5, 8]}
    assert "new or empty folder" in error(model, "3,4", "--dump", "new/tensors")
    assert dumped("new/tensors")["0_x.npy"] == [1, 2]


def test_dump_has_stored_values_under_harmless_names(cli):
    model = save_echo([1], "int8", ["../../a/b:0", "", "x" * 999], scale=0.5)
    Path("empty").mkdir()
    cli("run", model, 1, 2, 3, "--dump", "empty")
    assert dumped("empty") == {"0_a_b_0.npy": [2], "1_tensor.npy": [4], f"2_{'x' * 80}.npy": [6]}
    assert len(list(Path("empty").iterdir())) == 3


def test_dump_of_state_and_loops(cli, values):
    assert values(save("sum.tflite", accumulator_model()), "1,2", "--dump", "sum") == [[11, 22]]
    loop = counted_loop([[1]], lambda body, x: [add(body, x, x, [1], name="twice")])
    cli("run", save("loop.tflite", loop), 3, 1, "--dump", "loop")
    assert [np.load(path) for path in Path("loop").glob("subgraph_2/*_twice.npy")] == [8]


def test_a_failed_dump_leaves_nothing(error):
    model = save_echo([1], "string", ["a", "b"])
    assert "zero byte" in error(model, '"a"', '"b\\u0000"', "--dump", "tensors")
    assert [path.name for path in Path().iterdir()] == [model]


def test_signature(cli, values, error):
    graph = ModelBuilder()
    graph.outputs(graph.input([1]))
    other = graph.subgraph()
    x, y = other.input([1], name="x"), other.input([1], name="y")
    total = add(other, x, y, [1], name="total")
    other.outputs(total, y)
    other.signature("plus", {"right": y, "left": x}, {"same": y, "sum": total})
    arguments = save("two.tflite", graph.build()), "--signature", "plus"
    assert values(*arguments, "left=1", "right=2") == values(*arguments, 2, 1) == [[2], [3]]
    assert "sum: float32 [1]" in cli("run", *arguments, 2, 1, "--dump", "tensors").stdout
    assert dumped("tensors") == {"0_x.npy": [1], "1_y.npy": [2], "2_total.npy": [3]}
    assert "only ['plus']" in error("two.tflite", "1", "--signature", "minus")

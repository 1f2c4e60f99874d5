import json

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import LocalCluster

from circlet import InputError
from circlet.cli import main
from circlet.workbench import InputOptions, Normalization, calibrate
from circlet.workbench.calibration import MovingAverage, Percentiles
from circlet_schema import objects as schema
from graph_samples import accumulator_model, affine_model, apply, counted_loop, multiply
from model_builder import ModelBuilder
from peers import import_litert, run_litert
from quality_samples import FLOAT, HELD_OUT, INT8, ON_LOOPBACK, difference_model, held_out, save

UNIT = InputOptions(normalization=Normalization.from_range(0, 1))
WHOLE = Percentiles(0, 100)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(model, data, subgraph=0, **options):
    """The ranges in the file, by name."""
    calibrate(model, data, "out.tflite", **options)
    with open("out.tflite", "rb") as file:
        tensors = schema.ModelT.InitFromPackedBuf(file.read()).subgraphs[subgraph].tensors
    known = [each for each in tensors if each.quantization and each.quantization.min is not None]
    return {t.name.decode(): (*t.quantization.min, *t.quantization.max) for t in known}


def test_percentiles_of_litert_s_activations(tmp_path):
    litert = import_litert()
    peer = litert.Interpreter(
        str(FLOAT),
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    peer.allocate_tensors()
    indices = {each["name"]: each["index"] for each in peer.get_tensor_details()}
    ranges, samples = (
        written(FLOAT, HELD_OUT, options=UNIT, limit=70),
        held_out()[0][:70] / np.float32(255),
    )
    assert len(ranges) == 8
    for name, (low, high) in ranges.items():
        seen = []
        for sample in samples:
            peer.set_tensor(indices["image"], sample[None])
            peer.invoke()
            seen.append(peer.get_tensor(indices[name]).ravel())
        minima, maxima = np.sort([np.min(seen, 1), np.max(seen, 1)])
        assert low == pytest.approx(minima[0] + 0.69 * (minima[1] - minima[0]), abs=1e-4)
        assert high == pytest.approx(maxima[68] + 0.31 * (maxima[69] - maxima[68]), abs=1e-4)
    runs = [[samples[:1]]]
    copy = (tmp_path / "out.tflite").read_bytes()
    np.testing.assert_equal(run_litert(copy, runs), run_litert(FLOAT.read_bytes(), runs))


def test_moving_average(tmp_path):
    x = np.float32([[-1, 1], [-3, 2], [-5, 8], [-2, 4], [-9, 0]])
    ranges = written(affine_model(2), save(tmp_path, x=x), mode=MovingAverage(2, 0.25))
    assert ranges["x"] == ((-3 * 0.75 - 5 / 4) * 0.75 - 9 / 4, (2 * 0.75 + 8 / 4) * 0.75)
    assert ranges["doubled"] == tuple(2 * (end + 1) for end in ranges["x"])
    assert "one" not in ranges


@pytest.mark.parametrize("length", [5, 64, 203])
def test_masks_and_nan_do_not_count(tmp_path, length):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "ABS", [graph.input([length], name="x")], [length], name="size"))
    graph.outputs(apply(graph, "RESHAPE", [0, graph.constant([-1])], [length], name="y"))
    x = np.full((2, length), 3, "f4")
    x[0, :3], x[0, -1], x[1] = (np.nan, np.finfo("f4").min, -np.inf), 7, np.nan
    ranges = written(graph.build(), save(tmp_path, x=x), mode=WHOLE)
    assert ranges["x"] == ranges["y"] == (3, 7)


def test_loops_and_state(tmp_path):
    def double(body, x):
        return [multiply(body, x, body.constant(2.0), [2], name="twice")]

    assert written(counted_loop([[2]], double), ["3", "-1,5"], subgraph=2)["twice"] == (-8, 40)
    assert "twice" in calibrate(counted_loop([[2]], double), ["0", "1,5"], "out.tflite").unreached
    ranges = written(accumulator_model(), save(tmp_path, x=np.ones((3, 2), "f4")), mode=WHOLE)
    assert max(ranges.values()) == (11, 21)  # each sample starts from the first state


@pytest.mark.parametrize("source", ["raw", "raw.txt", "listing"])
def test_raw_samples_of_one(tmp_path, source):
    (tmp_path / "raw").mkdir()
    np.float32([1, 2, 10, 30]).tofile("raw/0")
    np.float32([-4, 0, 5, 6]).tofile("raw/a b.data")
    for name in ("raw.txt", "listing"):
        (tmp_path / name).write_bytes(f"\ufeff{tmp_path}/raw/0\r\n\r\nraw/a b.data\r\n".encode())
    expected = {"a": (-4, 2), "b": (5, 30), "gap": (-28, -6)}
    assert written(difference_model(), source, mode=WHOLE) == expected
    assert written(affine_model(4), source, mode=WHOLE)["x"] == (-4, 30)
    np.float32([1]).tofile("raw/a b.data")
    with pytest.raises(InputError, match=r"a b\.data: it has 4 bytes, expected the 16 of a raw"):
        calibrate(difference_model(), source, "out.tflite")


def test_workers_give_the_same_ranges():
    alone = written(FLOAT, HELD_OUT, options=UNIT, mode=MovingAverage())
    assert written(FLOAT, HELD_OUT, options=UNIT, mode=MovingAverage(), jobs=2) == alone
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", **ON_LOOPBACK) as cluster:
        assert (
            written(
                FLOAT, HELD_OUT, options=UNIT, mode=MovingAverage(), dask=cluster.scheduler_address
            )
            == alone
        )


def test_the_command(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["calibrate", *map(str, arguments)])

    (model := tmp_path / "m.tflite").write_bytes(affine_model(2))
    assert json.loads(run(model, "--random", "-o", "o.tflite", "--json").stdout)["samples"] == 3
    data = save(tmp_path, x=np.float32([[-1, 1], [-5, 9]]))
    mode = "--mode", "moving_average", "--moving-avg-batch", 1, "--moving-avg-const", 0.25
    first, *_ = json.loads(run(model, data, *mode, "-o", "o.tflite", "--json").stdout)["ranges"]
    assert (first["min"], first["max"]) == (-2, 3)
    for arguments, message in {
        (model, "--random", "-o", model): "would replace the input",
        (model, "--random", "-o", "o.circle"): "a name that ends in .tflite",
        (model, "-o", "o.tflite"): "give a data set",
        (model, "1,2", "-o", "o.tflite", "--moving-avg-batch", 2): "does not go with --mode",
        (model, "1,2", "-o", "o.tflite", "--min-percentile", 101): "the percentiles are 101",
        (INT8, HELD_OUT, "-o", "o.tflite"): "nothing to calibrate",
    }.items():
        assert message in run(*arguments).stderr
    assert model.read_bytes() == affine_model(2)

import math

import numpy as np
import pytest

from circlet import InputError, Interpreter
from circlet.data.options import InputOptions
from circlet.workbench import diff_models
from circlet_schema import objects as schema
from graph_samples import accumulator_model, apply
from model_builder import ModelBuilder, serialize
from quality_samples import FLOAT, HELD_OUT, INT8, difference_model, echo, held_out, save


def edited(path, name, change):
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    [tensor] = [each for each in model.subgraphs[0].tensors if each.name == name.encode()]
    change(tensor, model.buffers[tensor.buffer])
    return Interpreter(serialize(model))


def round_trip():
    graph = ModelBuilder()
    stored = graph.tensor([1, 4], "int8", scale=0.5, name="stored")
    graph.operator("QUANTIZE", [graph.input([1, 4])], [stored])
    graph.outputs(apply(graph, "DEQUANTIZE", [stored], [1, 4]))
    return Interpreter(graph.build())


def test_resnet(shared):
    folder = shared / "cases" / "mlperf-tiny"
    nets = [Interpreter(folder / name / "model.tflite") for name in ("resnet_fp32", "resnet_int8")]
    result = diff_models(*nets, [shared / "media" / "cat.png"])
    assert [(row.first_tensor, row.tensor) for row in result.layers] == [
        (k, k) for k in range(22, 38)
    ]
    assert min(row.errors.cosine for row in result.layers) > 0.99


def test_metrics_of_a_conversion_by_formula(tmp_path):
    x = np.random.default_rng(0).normal(0, 40, (100, 4)).astype("f4")
    stored = np.clip(np.rint(x * 2), -128, 127).astype(float)
    result = diff_models(echo([1, 4]), round_trip(), [save(tmp_path, x=x)])
    sqnr = 10 * math.log10(np.sum(x.astype(float) ** 2) / np.sum((x - stored / 2) ** 2))
    assert result.worst.name == "stored"
    assert result.worst.errors.sqnr_db == pytest.approx(sqnr)
    assert result.worst.saturated == np.isin(stored, (-128, 127)).mean() > 0
    assert result.outputs[0].errors.mae == pytest.approx(np.abs(x - stored / 2).mean())
    assert [row.loss_db for row in result.layers] == pytest.approx([6.02 * 8 - 7.27 - sqnr, 0])


@pytest.mark.parametrize("layer", ["conv0", "conv1", "dense"])
@pytest.mark.parametrize(("first", "second"), [(FLOAT, INT8), (INT8, INT8), (FLOAT, FLOAT)])
def test_the_damaged_layer_loses_most(first, second, layer):
    def damage(tensor, buffer):
        weights = buffer.data.view("i1" if second == INT8 else "f4").copy()
        weights[::13] //= 2
        buffer.data = weights.view("u1")

    nets = Interpreter(first), edited(second, f"{layer}/weights", damage)
    assert diff_models(*nets, seed=0).worst.name == layer.replace("dense", "logits")


def test_a_narrow_range_shows_as_saturation():
    def narrow(tensor, buffer):
        tensor.quantization.scale = tensor.quantization.scale / 4

    result = diff_models(Interpreter(FLOAT), edited(INT8, "logits", narrow), [HELD_OUT], limit=50)
    assert (result.worst.name, result.worst.saturated > 0.2) == ("logits", True)
    assert result.layers[0].saturated < 0.001  # though the ReLU leaves many values at the low end


def test_all_forms_of_an_input_give_both_models_the_same_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pixels = held_out()[0][:1]
    stored = (pixels.astype(int) - 128).astype("i1")
    real = (pixels * np.float32(1 / 255)).astype("f4")
    for name, array in {"stored": stored, "real": real}.items():
        np.save(name, array)
        np.save(f"bare_{name}", array[0, ..., 0])
        array.tofile(f"{name}.bin")
        np.savetxt(f"{name}.csv", array.reshape(8, 8), delimiter=",")
    files = [*sorted(tmp_path.iterdir()), INT8.with_name("sample.png")]
    for nets in [(FLOAT, INT8), (INT8, FLOAT)]:
        for file in files:
            options = InputOptions(raw=file.name == "stored.csv")
            result = diff_models(*map(Interpreter, nets), [file], options)
            assert result.inputs[0].errors.max_error == 0, file
            assert result.outputs[0].errors.max_error < 0.02, file


def test_stored_values_are_requantised_and_real_ones_clamped(tmp_path):
    nets = [echo([1, 2], "int8", scale=scale) for scale in (1, 0.5)]
    result = diff_models(*nets, [save(tmp_path, x=np.array([[3, -60]], "i1"))])
    assert result.worst is None
    result = diff_models(*nets, ["3,100"])
    assert (result.worst.operator, result.worst.errors.max_error) == ("input", 36.5)


def test_inputs_in_another_order():
    graph = ModelBuilder()
    b, a = graph.input([1, 2], name="b"), graph.input([1, 2], name="a")
    graph.outputs(apply(graph, "SUB", [a, b], [1, 2], "float32", "SubOptions"))
    nets = Interpreter(difference_model()), Interpreter(graph.build())
    result = diff_models(*nets, ["b=1,2"], seed=3)
    assert (result.samples, result.worst, result.outputs[0].errors.differing) == (10, None, 0)


def test_state_is_reset_and_seeds_repeat():
    used = Interpreter(accumulator_model())
    used.run([1, 1])
    assert diff_models(Interpreter(accumulator_model()), used, seed=0).worst is None
    results = [diff_models(Interpreter(FLOAT), Interpreter(INT8), seed=seed) for seed in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


def test_shapes_that_depend_on_data(tmp_path):
    def model(limit):
        graph = ModelBuilder()
        above = apply(graph, "GREATER", [graph.input([2]), graph.constant(limit)], [2], "bool")
        graph.outputs(apply(graph, "WHERE", [above], [1, 1], "int64"))
        return Interpreter(graph.build())

    result = diff_models(model(0.0), model(2.0), [save(tmp_path, x=[[3.0, 1.0], [3.0, 3.0]])])
    assert (result.outputs[0].other_shape, result.outputs[0].errors.values) == (1, 2)


def test_refusals():
    with pytest.raises(InputError, match="the first model has 1 inputs, but the second has 2"):
        diff_models(echo([1, 2]), Interpreter(difference_model()), seed=0)
    with pytest.raises(InputError, match=r"has shape \[1, 2\], but input 'x' takes \[1, 3\]"):
        diff_models(echo([1, 2]), echo([1, 3]), seed=0)
    with pytest.raises(InputError, match="give a data set, the inputs, or --random"):
        diff_models(echo([1, 2]), echo([1, 2]))

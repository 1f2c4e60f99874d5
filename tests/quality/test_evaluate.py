import numpy as np
import pytest

from circlet import ExecutionError, InputError, Interpreter
from circlet.data.options import InputOptions
from circlet.data.pixels import Normalization
from circlet.workbench import Keys, evaluate
from circlet.workbench.pages.evaluation import summary
from graph_samples import accumulator_model, apply
from model_builder import ModelBuilder
from quality_samples import (
    FLOAT,
    HELD_OUT,
    INT8,
    WORDS,
    difference_model,
    echo,
    held_out,
    micro_confusion,
    save,
)

UNIT_RANGE = InputOptions(normalization=Normalization.from_range(0, 1))


def test_digits_agree_with_tflite_micro():
    result = evaluate(Interpreter(INT8), HELD_OUT)
    assert result.used == {"inputs": ["pixels"], "classes": ["digits"], "expected": ["scores"]}
    assert result.accuracy.confusion.tolist() == micro_confusion()
    assert (result.outputs[0].errors.differing, result.outputs[0].errors.values) == (0, 4500)


def test_accuracy_by_formula_with_ties(tmp_path):
    rng = np.random.default_rng(0)
    scores, true = rng.integers(0, 6, (300, 12)).astype("f4"), rng.integers(0, 11, 300)
    orders = [sorted(range(12), key=lambda k: (-row[k], k)) for row in scores.tolist()]
    pairs = [(t, order[0]) for t, order in zip(true.tolist(), orders, strict=True)]
    found = evaluate(echo([1, 12]), save(tmp_path, x=scores, y=true)).accuracy
    assert found.top1 == sum(t == p for t, p in pairs) / 300
    assert found.top5 == sum(t in order[:5] for t, order in zip(true, orders, strict=True)) / 300
    assert found.ties == sum(row.count(max(row)) > 1 for row in scores.tolist())
    assert found.confusion.tolist() == [[pairs.count((t, p)) for p in range(12)] for t in range(12)]
    assert found.classes[2].recall == pairs.count((2, 2)) / sum(t == 2 for t, _ in pairs)
    assert found.classes[2].precision == pairs.count((2, 2)) / sum(p == 2 for _, p in pairs)
    assert found.classes[11].recall is None
    wrong = [(f"sample {k}", t, p) for k, (t, p) in enumerate(pairs) if t != p]
    assert [(m.sample, m.true, m.predicted) for m in found.mistakes] == wrong[:20]


@pytest.mark.parametrize(
    ("convert", "options"),
    [
        (lambda pixels: pixels[..., 0], None),
        (lambda pixels: pixels / 255, None),
        (lambda pixels: (pixels.astype(int) - 128).astype("i1"), None),
        (lambda pixels: pixels.astype(int) - 128, InputOptions(raw=True)),
        (lambda pixels: pixels.astype("f4")[:, np.newaxis], UNIT_RANGE),
    ],
)
def test_forms_of_the_same_inputs(tmp_path, convert, options):
    pixels, _, scores = held_out()
    data = save(tmp_path, a=convert(pixels), b=scores)
    assert evaluate(Interpreter(INT8), data, options).outputs[0].errors.max_error == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda digits: digits.astype("u1")[:, np.newaxis],
        lambda digits: digits.astype(float),
        lambda digits: digits.astype(bytes),
        lambda digits: np.eye(10, dtype="f4")[digits],
    ],
)
def test_forms_of_the_same_classes(tmp_path, convert):
    pixels, digits, _ = held_out()
    result = evaluate(Interpreter(INT8), save(tmp_path, a=pixels, b=convert(digits)))
    assert result.accuracy.confusion.tolist() == micro_confusion()


def test_pixels_for_a_float_model_are_not_guessed(tmp_path):
    keys = Keys(classes="digits")
    with pytest.raises(InputError, match="give --range"):
        evaluate(Interpreter(FLOAT), HELD_OUT, keys=keys)
    assert evaluate(Interpreter(FLOAT), HELD_OUT, UNIT_RANGE, keys=keys).accuracy.top1 > 0.98
    pixels, digits, _ = held_out()
    with pytest.raises(InputError, match="whole numbers from 0 to 255"):
        evaluate(Interpreter(FLOAT), save(tmp_path, x=pixels / 255, y=digits), UNIT_RANGE)


def test_stored_scores_are_no_expected_floats():
    with pytest.raises(InputError, match="is int8, but the output is float32"):
        evaluate(Interpreter(FLOAT), HELD_OUT, UNIT_RANGE, keys=Keys(expected=["scores"]))
    assert not evaluate(Interpreter(FLOAT), HELD_OUT, UNIT_RANGE).outputs


def test_pixels_for_a_planar_input(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 6, 7, 3), np.uint8)
    wanted = ((pixels - [1, 2, 3]) / [2, 4, 8]).transpose(0, 3, 1, 2)
    options = InputOptions(normalization=Normalization((1, 2, 3), (2, 4, 8)))
    result = evaluate(echo([1, 3, 6, 7]), save(tmp_path, x=pixels, y=wanted), options)
    assert result.outputs[0].errors.max_error == 0


def test_each_sample_starts_afresh_and_the_callers_state_stays(tmp_path):
    net = Interpreter(accumulator_model())
    net.run([5, 5])
    x = np.arange(200.0).reshape(100, 2)
    errors = evaluate(net, save(tmp_path, x=x, y=x + np.array([10, 23]))).outputs[0].errors
    assert (errors.mae, errors.mse) == (1.5, 4.5)
    assert net.run([0, 0])[0].tolist() == [15, 25]


def test_one_score_is_a_probability_and_one_integer_a_class(tmp_path):
    data = save(tmp_path, x=[0.1, 0.9, 0.6, 0.5], y=[0, 1, 0, 1])
    assert evaluate(echo([1, 1]), data).accuracy.confusion.tolist() == [[1, 1], [1, 1]]
    data = save(tmp_path, x=[7, 3, 3], y=[7, 7, 3])
    assert evaluate(echo([1], "int32"), data).accuracy.confusion.tolist() == [[1, 0], [1, 1]]
    with pytest.raises(InputError, match="sample 0: output 'echo' is 7, expected a probability"):
        evaluate(echo([1, 1]), save(tmp_path, x=[7, 0], y=[1, 0]))
    assert evaluate(echo([1, 1]), save(tmp_path, x=[7, 0], y=[1.5, 0.5])).outputs[0].errors.mae == 3


def test_the_first_samples_of_sorted_data_do_not_pass_for_all(tmp_path):
    data = save(tmp_path, x=np.eye(3)[[0, 0, 1, 1]], y=[0, 0, 1, 2])
    shown = [summary(evaluate(echo([1, 3]), data, limit=limit))["Top-1"] for limit in (2, None)]
    assert shown == ["100.00% (2 right) on only 1 of the 3 classes", "75.00% (3 right)"]


def test_choice_among_outputs(tmp_path):
    graph = ModelBuilder()
    x = graph.input([1, 2], name="x")
    graph.outputs(*(apply(graph, name, [x], [1, 2], name=name) for name in ("NEG", "ABS")))
    net, data = Interpreter(graph.build()), save(tmp_path, x=[[1.0, 2.0]], y=[1])
    with pytest.raises(InputError, match="choose with --output"):
        evaluate(net, data)
    assert [evaluate(net, data, output=key).accuracy.top1 for key in ("NEG", "1")] == [0, 1]
    data = save(tmp_path, x=[[1.0, 2.0]], ABS=[[1.0, 4.0]])
    assert [(out.name, out.errors.mae) for out in evaluate(net, data).outputs] == [("ABS", 1)]


def test_the_sample_at_fault_is_named(tmp_path):
    x, y = np.zeros((200, 3)), np.zeros(200, int)
    x[131, 1] = np.nan
    with pytest.raises(InputError, match=r"^sample 131: .*cannot hold NaN"):
        evaluate(echo([1, 3], "int8", scale=1), save(tmp_path, x=x, y=y))
    with pytest.raises(ExecutionError, match=r"^sample 131: .*NaN among its scores"):
        evaluate(echo([1, 3]), tmp_path / "data.npz")
    assert evaluate(echo([1, 3]), tmp_path / "data.npz", limit=131).accuracy.correct == 131
    y[77] = 3
    with pytest.raises(
        InputError, match=r"^sample 77: .* is 3, expected a whole number from 0 to 2"
    ):
        evaluate(echo([1, 3]), save(tmp_path, x=x, y=y))


def test_arrays_in_memory():
    net, (pixels, digits, scores) = Interpreter(INT8), held_out()
    assert evaluate(net, (pixels, digits)).accuracy.confusion.tolist() == micro_confusion()
    names = np.array(WORDS, object)[digits]
    result = evaluate(net, (list(pixels / 255), names), labels=WORDS)
    assert result.accuracy.confusion.tolist() == micro_confusion()
    assert evaluate(net, (pixels, scores)).outputs[0].errors.differing == 0
    with pytest.raises(InputError, match="'y' has 449 samples, expected 450"):
        evaluate(net, (pixels, digits[1:]))
    a, b, net = np.full((3, 2), 5.0), np.ones((3, 2)), Interpreter(difference_model())
    for given in ([a, b], {"b": b, "a": a}):
        assert evaluate(net, (given, a)).outputs[0].errors.mae == 1

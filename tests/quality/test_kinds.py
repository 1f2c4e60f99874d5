"""Not every model is a classifier: no figure is given that has no meaning for the output."""

import numpy as np
import pytest

from circlet import InputError, Interpreter
from circlet.workbench import Keys, diff_models, evaluate, run_files
from circlet.workbench.pages import diff as diff_page
from circlet.workbench.pages.evaluation import tables, write_evaluation_page
from circlet.workbench.run import top_classes
from circlet.workbench.stream import Stream
from graph_samples import apply
from job_samples import arg_max, detector, model, softmax
from quality_samples import INT8, WORDS, echo, held_out, micro_confusion, save

NAMES = list("abcdefghij")


def best_ten(graph, x):
    values, indices = graph.tensor([1, 10]), graph.tensor([1, 10], "int32")
    flat = apply(graph, "RESHAPE", [x, graph.constant([1, 24])], [1, 24])
    graph.operator("TOPK_V2", [flat, graph.constant(10)], [values, indices])
    return [apply(graph, "LOGISTIC", [values], [1, 10]), apply(graph, "CAST", [indices], [1, 10])]


def metrics(sections):
    return {metric: value for _, metric, value in list(sections)[-1].rows}


@pytest.mark.parametrize("make", [detector, best_ten])
def test_slots_are_no_classes(tmp_path, make):
    net = model([1, 12, 2], make)
    with pytest.raises(InputError, match="labels need an output with a score for each class"):
        top_classes(run_files(net, [], seed=0), NAMES)
    data = save(tmp_path, x=np.ones((10, 12, 2)), y=np.arange(10))
    for output in (None, *map(str, range(len(net.outputs)))):
        with pytest.raises(InputError, match="classes need one output with a row of scores"):
            evaluate(net, data, keys=Keys(classes="y"), labels=NAMES, output=output)
    assert {row.errors.top1_match for row in diff_models(net, net, seed=0).outputs} == {None}


def test_samples_and_frames_are_no_classes(tmp_path):
    np.save(tmp_path / "x.npy", np.linspace(0, 1, 10)[:, np.newaxis])
    for stream in (None, Stream()):
        with pytest.raises(InputError, match="no output has that many scores"):
            top_classes(run_files(echo([1, 1]), [tmp_path / "x.npy"], stream=stream), NAMES)
    [[ranking]] = top_classes(run_files(echo([10, 1]), [tmp_path / "x.npy"]), NAMES, 2)
    assert [each.label for each in ranking] == ["j", "i"]


def test_a_reconstruction_is_not_scored_as_classes(tmp_path):
    x = np.eye(10)[[0, 1, 1, 5]]
    data = save(tmp_path, x=x, label=[0, 1, 0, 1])
    assert evaluate(echo([1, 10]), data).figures == {"auc": 0.5}
    halves = model(
        [1, 10],
        lambda graph, x: [
            apply(
                graph, "CONCATENATION", [x, x], [1, 20], "float32", "ConcatenationOptions", axis=1
            )
        ],
    )
    with pytest.raises(InputError, match="only go up to 1, and nothing shows that the 20 values"):
        evaluate(halves, data)
    assert evaluate(echo([1, 10]), data, labels=NAMES).accuracy.top1 == 0.5
    classifier = model([1, 10], lambda graph, x: [softmax(graph, x, [1, 10])])
    assert evaluate(classifier, data).accuracy.top1 == 0.5
    [output] = evaluate(echo([1, 10]), data, keys=Keys(["x"], expected=["x"])).outputs
    assert (output.errors.mae, output.errors.top1_match) == (0, None)


@pytest.fixture
def masks():
    """One-hot pixels, and a truth that differs in 13 of 200."""
    found = np.random.default_rng(0).integers(0, 3, (2, 10, 10))
    true = found.copy()
    true.flat[:13] = (true.flat[:13] + 1) % 3
    return np.eye(3)[found], true


def test_a_mask_of_classes_has_only_its_share_of_matches(tmp_path, masks):
    net = model([1, 10, 10, 3], lambda graph, x: [arg_max(graph, x, [1, 10, 10])])
    result = evaluate(net, save(tmp_path, x=masks[0], mask=masks[1]))
    expected = {"Values that match": "93.50%", "Values that differ": "13 of 200"}
    assert metrics(tables(result)) == expected
    write_evaluation_page(tmp_path / "page.html", "masks", result)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "93.50%" in page and "Top-1" not in page and "MAE" not in page


def test_a_mask_of_scores_is_ranked_pixel_by_pixel(tmp_path, masks):
    net = model([1, 10, 10, 3], lambda graph, x: [softmax(graph, x, [1, 10, 10, 3])])
    shown = metrics(tables(evaluate(net, save(tmp_path, x=masks[0], p=np.eye(3)[masks[1]]))))
    assert shown["Top-1 match"] == "93.50%" and "Top-5 match" not in shown


def test_indices_have_no_signal_to_lose():
    first, second = (
        model([1, 4, 3], lambda graph, x, name=name: [arg_max(graph, x, [1, 4], name)])
        for name in ("ARG_MAX", "ARG_MIN")
    )
    result = diff_models(first, second, seed=0)
    assert result.worst is None and "Difference" not in diff_page.summary(result)
    expected = {"Values that match": "0.00%", "Values that differ": "40 of 40"}
    assert metrics(diff_page.tables(result)) == expected


def test_coordinates_that_are_made_from_indices_have_an_error(tmp_path):
    def keypoints(graph, x):
        places = apply(graph, "CAST", [arg_max(graph, x, [1, 2])], [1, 2])
        return [apply(graph, "MUL", [places, graph.constant(0.5)], [1, 2], name="y")]

    data = save(tmp_path, x=[np.eye(3)[1:]], y=[[0.5, 2]])
    assert evaluate(model([1, 2, 3], keypoints), data).outputs[0].errors.mae == 0.5


def test_logits_are_ranked_once_they_have_labels():
    nets = echo([1, 10]), model([1, 10], lambda graph, x: [apply(graph, "NEG", [x], [1, 10])])
    assert diff_models(*nets, seed=0).outputs[0].errors.top1_match is None
    assert diff_models(*nets, seed=0, labels=NAMES).outputs[0].errors.top5_match == 0
    with pytest.raises(InputError, match="9 labels, but no output has that many scores"):
        diff_models(*nets, seed=0, labels=NAMES[1:])


def test_figures_that_could_not_be_otherwise_are_left_out(tmp_path):
    result = evaluate(echo([1, 5]), save(tmp_path, x=np.eye(5), label=np.arange(5), echo=np.eye(5)))
    errors = result.outputs[0].errors
    assert (errors.top1_match, errors.top5_match, result.accuracy.top5) == (1, None, None)
    errors = evaluate(echo([1, 1]), save(tmp_path, x=[1.0], y=[3.0])).outputs[0].errors
    assert (errors.mae, errors.mpeir, errors.top1_match) == (2, None, None)


def test_a_sorted_order_that_the_results_contradict(tmp_path):
    pixels, digits, _ = held_out()
    data = save(tmp_path, x=pixels, y=np.array(WORDS)[digits])
    with pytest.raises(InputError, match=r"would mostly be taken for .*give their order"):
        evaluate(Interpreter(INT8), data)
    assert (
        evaluate(Interpreter(INT8), data, labels=WORDS).accuracy.confusion.tolist()
        == micro_confusion()
    )
    data = save(tmp_path, x=pixels, y=np.array(NAMES)[digits])
    assert evaluate(Interpreter(INT8), data).accuracy.confusion.tolist() == micro_confusion()

import numpy as np
import pytest

from circlet import InputError
from circlet.workbench import InputOptions, evaluate
from graph_samples import apply
from job_samples import model
from quality_samples import echo


def clipper(width=4):
    return model([1, width], lambda graph, x: [apply(graph, "RELU6", [x], [1, width])])


def pair_share(errors, is_anomaly):
    wins = [(a > b) + (a == b) / 2 for a in errors[is_anomaly] for b in errors[~is_anomaly]]
    return np.mean(wins)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ([0, 1], ()),
        (["Normal", "anomaly"], ()),
        (["idle", "broken"], ["idle", "broken"]),
        (["normal", "anomaly"], ["anomaly", "Normal"]),
        ([1, 0], ["defect", "good"]),
    ],
)
def test_auc_by_formula_with_ties(names, labels):
    generator = np.random.default_rng(0)
    is_anomaly = generator.random(150) < 0.3
    x = generator.integers(-1, 8, (150, 4)) + 1.0 * is_anomaly[:, np.newaxis]
    errors = np.square(x - x.clip(0, 6)).mean(1)
    result = evaluate(clipper(), (x, np.array(names)[1 * is_anomaly]), labels=labels)
    assert result.anomalies.auc == pytest.approx(pair_share(errors, is_anomaly))
    assert result.anomalies.normal_error == pytest.approx(errors[~is_anomaly].mean())
    assert result.accuracy is None


def test_what_a_quantised_input_clamps_counts_as_error():
    x = [[1.0, 1, 1, 1], [1, 1, 1, 137]]
    assert evaluate(echo([1, 4], "int8", scale=1), (x, [0, 1])).anomalies.anomalous_error == 25


def test_a_recording_counts_once(tmp_path):
    for name, levels in {"normal.1": [0, 8], "normal.2": [0], "anomaly.1": [7, 7, 7]}.items():
        np.float32(levels).repeat(4).tofile(tmp_path / f"{name}.bin")
    found = evaluate(clipper(), tmp_path, InputOptions(hop=4)).anomalies
    assert (found.auc, found.normal, found.normal_error, found.anomalous) == (0.5, 2, 1, 1)


def test_a_short_row_may_be_logits_unless_told():
    data = [[9.0, 0], [0, 1]], [0, 1]
    assert evaluate(clipper(2), data).figures == {"accuracy": 1}
    assert evaluate(clipper(2), data, anomalies=True).figures == {"auc": 0}


def test_refusals():
    x = np.ones((2, 4))
    with pytest.raises(InputError, match="needs both kinds"):
        evaluate(clipper(), (x, [0, 0]))
    with pytest.raises(InputError, match="names of which one is 'normal'"):
        evaluate(clipper(), (x, ["a", "b"]), anomalies=True)

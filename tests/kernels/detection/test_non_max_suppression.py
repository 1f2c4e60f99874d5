import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_gives, assert_like_litert, feed, single_operator


def suppression(boxes, scores, most, *thresholds):
    """V5 if a sigma follows the two thresholds. Gives the model and its inputs."""
    values = [np.float32(boxes), np.float32(scores), np.int32(most), *np.float32(thresholds)]
    inputs = [Input(value) for value in values]
    outputs = [Output([], "int32"), *[Output() for _ in thresholds[2:]], Output([], "int32")]
    name = f"NON_MAX_SUPPRESSION_V{len(thresholds) + 2}"
    return single_operator(name, inputs, outputs), feed(inputs)


@pytest.mark.parametrize("sigma", [[], [0], [0.3]])
@pytest.mark.parametrize("seed", range(16))
def test_like_litert_with_ties_and_flipped_corners(seed, sigma):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 80)
    scores = rng.uniform(-0.3, 1, count).round(1 if seed % 2 else 6)
    thresholds = rng.choice([0, 0.2, 0.5, 1]), rng.choice([-np.inf, 0, 0.4])
    most = rng.integers(1, 50)
    assert_like_litert(*suppression(rng.random((count, 4)), scores, most, *thresholds, *sigma))


def test_a_box_without_area_is_selected_once():
    """LiteRT selects it again and again."""
    model, inputs = suppression([[0, 0, 0, 1], [0, 0, 1, 1]], [0.9, 0.5], 3, 0.5, 0)
    assert_gives(model, inputs, [np.int32([0, 1, 0]), np.int32(2)])


@pytest.mark.parametrize(("count", "most"), [(0, 2), (2, 0)])
def test_nothing_to_select(count, most):
    model, inputs = suppression(np.ones((count, 4)), np.ones(count), most, 0.5, 0)
    assert_gives(model, inputs, [np.zeros(most, np.int32), np.int32(0)])


@pytest.mark.parametrize(
    ("most", "sigma", "message"),
    [(-1, 0, "max_output_size is -1, expected"), (1, -2, "soft_nms_sigma is -2.0, expected")],
)
def test_refuses_negative_values(most, sigma, message):
    model, inputs = suppression([[0, 0, 1, 1]], [1], most, 0.5, 0, sigma)
    with pytest.raises(circlet.CircletError, match=message):
        circlet.Interpreter(model).run(*inputs)

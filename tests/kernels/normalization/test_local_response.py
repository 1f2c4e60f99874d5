import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_gives, random_values, single_operator
from peer_checks import assert_like_optimized_litert


def normalization(values, radius, bias=1.0, alpha=1.0, beta=1.0):
    table = "LocalResponseNormalizationOptions"
    options = {"radius": radius, "bias": bias, "alpha": alpha, "beta": beta}
    return single_operator(
        "LOCAL_RESPONSE_NORMALIZATION", [Input(values)], [Output()], table, **options
    )


def test_equals_the_optimized_litert():
    rng = np.random.default_rng(0)
    for beta in [0.5, 1.0, 0.75] * 5:
        values = random_values(rng, rng.integers(1, [3, 4, 4, 20]), "float32")
        model = normalization(values, int(rng.integers(8)), *rng.uniform(0.5, 2, 2), beta)
        assert_like_optimized_litert(model, [values])


def test_the_window_includes_its_last_channel():
    """LiteRT's reference kernel leaves it out."""
    values = np.float32([[[[1, 2, 3]]]])
    assert_gives(normalization(values, 1), [values], [values / np.float32([6, 15, 14])])
    assert_gives(normalization(values, 2**31 - 1), [values], [values / 15])


def test_refuses_a_negative_radius():
    with pytest.raises(circlet.ModelError, match="radius is -1, expected at least 0"):
        circlet.Interpreter(normalization(np.float32([[[[1]]]]), -1))

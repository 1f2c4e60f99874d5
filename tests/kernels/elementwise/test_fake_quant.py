import numpy as np
import pytest

from comparison import assert_like_litert, random_values
from elementwise_cases import SPECIAL, assert_is, assert_refused, elementwise


def fake_quant(x, **fields):
    return elementwise("FAKE_QUANT", [x], None, "FakeQuantOptions", **fields)


@pytest.mark.parametrize("bits", [2, 8, 16])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-0.9, 2.3), (-3, 0)])
def test_like_litert(bits, low, high):
    x = random_values(np.random.default_rng(1), [999], "float32")
    assert_like_litert(*fake_quant(x, min=low, max=high, num_bits=bits), tolerance=1e-6)


def test_a_narrow_range_has_one_level_fewer():
    case = fake_quant(
        np.float32([-9, -0.6, 0.4, 2.2, 9]), min=-3, max=3, num_bits=3, narrow_range=True
    )
    assert_is(case, np.float32([-3, -1, 0, 2, 3]))


def test_refusals():
    assert_refused(
        fake_quant(SPECIAL, min=0, max=1, num_bits=17), "num_bits is 17, expected 1 to 16"
    )
    assert_refused(
        fake_quant(SPECIAL, min=1, max=1, num_bits=8), "the range is 1.0 to 1.0, expected"
    )

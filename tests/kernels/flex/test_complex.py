import numpy as np
import pytest

from flex_models import assert_flex_gives


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shapes", [((2, 3), (2, 3)), ((4, 1), (3,)), ((), ())])
def test_parts_broadcast(dtype, shapes):
    rng = np.random.default_rng(0)
    real, imaginary = (np.asarray(rng.normal(size=shape), dtype) for shape in shapes)
    assert_flex_gives("Complex", [real, imaginary], [real + imaginary * np.complex64(1j)], 0)

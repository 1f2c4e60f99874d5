import numpy as np
import pytest

from comparison import (
    assert_like_litert,
    random_values,
)
from elementwise_cases import (
    assert_refused,
    elementwise,
)


@pytest.mark.parametrize("name", ["REAL", "IMAG", "COMPLEX_ABS"])
@pytest.mark.parametrize(("dtype", "part"), [("complex64", "float32"), ("complex128", "float64")])
@pytest.mark.parametrize("shape", [[], [3, 19]])
def test_like_litert(name, dtype, part, shape):
    x = random_values(np.random.default_rng(1), shape, dtype)
    assert_like_litert(*elementwise(name, [x], {"type": part}))


def test_the_output_has_the_precision_of_the_input():
    case = elementwise("REAL", [np.complex128([1j])], {"type": "float32"})
    assert_refused(case, "is float32, expected float64")

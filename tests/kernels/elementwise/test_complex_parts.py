import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, random_values
from elementwise_cases import assert_refused, elementwise


@pytest.mark.parametrize("name", ["REAL", "IMAG", "COMPLEX_ABS"])
@pytest.mark.parametrize(("dtype", "part"), [("complex64", "float32"), ("complex128", "float64")])
@pytest.mark.parametrize("shape", [[], [3, 19]])
def test_like_litert(name, dtype, part, shape):
    x = random_values(np.random.default_rng(1), shape, dtype)
    assert_like_litert(*elementwise(name, [x], {"type": part}))


def test_the_output_has_the_precision_of_the_input():
    case = elementwise("REAL", [np.complex128([1j])], {"type": "float32"})
    assert_refused(case, "is float32, expected float64")


def test_magnitudes_at_the_ends_of_float32():
    sides = np.float32([0, 1e-45, 1e-30, 3, 2e38, 3e38, -np.inf, np.nan])
    x = np.stack(np.meshgrid(sides, sides), -1).view(np.complex64)[..., 0]
    model, inputs = elementwise("COMPLEX_ABS", [x], {"type": "float32"})
    with np.errstate(over="ignore"):
        expected = np.hypot(x.real, x.imag, dtype=np.float64).astype(np.float32)
    np.testing.assert_array_equal(circlet.Interpreter(model).run(*inputs)[0], expected)

import numpy as np
import pytest

import circlet
from comparison import Input, assert_like_litert, random_quantization, random_values
from signal_models import custom


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float16"])
def test_gives_the_errors_like_litert(dtype):
    rng = np.random.default_rng(0)
    stored, exact = (random_values(rng, (3, 7), kind) for kind in (dtype, "float32"))
    inputs = [Input(stored, **random_quantization(rng, dtype)), exact]
    model = custom("NumericVerify", inputs, [()], tolerance=5.0, log_if_failed=False)
    assert_like_litert(model, [stored, exact])


def test_fails_beyond_the_tolerance():
    inputs = [Input(np.int8([0, 0]), scale=0.5), np.float32([0, 0])]
    net = circlet.Interpreter(
        custom("NumericVerify", inputs, [()], tolerance=2.0, log_if_failed=True)
    )
    assert net.run([2, 4], [1.0, 3.0])[0].tolist() == [0, -1]
    with pytest.raises(circlet.ExecutionError, match=r"element 1 .* is 2, expected 3.5 within 2 s"):
        net.run([2, 4], [1.0, 3.5])

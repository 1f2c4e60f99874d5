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


def test_each_channel_has_its_own_tolerance():
    stored = np.int8([[2, 2], [2, 2]])
    inputs = [Input(stored, scale=[0.5, 2], zero_point=[0, 1], axis=1), np.zeros(4, np.float32)]
    model = custom("NumericVerify", inputs, [()], tolerance=1.0, log_if_failed=True)
    net = circlet.Interpreter(model)
    assert net.run(stored, np.float32([1, 0, 1.5, 4]))[0].tolist() == [[0, 2], [-0.5, -2]]
    with pytest.raises(circlet.ExecutionError, match=r"element 2 .* is 1, expected 2 within"):
        net.run(stored, np.float32([1, 2, 2, 2]))


def test_fails_beyond_the_tolerance():
    inputs = [Input(np.int8([0, 0]), scale=0.5), np.float32([0, 0])]
    net = circlet.Interpreter(
        custom("NumericVerify", inputs, [()], tolerance=2.0, log_if_failed=True)
    )
    assert net.run([2, 4], [1.0, 3.0])[0].tolist() == [0, -1]
    with pytest.raises(circlet.ExecutionError, match=r"element 1 .* is 2, expected 3.5 within 2 s"):
        net.run(np.int8([2, 4]), np.float32([1.0, 3.5]))

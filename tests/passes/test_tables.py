import numpy as np
import pytest

from sketches import Sketch, operators_in


def every_byte(do):
    x = do.input(2, 256)
    do.feed[-1] = np.arange(512).astype(do.dtype).reshape(2, 256)
    return x


def test_swish_is_one_table():
    do = Sketch("int8")
    x = every_byte(do)
    assert do.check(do("MUL", x, do("LOGISTIC", x))) == (
        "subgraph 0 (%0: int8[2,256])\n"
        "  %2: int8[2,256] = TABLE(%0, steps=LOGISTIC MUL)\n"
        "  return %2"
    )


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("seed", range(3))
def test_each_rounding_is_kept(dtype, seed):
    do = Sketch(dtype, seed)
    x = every_byte(do)
    real = do("SQUARE", do("DEQUANTIZE", do("ADD", x, 3), type="float32"), type="float32")
    result = do("SUB", do("MUL", do("QUANTIZE", real), 100), do("RELU6", x))
    assert operators_in(do.check(result)) == ["TABLE"]


def test_a_step_that_is_read_elsewhere_is_still_computed():
    do = Sketch("int8")
    gate = do("TANH", x := every_byte(do))
    assert operators_in(do.check(do("MUL", x, gate), gate)) == ["TANH", "TABLE"]


def test_a_function_of_two_tensors_is_no_table():
    do = Sketch("int8")
    result = do("MUL", do("TANH", every_byte(do)), every_byte(do))
    assert operators_in(do.check(result)) == ["TANH", "MUL"]

import pytest

from sketches import Sketch, operators_in


def test_a_layer_takes_a_bias_across_a_reshape_and_a_swish():
    do = Sketch()
    heads = do.reshape(do.dense(do.input(5, 8), 24), 5, 4, 6)
    x = do("ADD", heads, do.constant((4, 6)))
    assert do.check(do("MUL", x, do("LOGISTIC", x))) == (
        "subgraph 0 (%0: float32[5,8])\n"
        "  %8: float32[5,4,6] = FULLY_CONNECTED(%0, #1, -, #5, epilogue=RESHAPE ADD LOGISTIC MUL)\n"
        "  return %8"
    )


@pytest.mark.parametrize("rows", [1, 13])
@pytest.mark.parametrize("channels", [3, 40])
@pytest.mark.parametrize("weight_type", ["float32", "int8"])
def test_every_kind_of_operand(rows, channels, weight_type):
    do = Sketch()
    x = do.dense(do.input(rows, 9), channels, "RELU6", weight_type)
    x = do("GELU", do("SUB", do.constant((channels,)), do("MUL", x, 0.5)))
    x = do("MUL", do("MUL", do.input(rows, channels), x), do.constant((1, channels)))
    assert operators_in(do.check(x)) == ["FULLY_CONNECTED"]


def test_it_stops_before_a_second_residual():
    do = Sketch()
    x = do.input(4, 8)
    result = do("ADD", do("ADD", do.dense(x, 8), x), do.input(4, 8))
    assert operators_in(do.check(result)) == ["FULLY_CONNECTED", "ADD"]


def test_a_constant_for_each_row_is_not_one_for_each_channel():
    do = Sketch()
    result = do("ADD", do.dense(do.input(8, 8), 8), do.constant((8, 1)))
    assert operators_in(do.check(result)) == ["FULLY_CONNECTED", "ADD"]


def test_a_result_that_is_read_elsewhere_is_stored():
    do = Sketch()
    x = do.dense(do.input(4, 8), 8)
    assert "epilogue" not in do.check(do("TANH", x), do.mean(x, 0))

import numpy as np
import pytest

from circlet.kernels.elementwise.broadcasting import join_short_rows
from circlet.native.routines.elementwise import Function
from comparison import Constant, Input, assert_like_micro, random_values
from elementwise_cases import any_quantization, assert_is, elementwise, quantized_input


@pytest.mark.parametrize(
    "shapes",
    [
        ([40, 48, 3], [3]),
        ([1031, 3], [3]),
        ([2, 700, 5], [2, 1, 5]),
        ([48, 48, 1], [1, 17]),
        ([900, 2], [900, 1]),
        ([3, 1, 600, 2], [1, 4, 1, 2]),
        ([2, 3, 1, 2, 1, 3, 2], [3, 4, 1, 5, 1, 2]),
        ([5, 7], []),
    ],
)
@pytest.mark.parametrize("kinds", [(Input, Input), (Input, Constant), (Constant, Input)])
def test_short_rows(shapes, kinds):
    rng = np.random.default_rng(1)
    x, y = (random_values(rng, shape, "float32") for shape in shapes)
    assert_is(elementwise("SUB", [kinds[0](x), kinds[1](y)]), x - y, 0)


def test_tiles_follow_each_run():
    rng = np.random.default_rng(2)
    inputs = [quantized_input(rng, shape, "int8") for shape in ([48, 48, 1], [1, 1, 17])]
    model, first = elementwise("ADD", inputs, any_quantization(rng, "int8"), "AddOptions")
    assert_like_micro(model, first, [~values for values in first], first)


def test_a_constant_is_tiled_only_as_far_as_a_long_row():
    image = np.zeros((192, 192, 3), np.int8)
    arrays = join_short_rows(None, image, [image, np.int8([1, 2, 3])], [False, True], Function())
    assert [array.shape for array in arrays] == [(96, 1152), (96, 1152), (1, 1152)]
    assert arrays[2].tolist() == [[1, 2, 3] * 384]

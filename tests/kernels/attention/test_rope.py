import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_gives, feed, random_values, single_operator


def rope(shape, table_shape, mode="GPT_NEOX"):
    rng = np.random.default_rng(0)
    inputs = [Input(random_values(rng, s, "float32")) for s in (shape, table_shape, table_shape)]
    model = single_operator("ROPE", inputs, [Output()], "RoPEOptions", format="circle", mode=mode)
    return model, feed(inputs)


@pytest.mark.parametrize(
    ("shape", "table_shape"),
    [([2, 3, 4, 6], [1, 1, 1, 6]), ([1, 2, 3, 8], [1, 1, 3, 8]), ([5, 2], [2]), ([1, 0, 4], [4])],
)
def test_each_position_turns_by_its_own_row(shape, table_shape):
    model, (x, sin, cos) = rope(shape, table_shape)
    low, high = np.s_[..., : shape[-1] // 2], np.s_[..., shape[-1] // 2 :]
    halves = x[low] * cos[low] - x[high] * sin[low], x[low] * sin[high] + x[high] * cos[high]
    assert_gives(model, [x, sin, cos], [np.concatenate(halves, axis=-1)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 3], [3]), r"has shape \[1, 3\], expected an even last axis"),
        (([1, 4], [2]), r"has shape \[2\], expected rows that broadcast to \[1, 4\]"),
        (([1, 4], [2, 4]), r"has shape \[2, 4\], expected rows that broadcast to \[1, 4\]"),
        (([1, 4], [4], "GPT_J"), "the mode is GPT_J"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(circlet.CircletError, match=message):
        circlet.Interpreter(rope(*arguments)[0])

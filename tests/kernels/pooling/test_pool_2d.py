import numpy as np
import pytest

import circlet
from circlet.native.routines import turns
from comparison import (
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)
from tapes import only_plan

ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]


def pool(name, x, taps, strides=(1, 1), padding="VALID", activation="NONE"):
    sizes = np.array(x.values.shape[1:3]) - (np.array(taps) - 1) * (padding == "VALID")
    shape = len(x.values), *np.maximum(-(-sizes // np.maximum(strides, 1)), 0), x.values.shape[-1]
    return single_operator(
        name,
        [x],
        [Output(shape, x.type, **x.details)],
        "Pool2DOptions",
        filter_height=taps[0],
        filter_width=taps[1],
        stride_h=strides[0],
        stride_w=strides[1],
        padding=padding,
        fused_activation_function=activation,
    )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[
            (name, dtype)
            for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
            for dtype in ("float32", "int8", "uint8", "int16")
        ],
        ("L2_POOL_2D", "float32"),
    ],
)
def test_equals_the_peers(name, dtype):
    rng = np.random.default_rng(0)
    for padding in ["SAME", "VALID"] * 20:
        size, channels = rng.integers(1, 12, 2), rng.choice([1, 3, 8, 16, 24, 33, 64, 130])
        taps = rng.integers(1, size + (4 if padding == "SAME" else 1))
        values = random_values(rng, (rng.integers(1, 3), *size, channels), dtype)
        x = Input(values, **random_quantization(rng, dtype))
        model = pool(name, x, taps, rng.integers(1, 5, 2), padding, rng.choice(ACTIVATIONS))
        (assert_like_litert if dtype == "uint8" else assert_like_micro)(model, [values])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("AVERAGE_POOL_2D", "int8"), ("MAX_POOL_2D", "int16"), ("L2_POOL_2D", "float32")],
)
def test_windows_that_take_several_calls(name, dtype, monkeypatch):
    monkeypatch.setattr(turns, "_ITEM_COST", 100)
    rng = np.random.default_rng(0)
    x = Input(random_values(rng, (2, 9, 7, 3), dtype), **random_quantization(rng, dtype))
    model = pool(name, x, (8, 5), (3, 2), "SAME")
    assert_like_micro(model, [x.values])
    assert len(only_plan(circlet.Interpreter(model)).tape.steps) > 3


def test_halves_round_away_from_zero():
    x = Input(np.int8([[1, -1, 127, -128], [2, -2, 126, -127]]).reshape(1, 1, 2, 4), scale=1.0)
    assert_gives(
        pool("AVERAGE_POOL_2D", x, (1, 2)), [x.values], [np.int8([[[[2, -2, 127, -128]]]])]
    )


def test_a_sum_past_32_bits_does_not_wrap():
    x = Input(np.tile(np.int16([32767, -32768]), (1, 300, 300, 1)), scale=1.0)
    assert_gives(pool("AVERAGE_POOL_2D", x, (300, 300)), [x.values], [x.values[:, :1, :1]])


@pytest.mark.parametrize("name", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_nan_and_infinity_propagate(name):
    values = np.float32([[np.nan, 1, -np.inf, 1], [1, np.nan, -np.inf, np.inf]]).reshape(1, 2, 1, 4)
    expected = np.float32([[[[np.nan, np.nan, -np.inf, np.inf]]]])
    assert_gives(pool(name, Input(values), (2, 1)), [values], [expected])


def test_fused_tanh():
    values = np.float32([-1, 0.5]).reshape(1, 1, 2, 1)
    model = pool("MAX_POOL_2D", Input(values), (1, 2), activation="TANH")
    assert_gives(model, [values], [np.tanh(values[:, :, 1:])])


def test_a_huge_window_costs_no_more_than_the_image():
    values = np.float32([1, 2, 6]).reshape(1, 1, 3, 1)
    model = pool("AVERAGE_POOL_2D", Input(values), (2**31 - 1, 2**31 - 1), padding="SAME")
    assert_gives(model, [values], [np.full_like(values, 3)])


@pytest.mark.parametrize("shape", [(0, 2, 2, 1), (1, 0, 2, 1), (1, 2, 2, 0)])
def test_empty_images(shape):
    values = np.zeros(shape, np.float32)
    assert_gives(pool("MAX_POOL_2D", Input(values), (2, 2), padding="SAME"), [values], [values])


@pytest.mark.parametrize(
    ("shape", "taps", "strides", "message"),
    [
        ((1, 4, 4), (1, 1), (1, 1), "expected rank 4"),
        ((1, 4, 4, 1), (0, 1), (1, 1), "filter_size is 0, expected at least 1"),
        ((1, 4, 4, 1), (1, 1), (1, 0), "stride is 0, expected at least 1"),
        ((1, 4, 4, 1), (9, 1), (1, 1), "a window of 9 does not fit an axis of 4"),
    ],
)
def test_refusals(shape, taps, strides, message):
    x = Input(np.zeros(shape, np.float32))
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(pool("MAX_POOL_2D", x, taps, strides)).run(x.values)


def test_the_maxima_of_large_windows_share_their_columns():
    values = np.random.default_rng(0).normal(size=(1, 300, 300, 1)).astype(np.float32)
    model = pool("MAX_POOL_2D", Input(values), (290, 280))
    windows = np.lib.stride_tricks.sliding_window_view(values, (290, 280), (1, 2))
    assert_gives(model, [values], [windows.max((4, 5))])

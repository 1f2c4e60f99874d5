import numpy as np
import pytest

from comparison import Input, Output, assert_gives, random_values, single_operator
from flex_models import assert_flex_gives, flex_options
from movement_checks import refuses


def windows_of(source, taps, strides, padding):
    """As float64, with the taps in a last axis and NaN in the padding."""
    margins = [
        max((-(-size // stride) - 1) * stride + width - size, 0) * (padding == "SAME")
        for size, width, stride in zip(source.shape, taps, strides, strict=True)
    ]
    sides = [(margin // 2, margin - margin // 2) for margin in margins]
    padded = np.pad(source.astype(float), sides, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, taps)
    windows = windows[tuple(slice(None, None, stride) for stride in strides)]
    return windows.reshape(*windows.shape[: source.ndim], -1)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(
    ("taps", "strides"), [((2, 2, 2), (2, 2, 2)), ((3, 4, 3), (2, 1, 1)), ((1, 2, 5), (3, 1, 2))]
)
@pytest.mark.parametrize(("name", "formula"), [("MaxPool3D", np.nanmax), ("AvgPool3D", np.nanmean)])
def test_volumes(name, formula, taps, strides, padding):
    source = random_values(np.random.default_rng(0), (2, 5, 6, 7, 3), "float32")
    window = {"ksize": [1, *taps, 1], "strides": [1, *strides, 1], "padding": padding}
    expected = np.float32(formula(windows_of(source, *window.values()), -1))
    assert_flex_gives(name, [source], [expected], **window)


@pytest.mark.parametrize(
    ("dtype", "index_dtype", "channels", "padding", "counts_batch"),
    [
        ("float32", "int64", 3, "SAME", False),
        ("float32", "int32", 35, "VALID", True),
        ("float64", "int64", 16, "SAME", True),
        ("uint8", "int32", 17, "SAME", False),
        ("int8", "int64", 2, "VALID", False),
        ("int16", "int32", 5, "SAME", False),
        ("int32", "int32", 5, "SAME", False),
        ("int64", "int64", 5, "SAME", False),
    ],
)
def test_argmax_in_both_forms(dtype, index_dtype, channels, padding, counts_batch):
    source = random_values(np.random.default_rng(0), (2, 5, 6, channels), dtype)
    window = {"ksize": [1, 3, 2, 1], "strides": [1, 2, 1, 1], "padding": padding}
    numbers = np.arange(source.size).reshape(source.shape)
    numbers = numbers if counts_batch else numbers % source[0].size
    values, places = (windows_of(array, *window.values()) for array in (source, numbers))
    winners = np.nanargmax(values, -1, keepdims=True)
    expected = [
        np.take_along_axis(array, winners, -1)[..., 0].astype(kind)
        for array, kind in ((values, dtype), (places, index_dtype))
    ]
    options = window | {"include_batch_in_index": counts_batch}
    assert_flex_gives("MaxPoolWithArgmax", [source], expected, 0, **options)
    outputs = [Output(type=dtype), Output(type=index_dtype)]
    model = single_operator(
        "MaxPoolWithArgmax", [Input(source)], outputs, format="circle", custom_options=options
    )
    assert_gives(model, [source], expected, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_format": "NCDHW"}, "data_format is 'NCDHW', expected NDHWC"),
        ({"ksize": [1, 1, 1, 1, 2]}, "expected 1 for the batch and the channels"),
        ({"ksize": [1, 9, 1, 1, 1]}, "a window of 9 does not fit an axis of 2"),
    ],
)
def test_refusals(change, message):
    window = {"ksize": [1] * 5, "strides": [1] * 5, "padding": "VALID"}
    options = flex_options("MaxPool3D", window | change)
    refuses(message, "FlexMaxPool3D", [np.zeros([2] * 5, np.float32)], custom_options=options)

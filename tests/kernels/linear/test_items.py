"""A run can stop only between items, so none of them may be long."""

import numpy as np
import pytest

import circlet
from circlet.native.routine import LARGEST_ITEM
from comparison import Constant, Input, Output, assert_results, single_operator

WIDTH, TAPS = 6000, 4000


def long_windows(name, source):
    channels, details = source.values.shape[3], {"stride_h": 1, "stride_w": 1, "padding": "SAME"}
    if name == "AVERAGE_POOL_2D":
        details |= {"filter_height": 1, "filter_width": TAPS}
        return single_operator(name, [source], [Output()], "Pool2DOptions", **details)
    table = "Conv2DOptions" if name == "CONV_2D" else "DepthwiseConv2DOptions"
    weights = Constant(np.ones((16 // channels, 1, TAPS, channels), np.float32))
    return single_operator(name, [source, weights], [Output()], table, **details)


@pytest.mark.parametrize(
    ("name", "channels"), [("AVERAGE_POOL_2D", 1), ("CONV_2D", 1), ("DEPTHWISE_CONV_2D", 16)]
)
def test_a_long_row_is_cut_into_short_items(name, channels, calls):
    values = np.random.default_rng(0).integers(0, 9, (1, 2, WIDTH, channels)).astype(np.float32)
    results = circlet.Interpreter(long_windows(name, Input(values))).run(values)
    starts = np.arange(WIDTH) - (TAPS - 1) // 2
    starts, stops = np.clip([starts, starts + TAPS], 0, WIDTH)
    totals = np.pad(values.cumsum(2), [(0, 0), (0, 0), (1, 0), (0, 0)])
    sums = totals[:, :, stops] - totals[:, :, starts]
    divisors = np.float32(stops - starts)[:, None] if name == "AVERAGE_POOL_2D" else 1
    assert_results(results, [np.repeat(sums / divisors, 16 if name == "CONV_2D" else 1, 3)])
    longest = max(calls, key=lambda call: call.cost)
    assert longest.cost > 4 * LARGEST_ITEM
    assert longest.cost / longest.items < 1.1 * LARGEST_ITEM

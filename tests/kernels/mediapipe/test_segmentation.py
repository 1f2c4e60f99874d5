"""Convolution2DTransposeBias, MaxPoolingWithArgmax2D and MaxUnpooling2D."""

import struct

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_like_litert, single_operator
from model_builder import ModelBuilder
from movement_checks import refuses

SAME, VALID = 1, 2


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def pool_options(padding, strides, taps, activation=0):
    return struct.pack("<10i", padding, *strides[::-1], *taps[::-1], activation, 0, 0, 0, 0)


def transposed_model(source, weights, bias, shape, padding, strides):
    inputs = [Input(source), Constant(weights), Constant(bias)]
    options = struct.pack("<3i", padding, *strides[::-1])
    name = "Convolution2DTransposeBias"
    return single_operator(name, inputs, [Output(shape)], custom_options=options)


@pytest.mark.parametrize(
    ("padding", "taps", "strides", "size"),
    [
        (SAME, (2, 2), (2, 2), (10, 12)),
        (SAME, (4, 3), (2, 3), (10, 18)),
        (SAME, (3, 3), (2, 1), (9, 6)),
        (VALID, (3, 2), (2, 1), (11, 7)),
        (VALID, (3, 4), (2, 3), (12, 21)),
    ],
)
def test_transposed_convolution_like_litert(padding, taps, strides, size):
    source = normal(2, 5, 6, 3)
    model = transposed_model(
        source, normal(4, *taps, 3), normal(4), (2, *size, 4), padding, strides
    )
    assert_like_litert(model, [source], kernels="AUTO")


@pytest.mark.parametrize(
    ("padding", "taps", "size"),
    [(SAME, 2, 4), (SAME, 2, 5), (SAME, 4, 4), (SAME, 5, 3), (SAME, 1, 4), (VALID, 3, 4)],
)
def test_without_a_fitting_declared_shape_mediapipe_decides(padding, taps, size):
    source, weights, bias = normal(1, size, size, 3), normal(2, taps, taps, 3), normal(2)
    full = np.zeros((1, 2 * size - 2 + taps, 2 * size - 2 + taps, 2), np.float32) + bias
    for y, x in np.ndindex(taps, taps):
        full[:, y::2, x::2][:, :size, :size] += source @ weights[:, y, x].T
    cut = max(0, taps - (size - 1) % 2 - 1) if padding == SAME else 0
    kept = slice(cut // 2, full.shape[1] - cut + cut // 2)
    model = transposed_model(source, weights, bias, (), padding, (2, 2))
    assert_gives(model, [source], [full[:, kept, kept]])


@pytest.mark.parametrize("channels", [1, 16, 21])
@pytest.mark.parametrize("taps", [(2, 2), (3, 2)])
def test_pooling_and_back_like_litert(taps, channels):
    source, graph = normal(2, 6, 8, channels), ModelBuilder()
    x, y = graph.input(source.shape), graph.tensor(source.shape)
    pooled = [graph.tensor([2, 6 // taps[0], 8 // taps[1], channels]) for _ in range(2)]
    options = pool_options(VALID, taps, taps)
    graph.operator("MaxPoolingWithArgmax2D", [x], pooled, custom_options=options)
    graph.operator("MaxUnpooling2D", pooled, [y], custom_options=options)
    graph.outputs(pooled[0], y)
    assert_like_litert(graph.build(), [source], kernels="AUTO", tolerance=0)


def test_places_number_the_taps_of_the_padded_window():
    source = np.random.default_rng(0).integers(-9, 9, (2, 5, 6, 3)).astype(np.float32)  # with ties
    padded = np.pad(source, [(0, 0), (1, 1), (0, 1), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 2), (1, 2))[:, ::2]
    taps = windows.reshape(*windows.shape[:4], 6)
    model = single_operator(
        "MaxPoolingWithArgmax2D",
        [Input(source)],
        [Output(), Output()],
        custom_options=pool_options(SAME, (2, 1), (3, 2), activation=3),
    )
    expected = [taps.max(4).clip(0, 6), taps.argmax(4).astype(np.float32) + 0.1]
    assert_gives(model, [source], expected, tolerance=0)


def unpooling(source, places, *options):
    inputs = [Input(source), Input(places)]
    return single_operator(
        "MaxUnpooling2D", inputs, [Output()], custom_options=pool_options(*options)
    )


def test_of_overlapping_windows_the_last_stays():
    source, places = (
        normal(2, 3, 4, 2),
        np.random.default_rng(0).integers(0, 6, (2, 3, 4, 2)).astype(np.float32),
    )
    expected = np.zeros((2, 6, 12, 2), np.float32)
    for (image, y, x, channel), place in np.ndenumerate(places.astype(int)):
        expected[image, y + place // 3, 2 * x + place % 3, channel] = source[image, y, x, channel]
    model = unpooling(source, places, VALID, (1, 2), (2, 3))
    assert_gives(model, [source, places + 0.1], [expected], tolerance=0)


@pytest.mark.parametrize(("padding", "size"), [(SAME, (6, 4)), (VALID, (7, 5))])
def test_integer_places_number_the_image(padding, size):
    source, expected = normal(2, 3, 4, 2), np.zeros((2, *size, 2), np.float32)
    rng = np.random.default_rng(0)
    places = np.stack([rng.permutation(expected[0].size)[:24] for _ in range(2)]).astype(np.int32)
    np.put_along_axis(expected.reshape(2, -1), places, source.reshape(2, -1), 1)
    places = places.reshape(source.shape)
    assert_gives(unpooling(source, places, padding, (2, 1), (3, 2)), [source, places], [expected])


@pytest.mark.parametrize("place", [np.float32(x) for x in (4, -1, np.nan)] + [np.int32(4)])
def test_a_place_out_of_range(place):
    source, places = normal(1, 1, 1, 1), np.full((1, 1, 1, 1), place)
    net = circlet.Interpreter(unpooling(source, places, SAME, (2, 2), (2, 2)))
    with pytest.raises(circlet.ExecutionError, match=f"index {place} is out of range for 4 places"):
        net.run(source, places)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (b"\1\0\0\0", "its options are 4 bytes, expected 24 or more"),
        (pool_options(0, (2, 2), (2, 2)), "the padding is 0, expected one of 1 (SAME), 2 (VALID)"),
        (pool_options(SAME, (0, 2), (2, 2)), "the strides are [0, 2], expected at least 1"),
        (pool_options(SAME, (2, 2), (2, -1)), "the filter is [2, -1], expected at least 1"),
        (pool_options(SAME, (2, 2), (2, 2), 4), "the activation is 4"),
        (pool_options(SAME, (3, 2), (2, 2)), "expected at most the filter's size"),
    ],
)
def test_refusals(options, message):
    refuses(message, "MaxUnpooling2D", [normal(1, 2, 2, 1)] * 2, custom_options=options)

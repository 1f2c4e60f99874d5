import numpy as np
import pytest

from comparison import random_values
from flex_models import assert_flex_gives, flex_options
from movement_checks import refuses

# The whole image, a part, a flipped one, one that reaches outside, and a point.
BOXES = np.float32(
    [[0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9], [0.9, 1, 0.2, 0], [-0.3, 0.4, 0.6, 1.4], [0.25] * 4]
)
IMAGES = np.int32([0, 1, 1, 0, 1])


def shares(low, high, samples, size, method):
    """What each pixel gives to each sample along one axis. A sample outside gets nothing."""
    places = np.linspace(low, high, samples) if samples > 1 else np.array([(low + high) / 2])
    places = places[:, None] * (size - 1)
    nearest = np.floor(places + 0.5) if method == "nearest" else places
    return (1 - abs(np.arange(size) - nearest)).clip(0) * ((places >= 0) & (places <= size - 1))


@pytest.mark.parametrize(
    ("dtype", "channels", "size", "method"),
    [
        ("float32", 3, (5, 3), "bilinear"),
        ("float32", 35, (1, 9), "bilinear"),
        ("float32", 16, (3, 1), "nearest"),
        ("uint8", 3, (5, 5), "nearest"),
        *((dtype, 18, (2, 3), "bilinear") for dtype in ("uint8", "int16", "int64", "float64")),
    ],
)
def test_formula(dtype, channels, size, method):
    source = (random_values(np.random.default_rng(0), (2, 7, 9, channels), dtype) % 9).astype(dtype)
    expected = []
    for (top, left, bottom, right), image in zip(BOXES, source[IMAGES], strict=True):
        down, across = (
            shares(top, bottom, size[0], 7, method),
            shares(left, right, size[1], 9, method),
        )
        is_inside = np.outer(down.any(1), across.any(1))[..., None]
        expected.append(np.where(is_inside, np.einsum("ay,bx,yxc->abc", down, across, image), -2.5))
    inputs = [source, BOXES, IMAGES, list(size)]
    options = {"method": method, "extrapolation_value": -2.5}
    assert_flex_gives("CropAndResize", inputs, [np.float32(expected)], **options)


def test_no_boxes():
    inputs = [np.ones((1, 2, 2, 3), np.float32), BOXES[:0], IMAGES[:0], [4, 4]]
    assert_flex_gives("CropAndResize", inputs, [np.zeros((0, 4, 4, 3), np.float32)])


@pytest.mark.parametrize(
    ("box", "image", "size", "message"),
    [
        ([0, 0, 1, 1], 2, [2, 2], "the box index 2 is out of range for a batch of 2"),
        ([0, 0, 1, 1], -1, [2, 2], "the box index -1 is out of range"),
        ([0, 0, np.inf, 1], 0, [2, 2], "the box [0.0, 0.0, inf, 1.0] is not finite"),
        ([0, 0, 1, 1], 0, [2, 0], "the crop size is [2, 0], expected at least 1"),
        ([0, 0, 1], 0, [2, 2], "has shape [1, 3], expected [1, 4]"),
    ],
)
def test_refusals(box, image, size, message):
    inputs = [np.ones((2, 3, 3, 1), "f4"), np.float32([box]), np.int32([image]), np.int32(size)]
    refuses(message, "FlexCropAndResize", inputs, custom_options=flex_options("CropAndResize", {}))

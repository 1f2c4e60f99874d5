"""Against the products of matrices by which MediaPipe defines them."""

import numpy as np
import pytest

from comparison import Input, Output, assert_gives, single_operator
from movement_checks import refuses

ENDS = {"left_rotation_idx": 1, "right_rotation_idx": 4}
SUBSET = [0, 2, 3, 5, 6]
VERSION_2 = ENDS | {"subset_idxs": SUBSET, "output_height": 6, "output_width": 9}
VERSION_2 |= {"scale_x": 1.5, "scale_y": 2.0}
VERSION_1 = ENDS | {"subset": SUBSET, "input_hw": [24, 30], "output_hw": [6, 9], "dimensions": 3}
VERSION_1 |= {"landmarks_range": 48, "bbox_size_multiplier": 1.25}


def uniform(*shape):
    return np.random.default_rng(shape).uniform(0, 40, shape).astype(np.float32)


def shift(x, y):
    return np.array([[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]], float)


def scale(x, y):
    return np.diag([x, y, 1.0, 1.0])


def turn(angle):
    matrix = np.eye(4)
    matrix[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    return matrix


def box_around(points, angle):
    """The centre and the size of the box whose x axis has that angle."""
    turned = points[SUBSET, :2] @ turn(-angle)[:2, :2].T
    return turn(angle)[:2, :2] @ (turned.max(0) + turned.min(0)) / 2, np.ptp(turned, axis=0)


def assert_operator_gives(name, inputs, options, expected):
    model = single_operator(name, list(map(Input, inputs)), [Output()], custom_options=options)
    assert_gives(model, inputs, [np.asarray(expected, np.float32)], 1e-4)


@pytest.mark.parametrize("target", [None, 0.7, -2.5])
def test_matrix_of_version_2(target):
    landmarks, expected = uniform(8, 7, 3), []
    landmarks[0, 4] = landmarks[0, 1]  # no direction
    for points in landmarks:
        x, y, _ = points[4] - points[1]
        angle = np.arctan2(y, x) - (target or 0)
        centre, (width, height) = box_around(points, angle)
        steps = scale(1.5 * width / 9, 2 * height / 6)
        expected.append(shift(*centre) @ turn(angle) @ steps @ shift(-4.5, -3))
    options = VERSION_2 | {"target_rotation_radians": target}
    assert_operator_gives("Landmarks2TransformMatrix", [landmarks], options, expected)


def test_matrix_of_version_1():
    landmarks, expected = uniform(8, 7, 3), []
    for points in landmarks:
        x, y, _ = points[4] - points[1]
        centre, size = box_around(points, np.arctan(y / x))
        to_relative = shift(-1, -1) @ scale(2 / 8, 2 / 5)
        placed = shift(*centre / 24 - 1) @ turn(np.arctan(y / x)) @ scale(*size * 1.25 / 48)
        expected.append(scale(29 / 2, 23 / 2) @ shift(1, 1) @ placed @ to_relative)
    flat = landmarks.reshape(8, 1, 1, 21)
    assert_operator_gives("Landmarks2TransformMatrix", [flat], VERSION_1, expected)


@pytest.mark.parametrize(
    ("shape", "dimensions", "options"),
    [
        ((2, 5, 2), 2, None),
        ((1, 5, 3), 3, None),
        ((1, 2, 1, 6), 3, None),
        ((2, 1, 1, 6), 2, {"dimensions": 2, "scale": 4.0}),
    ],
)
def test_landmarks(shape, dimensions, options):
    source, matrices = uniform(*shape), uniform(shape[0], 4, 4)
    points = source.reshape(shape[0], -1, dimensions).copy()
    moved = points[..., :2] @ matrices[:, :2, :2].mT
    points[..., :2] = moved + matrices[:, None, :2, 3] * (options or {"scale": 1})["scale"]
    assert_operator_gives("TransformLandmarks", [source, matrices], options, points.reshape(shape))


@pytest.mark.parametrize("channels", [1, 32, 37])
@pytest.mark.parametrize(
    ("name", "options", "centre"),
    [
        ("TransformTensor", {"mode": "bilinear", "output_size": [5, 8]}, 0),
        ("TransformTensorBilinear", {"output_height": 5, "output_width": 8}, 0.5),
    ],
)
def test_tensor(name, options, centre, channels):
    source = uniform(3, 7, 9, channels) / 40
    matrices = np.float32(
        [shift(3, -1) @ turn(0.5) @ scale(1.1, 0.9), scale(1, 2), np.eye(4) * np.nan]
    )
    expected = np.zeros((3, 5, 8, channels))
    for image, row, column in np.ndindex(3, 5, 8):
        x, y = matrices[image, :2] @ [column + centre, row + centre, 0, 1] - centre
        if 0 <= x <= 8 and 0 <= y <= 6:
            down, across = ((1 - abs(np.arange(n) - at)).clip(0) for n, at in ((7, y), (9, x)))
            expected[image, row, column] = np.einsum("y,x,yxc", down, across, source[image])
    assert 0 < np.count_nonzero(expected[0]) < expected[0].size
    assert_operator_gives(name, [source, matrices], options, expected)


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("Landmarks2TransformMatrix", [(1, 6, 3)], VERSION_2, "it needs landmark 6, but"),
        ("Landmarks2TransformMatrix", [(1, 9, 2)], VERSION_2, "expected points of 3"),
        ("Landmarks2TransformMatrix", [(1, 7, 3)], VERSION_2 | {"subset_idxs": []}, "is empty"),
        ("Landmarks2TransformMatrix", [(1, 7, 3)], VERSION_2 | {"subset_idxs": [-1]}, "is -1"),
        ("Landmarks2TransformMatrix", [(1, 7, 3)], VERSION_2 | {"scale_x": 0}, "expected above 0"),
        ("TransformLandmarks", [(1, 7, 4), (1, 4, 4)], None, "expected points of 3"),
        ("TransformLandmarks", [(2, 7, 3), (1, 4, 4)], None, "expected [2, 4, 4]"),
        ("TransformTensor", [(1, 2, 2, 1), (1, 4, 4)], {"mode": "cubic"}, "expected bilinear"),
    ],
)
def test_refusals(name, shapes, options, message):
    refuses(message, name, [uniform(*shape) for shape in shapes], custom_options=options)

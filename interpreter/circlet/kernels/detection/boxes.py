"""Boxes are the columns of a float32 array, whose rows are top, left, bottom and right."""

import numpy as np


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, with a row for each of `first`. It is 0 for a box without area."""
    first, second = first[:, :, None], second[:, None, :]
    sides = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
    np.maximum(sides, 0, out=sides)
    shared = sides[0] * sides[1]
    return np.fmax(shared / (_area(first) + _area(second) - shared), 0)


def _area(boxes: np.ndarray) -> np.ndarray:
    sides = boxes[2:] - boxes[:2]
    return sides[0] * sides[1]

import numpy as np
import pytest

from flex_models import assert_flex_gives, flex_options
from movement_checks import refuses

NAME = "CombinedNonMaxSuppression"


def overlap(first, second):
    (low, high), (other_low, other_high) = (
        np.sort(box.reshape(2, 2), 0) for box in (first, second)
    )
    shared = (np.minimum(high, other_high) - np.maximum(low, other_low)).clip(0).prod()
    return shared / ((high - low).prod() + (other_high - other_low).prod() - shared)


def detections(boxes, scores, per_class):
    """Of one image, best first: rows of the corners, the score and the class."""
    rows = []
    for label, own in enumerate(scores.T):
        kept = []
        for place in np.argsort(-own):
            box = boxes[place, label % boxes.shape[1]]
            if own[place] > 0.3 and all(overlap(box, np.array(row[:4])) <= 0.2 for row in kept):
                kept.append([*box, own[place], label])
        rows += kept[:per_class]
    return np.reshape(sorted(rows, key=lambda row: -row[4]), (-1, 6))


@pytest.mark.parametrize(
    ("count", "own_boxes", "per_class", "total", "attributes", "rows"),
    [
        (40, 1, 4, 9, {}, 9),
        (40, 3, 50, 70, {"clip_boxes": False}, 70),
        (40, 3, 2, 9, {"pad_per_class": True}, 6),
        (3, 1, 5, 9, {"pad_per_class": True, "clip_boxes": True}, 9),
        (0, 1, 2, 4, {}, 4),
    ],
)
def test_formula(count, own_boxes, per_class, total, attributes, rows):
    rng = np.random.default_rng(0)
    boxes = rng.uniform(-0.2, 1.2, (2, count, own_boxes, 4)).astype(np.float32)
    scores = rng.random((2, count, 3), np.float32)
    table, totals = np.zeros((2, rows, 6), np.float32), np.zeros(2, np.int32)
    for image in range(2):
        found = detections(boxes[image], scores[image], per_class)[:rows]
        table[image, : len(found)], totals[image] = found, len(found)
    corners = table[..., :4].clip(0, 1) if attributes.get("clip_boxes", True) else table[..., :4]
    inputs = [boxes, scores, per_class, total, np.array(0.2, np.float32), 0.3]
    assert_flex_gives(
        NAME, inputs, [corners, table[..., 4], table[..., 5], totals], 0, **attributes
    )


@pytest.mark.parametrize(
    ("shape", "total", "limit", "message"),
    [
        ((1, 5, 2, 4), 4, 0.5, "expected [1, 5, 1 or 3, 4]"),
        ((1, 5, 1, 4), 0, 0.5, "the sizes are 2 and 0, expected at least 1"),
        ((1, 5, 1, 4), 4, 1.5, "iou_threshold is 1.5, expected 0 to 1"),
    ],
)
def test_refusals(shape, total, limit, message):
    inputs = [np.ones(shape, "f4"), np.ones((1, 5, 3), "f4"), np.int32([2]), np.int32([total])]
    inputs += [np.float32([limit]), np.float32([0])]
    outputs = (*["float32"] * 3, "int32")
    refuses(message, f"Flex{NAME}", inputs, outputs=outputs, custom_options=flex_options(NAME, {}))

"""A segmenter's masks against the true ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from circlet.errors import InputError
from circlet.workbench.kinds import label_of

_UNLABELLED = 255  # as in PASCAL VOC and Cityscapes

Pairs = Counter[tuple[int, int]]  # pixels by their true and predicted class


@dataclass(frozen=True)
class ClassOverlap:
    index: int
    label: str
    pixels: int  # that truly belong to it
    iou: float


@dataclass(frozen=True)
class Segmentation:
    output: str
    pixels: int
    pixel_accuracy: float
    mean_iou: float
    classes: list[ClassOverlap] = field(repr=False)  # those that are true or predicted somewhere


def count_pairs(predicted: np.ndarray, path: Path, classes: int) -> Pairs:
    """At the true mask's size. `classes` is 0 if their number is unknown."""
    from circlet.data.formats.images import read_mask

    true, has_palette = read_mask(path)
    if classes == 2 and not has_palette and np.isin(true, (0, 255)).all():
        true = true // 255  # white on black
    # The pixel under each centre, as in resizing to the nearest.
    rows, columns = (
        (2 * np.arange(wanted) + 1) * own // (2 * wanted)
        for own, wanted in zip(predicted.shape, true.shape, strict=True)
    )
    is_known = (true != _UNLABELLED) | (classes > _UNLABELLED)
    true, predicted = true[is_known].astype(np.int64), predicted[np.ix_(rows, columns)][is_known]
    if classes and true.max(initial=0) >= classes:
        raise InputError(
            f"its mask {path.name} has the value {true.max()}, expected classes from 0 to "
            f"{classes - 1}, or {_UNLABELLED} for pixels that do not count"
        )
    codes, counts = np.unique(predicted << 16 | true, return_counts=True)
    pairs = zip((codes & 0xFFFF).tolist(), (codes >> 16).tolist(), strict=True)
    return Counter(dict(zip(pairs, counts.tolist(), strict=True)))


def summarize_masks(pairs: Pairs, output: str, labels: Sequence[str]) -> Segmentation:
    if not pairs:
        raise InputError(f"all pixels of the masks are {_UNLABELLED}, and so do not count")
    true: Counter[int] = Counter()
    either: Counter[int] = Counter()
    for pair, count in pairs.items():
        true[pair[0]] += count
        either.update(dict.fromkeys(pair, count))
    classes = [
        ClassOverlap(k, label_of(k, labels), true[k], pairs[k, k] / either[k])
        for k in sorted(either)
    ]
    accuracy = sum(pairs[k, k] for k in true) / true.total()
    mean = sum(each.iou for each in classes) / len(classes)
    return Segmentation(output, true.total(), accuracy, mean, classes)

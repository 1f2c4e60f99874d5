"""The margins around a padded tensor."""

import numpy as np

from circlet.kernels.checks import require, require_shape, require_type
from circlet.kernels.element_types import INTEGERS
from circlet.kernels.movement.views import fill, part_of
from circlet.model import Shape
from circlet.runtime import Context, Recorder, Tensor

Margins = list[list[int]]  # before and after, for each axis


def margins_of(context: Context, tensor: Tensor, rank: int) -> Margins:
    require_type(tensor, (*INTEGERS, "bool"))
    require_shape(tensor, (rank, 2))
    margins = [[int(before), int(after)] for before, after in context.value_of(tensor)]
    require(min(map(min, margins), default=0) >= 0, f"the margins {margins} have a negative one")
    return margins


def padded_shape(shape: Shape, margins: Margins) -> Shape:
    return tuple(length + sum(margin) for length, margin in zip(shape, margins, strict=True))


def fill_border(
    recorder: Recorder, padded: np.ndarray, margins: Margins, value: Tensor | np.ndarray
) -> np.ndarray:
    """Returns the view of what is left inside."""
    box = inside(padded.shape, margins)
    for axis, kept in enumerate(box):
        for border in slice(kept.start), slice(kept.stop, None):
            fill(recorder, padded[(*box[:axis], border)], value)
    return part_of(padded, box)


def inside(shape: Shape, margins: Margins) -> tuple[slice, ...]:
    return tuple(slice(low, n - high) for n, (low, high) in zip(shape, margins, strict=True))

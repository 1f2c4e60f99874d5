"""Keeps vectors full where operands broadcast along a short last axis."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.memory import aligned, merge_axes
from circlet.native.routines.elementwise import Function, Grid, grid_of
from circlet.runtime import Recorder

_LEAST_JOINED = 512  # elements; fewer do not win back the planning
_JOINED_ROW = 1024  # elements, at least


def join_short_rows(
    recorder: Recorder,
    target: np.ndarray,
    operands: Sequence[np.ndarray],
    are_constant: Sequence[bool],
    function: Function,
) -> list[np.ndarray]:
    """The target and the operands, reshaped so that several rows make one.

    An operand that varies along only one of the last two axes is tiled: now if it is constant,
    and otherwise in each run, unless that takes longer than the function gains.
    """
    arrays = [target, *operands]
    if target.size < _LEAST_JOINED or not _wastes_lanes(grid_of(arrays), function):
        return arrays
    if not all(array.flags.c_contiguous for array in arrays):
        return arrays
    strides = [np.broadcast_to(array, target.shape).strides for array in arrays]
    counts, steps = merge_axes(target.shape, *strides)
    group = _rows_to_join(*counts[-2:])
    views = [_grouped(a, counts, step, group) for a, step in zip(arrays, steps, strict=True)]
    pairs = list(zip(views, (False, *are_constant), strict=True))
    copied = sum(view.size for view, known in pairs if not (known or view.flags.c_contiguous))
    if 8 * copied > function.cost * target.size:
        return arrays
    return [_contiguous(recorder, *pair).reshape(*pair[0].shape[:-2], -1) for pair in pairs]


def _wastes_lanes(grid: Grid, function: Function) -> bool:
    lanes = function.lanes(cast(Code, instruction_set().code))
    return grid.rows > 1 and grid.length < 4 * lanes and grid.length % lanes > 0


def _rows_to_join(rows: int, length: int) -> int:
    """The smallest divisor of `rows` that makes a long row, or else all of them."""
    small = [count for count in range(1, math.isqrt(rows) + 1) if rows % count == 0]
    divisors = (*small, *(rows // count for count in small))
    return min((count for count in divisors if count * length >= _JOINED_ROW), default=rows)


def _grouped(array: np.ndarray, counts: list[int], steps: list[int], group: int) -> np.ndarray:
    """A view shaped [..., groups, group, row], which repeats values in the last two axes only."""
    view = array.reshape([count if step else 1 for count, step in zip(counts, steps, strict=True)])
    *outer, rows, length = view.shape
    view = view.reshape(*outer, -1, min(rows, group), length)
    if (rows > 1) == (length > 1):
        return view
    return np.broadcast_to(view, (*view.shape[:-2], group, counts[-1]))


def _contiguous(recorder: Recorder, view: np.ndarray, is_constant: bool) -> np.ndarray:
    if view.flags.c_contiguous:
        return view
    if is_constant:
        return aligned(view)
    tiled = recorder.scratch(view.shape, view.dtype)
    recorder.copy(tiled, view)
    return tiled

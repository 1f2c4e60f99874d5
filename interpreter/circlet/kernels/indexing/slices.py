"""Records gathers and scatters. Strings and arithmetic on shapes go through numpy."""

import math
from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import require
from circlet.kernels.movement.views import part_of
from circlet.kernels.numpy_steps import pieces
from circlet.native.routines.indexed import Slices, indexed_calls
from circlet.runtime import Recorder

# What is wrong with rows of index components, or else "".
FindFault = Callable[[np.ndarray], str]


def move_slices(
    recorder: Recorder,
    action: str,
    slices: Slices,
    find_fault: FindFault | None = None,
    in_numpy: bool = False,
) -> None:
    """`action` is gather, replace, or the numpy function that updates the table.

    Where an index can make it fail, `find_fault` must be given.
    """
    if not all(slices.grid):
        return
    if in_numpy or slices.table.dtype == object:
        recorder.call(lambda: _move_in_numpy(action, slices, find_fault))
        return
    explain = None if find_fault is None else lambda: find_fault(slices.indices)
    for call in indexed_calls(recorder.budget, action, slices):
        recorder.launch(call, explain)


def only_axes(array: np.ndarray, axes: list[int]) -> np.ndarray:
    """A view with these axes in this order, at the first place along all others."""
    others = [axis for axis in range(array.ndim) if axis not in axes]
    return part_of(array.transpose([*others, *axes]), [0] * len(others))


def _move_in_numpy(action: str, slices: Slices, find_fault: FindFault | None) -> None:
    fault = find_fault and find_fault(slices.indices)
    require(not fault, fault or "")
    table, values, indices = (array[None] for array in slices[:3])  # so that the grid has an axis
    grid, dimensions = (1, *slices.grid), np.array(slices.dimensions, np.int64)
    for piece in pieces(math.prod(grid), table.ndim):
        points = np.array(np.unravel_index(np.arange(piece.start, piece.stop), grid))
        picks = indices[_within(indices, points)].astype(np.int64)
        for component, axis in enumerate(slices.windows):
            picks[:, component] += points[axis + 1] * (axis >= 0)
        if slices.stray == "clamp":
            picks = picks.clip(0, dimensions - 1)
        elif slices.stray != "fail":
            is_inside = ((picks >= 0) & (picks < dimensions)).all(axis=1)
            points, picks = points[:, is_inside], picks[is_inside]
        places, own = (*_within(table, points), *picks.T), _within(values, points)
        if action == "gather":
            values[own] = table[places]
        elif action == "replace":
            table[places] = values[own]
        else:
            getattr(np, action).at(table, places, values[own])


def _within(array: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, ...]:
    """The points' coordinates in an array that is broadcast over the grid."""
    return tuple(points % np.array(array.shape[: len(points)])[:, None])

"""Rows of index components: their checks, and the slices that they pick."""

import math
from functools import partial

import numpy as np

from circlet.kernels.checks import require
from circlet.kernels.indexing.slices import FindFault, move_slices
from circlet.kernels.numpy_steps import FEW_VALUES, pieces
from circlet.model import Shape
from circlet.native.routine import Call
from circlet.native.routines.indexed import Slices
from circlet.runtime import Recorder, Tensor


def gather_slices(
    recorder: Recorder,
    target: np.ndarray,
    table: np.ndarray,
    indices: Tensor,
    in_numpy: bool = False,
) -> None:
    """target[batch, block, row] = table[batch, block, *indices[batch, row]]."""
    dimensions = table.shape[2:-1]
    rows = indices.array.reshape(len(table), 1, -1, 1, len(dimensions))

    def gather_few() -> None:
        picks = rows[0, 0, :, 0]
        check_indices(picks, dimensions)
        target[0] = table[0][:, *picks.T]

    if (in_numpy or table.dtype.hasobject) and len(table) == 1 and target.size <= FEW_VALUES:
        recorder.call(gather_few)
        return
    by_column = table.transpose(0, 1, -1, *range(2, table.ndim - 1))[:, :, None]
    find_fault = _fault_finder(indices, rows, dimensions)
    move_slices(recorder, "gather", Slices(by_column, target, rows), find_fault, in_numpy)


def scatter_slices(
    recorder: Recorder,
    action: str,
    table: np.ndarray,
    values: np.ndarray,
    indices: Tensor,
    rows: np.ndarray,
    in_numpy: bool = False,
) -> None:
    """Acts on table[*rows[i]] with values[i], which may broadcast. `rows` is a view of `indices`.

    The table's last axis is that of a slice.
    """
    slices = Slices(np.moveaxis(table, -1, 0)[None], values, rows[:, None])
    move_slices(recorder, action, slices, _fault_finder(indices, rows, table.shape[:-1]), in_numpy)


def launch_checked(recorder: Recorder, call: Call, indices: Tensor, dimensions: Shape) -> None:
    """For a call that fails if a row of `indices` lies outside the dimensions."""
    rows = indices.array.reshape(-1, len(dimensions))
    find_fault = _fault_finder(indices, rows, dimensions)
    recorder.launch(call, None if find_fault is None else lambda: find_fault(rows))


def index_vectors(indices: Tensor, axis: int) -> np.ndarray:
    """StableHLO's indices, with their components on the last axis."""
    return (
        indices.array[..., None] if axis == indices.rank else np.moveaxis(indices.array, axis, -1)
    )


def _fault_finder(indices: Tensor, rows: np.ndarray, dimensions: Shape) -> FindFault | None:
    """Constant indices are checked at once, and so cannot fail a run."""
    if not indices.is_constant:
        return partial(_first_fault, dimensions=dimensions)
    check_indices(rows, dimensions)
    return None


def check_indices(rows: np.ndarray, dimensions: Shape) -> None:
    """The last axis of `rows` has a component for each of the dimensions."""
    fault = _first_fault(rows, dimensions)
    require(not fault, fault)


def _first_fault(rows: np.ndarray, dimensions: Shape) -> str:
    rows = rows.reshape(math.prod(rows.shape[:-1]), len(dimensions))
    for piece in pieces(*rows.shape):
        is_stray = (rows[piece] < 0) | (rows[piece] >= dimensions)
        if np.count_nonzero(is_stray):
            index = rows[piece][is_stray.any(axis=1).argmax()]
            return f"the index {index.tolist()} is out of range for the axes {list(dimensions)}"
    return ""

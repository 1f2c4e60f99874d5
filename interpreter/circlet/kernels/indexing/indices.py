"""Rows of index components: their checks, and the slices that they pick."""

import math

import numpy as np

from circlet.budget import STEP_WORK
from circlet.kernels.checks import require
from circlet.model import Shape
from circlet.native.routine import Call
from circlet.native.routines.gather import gather_call
from circlet.runtime import Recorder, Tensor


def gather_slices(
    recorder: Recorder, target: np.ndarray, table: np.ndarray, indices: Tensor
) -> None:
    """target[batch, block, row] = table[batch, block, *indices[batch, row]]."""
    dimensions = table.shape[2:-1]
    rows = indices.array.reshape(len(table), -1, len(dimensions))

    def gather_strings() -> None:
        check_indices(rows, dimensions)
        recorder.budget.spend(STEP_WORK * len(rows))
        for batch, picks in enumerate(rows):
            target[batch] = table[batch][:, *picks.T]

    if table.dtype == object:
        recorder.call(gather_strings)
    else:
        launch_checked(recorder, gather_call(target, table, rows), indices, dimensions)


def launch_checked(recorder: Recorder, call: Call, indices: Tensor, dimensions: Shape) -> None:
    """For a call that fails if a row of `indices` lies outside the dimensions."""
    rows = indices.array.reshape(-1, len(dimensions))
    if indices.is_constant:
        check_indices(rows, dimensions)
        recorder.launch(call)
    else:
        recorder.launch(call, lambda: _first_fault(rows, dimensions))


def check_indices(rows: np.ndarray, dimensions: Shape) -> None:
    """The last axis of `rows` has a component for each of the dimensions."""
    fault = _first_fault(rows, dimensions)
    require(not fault, fault)


def flat_positions(rows: np.ndarray, dimensions: Shape) -> np.ndarray:
    """Where each row of index components points in row-major order, once it is checked."""
    check_indices(rows, dimensions)
    strides = [math.prod(dimensions[axis + 1 :]) for axis in range(len(dimensions))]
    return np.ravel(rows @ np.array(strides, np.int64))


def _first_fault(rows: np.ndarray, dimensions: Shape) -> str:
    faulty = rows[((rows < 0) | (rows >= dimensions)).any(axis=-1)]
    if not len(faulty):
        return ""
    return f"the index {faulty[0].tolist()} is out of range for the axes {list(dimensions)}"

"""Products of batches of float matrices that are read where they lie, as numpy views."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import grid_offsets
from circlet.native.routine import LARGEST_ITEM, Call
from circlet.native.routines.thin_product import RowsByColumns, RowsByRows, ThinProduct
from circlet.runtime import Recorder

_PIECE = 256  # columns


class Offsets(NamedTuple):
    """In bytes, with a column for each array."""

    matrices: np.ndarray
    rows: np.ndarray  # from the start of a matrix; only for the arrays that have the rows


def own_axes(shared: Sequence[np.ndarray]) -> list[int]:
    """The batch axes along which these matrices differ. Along the others, there are more rows."""
    shape = shared[0].shape[:-2]
    return [
        axis
        for axis, size in enumerate(shape)
        if size > 1 and any(array.strides[axis] for array in shared)
    ]


def count_rows(by_row: np.ndarray, shared: Sequence[np.ndarray]) -> int:
    """Those that meet each of the shared matrices."""
    own = own_axes(shared)
    return math.prod(size for axis, size in enumerate(by_row.shape[:-1]) if axis not in own)


def find_offsets(
    recorder: Recorder, by_row: Sequence[np.ndarray], shared: Sequence[np.ndarray] = ()
) -> Offsets:
    """For arrays with the same batch axes. Those of `by_row` have the same rows too."""
    shape, own = by_row[0].shape, own_axes(shared) if shared else []

    def table(arrays: Sequence[np.ndarray], axes: list[int]) -> np.ndarray:
        counts = tuple(shape[axis] for axis in axes)
        strides = (tuple(array.strides[axis] for axis in axes) for array in arrays)
        return np.stack([grid_offsets(recorder.budget, counts, steps) for steps in strides], 1)

    others = [axis for axis, size in enumerate(shape[:-1]) if size > 1 and axis not in own]
    return Offsets(table([*by_row, *shared], own), table(by_row, others))


def has_contiguous_rows(array: np.ndarray) -> bool:
    return array.shape[-1] == 1 or array.strides[-1] == array.itemsize


def with_contiguous_rows(recorder: Recorder, array: np.ndarray) -> np.ndarray:
    """The array, or else a copy of it in which broadcast matrices and rows still are."""
    if has_contiguous_rows(array):
        return array
    distinct = array[tuple(slice(None if stride else 1) for stride in array.strides[:-1])]
    copy = recorder.scratch(distinct.shape, array.dtype)
    recorder.copy(copy, distinct)
    return np.broadcast_to(copy, array.shape)


def is_thin(rows: int) -> bool:
    """Whether so few rows meet a matrix that it should be read along its vectors."""
    return 4 * rows <= 3 * max(instruction_set().code.lanes, 8)


def multiply_thin(
    recorder: Recorder,
    target: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    scale: float = 1,
    addend: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
) -> None:
    """target = scale * left @ right + addend, for equal batch axes and contiguous target rows.

    `sizes` has the depth and the number of columns to use, if each run chooses them.
    """
    (depth, columns), has_addend = right.shape[-2:], addend is not None
    left = with_contiguous_rows(recorder, left)
    addend = left if addend is None else with_contiguous_rows(recorder, addend)
    is_by_column = depth > 1 and has_contiguous_rows(right.mT)
    right = right if is_by_column else with_contiguous_rows(recorder, right)
    matrices, rows = find_offsets(recorder, [target, left, addend], [right])
    choose = _by_columns if is_by_column else _by_rows
    routine, piece = choose(has_addend, len(rows), right)
    pieces = math.ceil(columns / piece)
    record = ThinProduct.Record(
        *(target, left, addend, right, matrices, rows, len(rows)),
        sizes=np.array([depth, columns], np.int64) if sizes is None else sizes,
        stride=right.strides[-1 if is_by_column else -2],
        piece=piece,
        piece_count=pieces,
        scale=scale,
    )
    vectors = math.ceil(columns / instruction_set().code.lanes)
    cost = len(matrices) * len(rows) * vectors * (depth + 32)
    recorder.launch(Call(routine, record, len(matrices) * pieces, cost))


def _by_columns(has_addend: bool, rows: int, right: np.ndarray) -> tuple[ThinProduct, int]:
    """The routine, and the columns in a piece."""
    lanes, most = instruction_set().code.lanes, LARGEST_ITEM // (rows * right.shape[-2])
    return RowsByColumns(has_addend), max(min(_PIECE, most) & -lanes, lanes)


def _by_rows(has_addend: bool, rows: int, right: np.ndarray) -> tuple[ThinProduct, int]:
    code = instruction_set().code
    vectors = min(math.ceil(right.shape[-1] / code.lanes), 4)
    height = min(rows, (code.registers - vectors - 1) // vectors, 4)
    return RowsByRows(has_addend, height, vectors), vectors * code.lanes

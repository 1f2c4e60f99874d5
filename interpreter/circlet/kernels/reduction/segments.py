"""SEGMENT_SUM and the UNSORTED_SEGMENT family."""

import math

import numpy as np

from circlet.errors import ModelError
from circlet.kernels.checks import (
    integer_of,
    require_least_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import INDICES
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import fill
from circlet.kernels.numpy_steps import is_shape_arithmetic, pieces
from circlet.kernels.reduction.axes import neutral_value
from circlet.native.routines.indexed import Slices
from circlet.runtime import Context, Node, Recorder, register

_TYPES = ("float32", "float64", *INDICES)
_UNSORTED: dict[str, np.ufunc] = {
    "UNSORTED_SEGMENT_MAX": np.maximum,
    "UNSORTED_SEGMENT_MIN": np.minimum,
    "UNSORTED_SEGMENT_PROD": np.multiply,
    "UNSORTED_SEGMENT_SUM": np.add,
}


def configure_kernel_segment_sum(op: Node, context: Context) -> None:
    source, ids = op.inputs
    require_same_type(source, op.output)
    require_type(ids, INDICES)
    require_least_rank(source, 1)
    require_shape(ids, source.shape[:1])
    if ids.is_constant:
        op.output.shape = _count_sorted(ids.array), *source.shape[1:]
    else:
        op.output.is_dynamic = True


def execute_kernel_segment_sum(op: Node, recorder: Recorder) -> None:
    def add_up(values: np.ndarray, ids: np.ndarray) -> np.ndarray:
        shape = _count_sorted(ids), *values.shape[1:]
        recorder.budget.check_temporary("the segments", shape, values.dtype)
        sums, width = np.zeros(shape, values.dtype), math.prod(shape[1:])
        rows, totals = values.reshape(len(ids), width), sums.reshape(len(sums), width)
        for piece in pieces(len(ids), width):
            own = ids[piece]
            (starts,) = np.concatenate([[True], own[1:] != own[:-1]]).nonzero()
            for columns in pieces(width):
                totals[own[starts], columns] += np.add.reduceat(rows[piece, columns], starts)
        return sums

    if op.inputs[1].is_constant:
        _combine(op, recorder, np.add)
    else:
        recorder.compute(op, add_up)


def configure_kernel_unsorted_segment(op: Node, context: Context) -> None:
    source, ids, count = op.inputs
    require_same_type(source, op.output)
    require_type(ids, INDICES)
    require_shape(ids, source.shape[: ids.rank])
    op.output.shape = integer_of(context, count), *source.shape[ids.rank :]


def execute_kernel_unsorted_segment(op: Node, recorder: Recorder) -> None:
    _combine(op, recorder, _UNSORTED[op.name])


def _count_sorted(ids: np.ndarray) -> int:
    if not ids.size:
        return 0
    if ids[0] < 0:
        raise ModelError(f"the first segment id is {ids[0]}, expected at least 0")
    for piece in pieces(len(ids) - 1):
        (falls,) = (ids[1:][piece] < ids[piece]).nonzero()
        if falls.size:
            before, after = ids[piece.start + falls[0] :][:2]
            raise ModelError(
                f"the segment id {after} follows {before}, expected them in rising order"
            )
    return int(ids[-1]) + 1


def _combine(op: Node, recorder: Recorder, combine: np.ufunc) -> None:
    """Slices with a negative id belong to no segment."""
    (source, ids), segments = op.inputs[:2], op.output.array
    count = len(segments)

    def find_fault(numbers: np.ndarray) -> str:
        largest = numbers.max(initial=-1)
        fault = f"the segment id {largest} is out of range for {count} segments"
        return fault if largest >= count else ""

    columns = segments.reshape(count, -1).T
    values = source.array.reshape(ids.size, len(columns))
    slices = Slices(columns[None], values, ids.array.reshape(-1, 1, 1), "skip_negative")
    fill(recorder, segments, np.array(neutral_value(combine, segments.dtype), segments.dtype))
    move_slices(recorder, combine.__name__, slices, find_fault, is_shape_arithmetic(op))


register(
    "SEGMENT_SUM", configure_kernel_segment_sum, execute_kernel_segment_sum, types=_TYPES, inputs=2
)
for _name in _UNSORTED:
    register(
        _name,
        configure_kernel_unsorted_segment,
        execute_kernel_unsorted_segment,
        types=_TYPES,
        inputs=3,
    )

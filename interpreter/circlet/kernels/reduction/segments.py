"""SEGMENT_SUM and the UNSORTED_SEGMENT family."""

import numpy as np

from circlet.budget import Budget
from circlet.errors import ModelError
from circlet.kernels.checks import (
    integer_of,
    require,
    require_least_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import INDICES
from circlet.kernels.reduction.axes import neutral_value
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
    recorder.compute(
        op, lambda values, ids: _combine(recorder.budget, np.add, values, ids, _count_sorted(ids))
    )


def configure_kernel_unsorted_segment(op: Node, context: Context) -> None:
    source, ids, count = op.inputs
    require_same_type(source, op.output)
    require_type(ids, INDICES)
    require_shape(ids, source.shape[: ids.rank])
    op.output.shape = integer_of(context, count), *source.shape[ids.rank :]


def execute_kernel_unsorted_segment(op: Node, recorder: Recorder) -> None:
    combine, count = _UNSORTED[op.name], op.output.shape[0]
    recorder.compute(
        op, lambda values, ids, _: _combine(recorder.budget, combine, values, ids, count)
    )


def _count_sorted(ids: np.ndarray) -> int:
    if not ids.size:
        return 0
    require(ids[0] >= 0, f"the first segment id is {ids[0]}, expected at least 0")
    if (falls := np.flatnonzero(ids[1:] < ids[:-1])).size:
        before, after = ids[falls[0] : falls[0] + 2]
        raise ModelError(f"the segment id {after} follows {before}, expected them in rising order")
    return int(ids[-1]) + 1


def _combine(
    budget: Budget, combine: np.ufunc, values: np.ndarray, ids: np.ndarray, count: int
) -> np.ndarray:
    """Slices with a negative id belong to no segment."""
    largest = ids.max(initial=-1)
    require(largest < count, f"the segment id {largest} is out of range for {count} segments")
    shape = count, *values.shape[ids.ndim :]
    budget.check_temporary("the segments", shape, values.dtype)
    segments = np.full(shape, neutral_value(combine, values.dtype), values.dtype)
    combine.at(segments, ids[ids >= 0], values[ids >= 0])
    return segments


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

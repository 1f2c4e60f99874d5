"""ARG_MAX and ARG_MIN: the first extreme along an axis. NaN loses to every number."""

import numpy as np

from circlet.kernels.checks import integer_of, normalize_axis, require, require_type
from circlet.kernels.element_types import INDICES
from circlet.kernels.reduction.axes import REAL_TYPES, number_type, runs_of
from circlet.kernels.reduction.runs import reduce
from circlet.kernels.search.winners import record_top_k
from circlet.native.routines.reducers import Position
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_arg_max(op: Node, context: Context) -> None:
    source, axis_tensor = op.inputs
    require_type(op.output, INDICES)
    axis = normalize_axis(integer_of(context, axis_tensor), source.rank)
    require(source.shape[axis], f"axis {axis} of {source} is empty, expected at least one value")
    op.output.shape = (*source.shape[:axis], *source.shape[axis + 1 :])
    op.prepared = axis


def execute_kernel_arg_max(op: Node, recorder: Recorder) -> None:
    source, output, is_largest = op.inputs[0], op.output, op.name == "ARG_MAX"
    runs = runs_of(recorder, source.array, [op.prepared])
    if runs.itemsize < 8:
        reducer = Position(number_type(source), is_largest, _key_bytes(runs), output.type)
        reduce(recorder, reducer, output.array, runs)
        return
    # No key holds such a value and its position too.
    rows = runs.swapaxes(1, 2)
    if not rows.flags.c_contiguous:
        rows = recorder.scratch(rows.shape, rows.dtype)
        recorder.copy(rows, runs.swapaxes(1, 2))
    extremes = recorder.scratch(output.shape, source.dtype)
    record_top_k(recorder, rows, extremes, output.array, is_largest)


def _key_bytes(runs: np.ndarray) -> int:
    """The narrowest integer that holds a value and its position side by side."""
    patterns = 256**runs.itemsize * max(runs.shape[1], 2)
    return next(size for size in (2, 4, 8) if 256**size >= patterns)


for _name in ("ARG_MAX", "ARG_MIN"):
    register(
        _name,
        configure_kernel_arg_max,
        execute_kernel_arg_max,
        types=(*REAL_TYPES, "bool"),
        inputs=2,
    )

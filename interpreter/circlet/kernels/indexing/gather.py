"""GATHER and GATHER_ND. A negative index does not count from the end."""

import math

import numpy as np

from circlet.kernels.checks import normalize_axis, require, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.indexing.indices import check_indices, gather_slices
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_gather(op: Node, context: Context) -> None:
    source, indices = _checked_inputs(op)
    axis = normalize_axis(op.options.axis, source.rank)
    declared, most = op.options.batch_dims, min(axis, indices.rank)
    batch_rank = declared + indices.rank if declared < 0 else declared
    require(0 <= batch_rank <= most, f"batch_dims is {declared}, expected 0 to {most} batch axes")
    require(
        source.shape[:batch_rank] == indices.shape[:batch_rank],
        f"the shapes {list(source.shape)} and {list(indices.shape)} differ "
        f"in their {batch_rank} batch axes",
    )
    op.output.shape = (*source.shape[:axis], *indices.shape[batch_rank:], *source.shape[axis + 1 :])
    op.prepared = batch_rank, axis, 1


def configure_kernel_gather_nd(op: Node, context: Context) -> None:
    source, indices = _checked_inputs(op)
    require(indices.rank > 0, f"{indices} is a scalar, expected rows of index components")
    depth = indices.shape[-1]
    require(depth <= source.rank, f"indices have {depth} components for rank {source.rank}")
    op.output.shape = (*indices.shape[:-1], *source.shape[depth:])
    if indices.size and not op.output.size:  # nothing will run, so this is the only chance
        check_indices(context.value_of(indices), source.shape[:depth])
    op.prepared = 0, 0, depth


def execute_kernel_gather(op: Node, recorder: Recorder) -> None:
    (source, indices), (batch_rank, axis, depth) = op.inputs, op.prepared
    if depth == 0:
        recorder.copy(op.output.array, source.array)
        return
    if is_shape_arithmetic(op) and source.rank == 1 and op.name == "GATHER":  # the commonest
        picks = indices.array.ravel().tolist()
        if min(picks) >= 0 and max(picks) < source.size:
            recorder.copy(op.output.array, np.asarray(source.array[indices.array]))
            return
    shape = source.shape
    outer = math.prod(shape[:batch_rank]), math.prod(shape[batch_rank:axis])
    width = math.prod(shape[axis + depth :])
    table = source.array.reshape(*outer, *shape[axis : axis + depth], width)
    target = op.output.array.reshape(*outer, -1, width)
    gather_slices(recorder, target, table, indices, is_shape_arithmetic(op))


def _checked_inputs(op: Node) -> list[Tensor]:
    require_same_type(op.inputs[0], op.output)
    require_type(op.inputs[1], ("int16", *INDICES))
    return op.inputs


register(
    "GATHER",
    configure_kernel_gather,
    execute_kernel_gather,
    types=ANY,
    inputs=2,
    options="GatherOptions",
)
register("GATHER_ND", configure_kernel_gather_nd, execute_kernel_gather, types=ANY, inputs=2)

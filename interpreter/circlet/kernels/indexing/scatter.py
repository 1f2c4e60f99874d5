"""SCATTER_ND, which adds up what lands on one place, and SPARSE_TO_DENSE, where the last wins."""

import math

import numpy as np

from circlet.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
    shape_in,
)
from circlet.kernels.element_types import ANY, COMPLEX, INDICES, INTEGERS
from circlet.kernels.indexing.indices import scatter_slices
from circlet.kernels.movement.views import fill, require_filler
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_scatter_nd(op: Node, context: Context) -> None:
    indices, updates, shape = op.inputs
    _configure_output(op, context, shape, updates)
    require(indices.rank > 0, f"{indices} is a scalar, expected rows of index components")
    depth, rank = indices.shape[-1], op.output.rank
    require(depth <= rank, f"indices have {depth} components for rank {rank}")
    require_shape(updates, (*indices.shape[:-1], *op.output.shape[depth:]))


def execute_kernel_scatter_nd(op: Node, recorder: Recorder) -> None:
    (*outer, depth), dense = op.inputs[0].shape, op.output.array
    table = dense.reshape(*dense.shape[:depth], -1)
    fill(recorder, dense, np.zeros((), dense.dtype))
    updates = op.inputs[1].array.reshape(math.prod(outer), table.shape[-1])
    _scatter(op, recorder, "add", table, updates, len(updates))


def configure_kernel_sparse_to_dense(op: Node, context: Context) -> None:
    indices, shape, values, default = op.inputs
    _configure_output(op, context, shape, values)
    require_filler(default, op.output)
    require_rank(indices, 0, 1, 2)
    count, depth = indices.shape if indices.rank == 2 else (indices.size, 1)
    op.prepared = count
    require(depth == op.output.rank, f"indices have {depth} components for rank {op.output.rank}")
    if values.rank:
        require_shape(values, (count,))


def execute_kernel_sparse_to_dense(op: Node, recorder: Recorder) -> None:
    values, default = op.inputs[2:]
    fill(recorder, op.output.array, default)
    table = op.output.array[..., None]
    _scatter(op, recorder, "replace", table, values.array.reshape(-1, 1), op.prepared)


def _scatter(
    op: Node, recorder: Recorder, action: str, table: np.ndarray, values: np.ndarray, count: int
) -> None:
    rows = op.inputs[0].array.reshape(count, table.ndim - 1)
    scatter_slices(recorder, action, table, values, op.inputs[0], rows, is_shape_arithmetic(op))


def _configure_output(op: Node, context: Context, shape: Tensor, values: Tensor) -> None:
    require_type(op.inputs[0], INDICES)
    require_same_type(values, op.output)
    require_rank(shape, 1)
    op.output.shape = shape_in(context, shape)


register(
    "SCATTER_ND",
    configure_kernel_scatter_nd,
    execute_kernel_scatter_nd,
    types=("float32", "float16", "float64", *INTEGERS, "bool", *COMPLEX),
    typed_by=1,
    inputs=3,
)
register(
    "SPARSE_TO_DENSE",
    configure_kernel_sparse_to_dense,
    execute_kernel_sparse_to_dense,
    types=ANY,
    typed_by=2,
    inputs=4,
)

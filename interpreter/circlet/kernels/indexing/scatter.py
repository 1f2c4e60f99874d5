"""SCATTER_ND, which adds up what lands on one place, and SPARSE_TO_DENSE, where the last wins."""

import math

import numpy as np

from circlet.kernels.checks import (
    integers_of,
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import ANY, COMPLEX, INDICES, INTEGERS
from circlet.kernels.indexing.indices import flat_positions
from circlet.kernels.movement.views import fill, require_filler
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_scatter_nd(op: Node, context: Context) -> None:
    indices, updates, shape = op.inputs
    _configure_output(op, context, shape, updates)
    require(indices.rank > 0, f"{indices} is a scalar, expected rows of index components")
    depth, rank = indices.shape[-1], op.output.rank
    require(depth <= rank, f"indices have {depth} components for rank {rank}")
    require_shape(updates, (*indices.shape[:-1], *op.output.shape[depth:]))


def execute_kernel_scatter_nd(op: Node, recorder: Recorder) -> None:
    indices, updates = (tensor.array for tensor in op.inputs[:2])
    dimensions = op.output.shape[: indices.shape[-1]]
    slices = op.output.array.reshape(math.prod(dimensions), -1)
    added = updates.reshape(-1, slices.shape[1])
    fill(recorder, slices, np.zeros((), slices.dtype))
    recorder.call(lambda: np.add.at(slices, flat_positions(indices, dimensions), added))


def configure_kernel_sparse_to_dense(op: Node, context: Context) -> None:
    indices, shape, values, default = op.inputs
    _configure_output(op, context, shape, values)
    require_filler(default, op.output)
    require_rank(indices, 0, 1, 2)
    count, depth = op.prepared = indices.shape if indices.rank == 2 else (indices.size, 1)
    require(depth == op.output.rank, f"indices have {depth} components for rank {op.output.rank}")
    if values.rank:
        require_shape(values, (count,))


def execute_kernel_sparse_to_dense(op: Node, recorder: Recorder) -> None:
    indices, _, values, default = op.inputs
    rows, dense = indices.array.reshape(op.prepared), op.output.array
    fill(recorder, dense, default)
    recorder.call(lambda: dense.put(flat_positions(rows, dense.shape), values.array))


def _configure_output(op: Node, context: Context, shape: Tensor, values: Tensor) -> None:
    require_type(op.inputs[0], INDICES)
    require_same_type(values, op.output)
    require_rank(shape, 1)
    op.output.shape = integers_of(context, shape)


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

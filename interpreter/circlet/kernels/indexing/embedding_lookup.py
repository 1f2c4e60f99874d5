"""EMBEDDING_LOOKUP and EMBEDDING_LOOKUP_SPARSE."""

import math

import numpy as np

from circlet.kernels.checks import (
    integers_of,
    require,
    require_least_rank,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import FIXED_SIZE, FLOAT32, INDICES, QUANTIZED
from circlet.kernels.indexing.indices import check_indices, flat_positions, gather_slices
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_embedding_lookup(op: Node, context: Context) -> None:
    ids, table = op.inputs
    _check_lookup(ids, table)
    if table.type != op.output.type:
        require_type(op.output, ("float32", "float16"))
        require_type(table, (*QUANTIZED, "int4", "uint4", "int2"))
        op.prepared = context.remember(op, table.shape, lambda: _row_parameters(table))
    op.output.shape = (ids.size, *table.shape[1:])


def execute_kernel_embedding_lookup(op: Node, recorder: Recorder) -> None:
    ids, table = op.inputs
    rows = recorder.scratch(op.output.shape, table.dtype) if op.prepared else op.output.array
    width = rows[0].size
    gather_slices(
        recorder, rows.reshape(1, 1, -1, width), table.array.reshape(1, 1, -1, width), ids
    )
    if not op.prepared:
        return
    scales, zero_points = op.prepared
    # Old converters wrote symmetric int8 weights as uint8, and LiteRT still reads them so.
    steps = rows.view(np.int8) if table.type == "uint8" and zero_points is None else rows
    if block := table.quantization.block_size:
        steps = steps.reshape(*steps.shape[:-1], -1, block)
    real = op.output.array.reshape(steps.shape)

    def dequantize() -> None:
        centred = steps if zero_points is None else steps - zero_points[ids.array]
        np.multiply(centred, scales[ids.array], out=real)

    recorder.call(dequantize)


def configure_kernel_embedding_lookup_sparse(op: Node, context: Context) -> None:
    ids, indices, dense_shape, weights, table = op.inputs
    _check_lookup(ids, table)
    require_same_type(table, weights, op.output)
    require_type(indices, INDICES)
    require_rank(dense_shape, 1)
    require(dense_shape.size, f"{dense_shape} is empty, expected an axis to combine")
    require_shape(indices, (ids.size, dense_shape.size))
    require_shape(weights, ids.shape)
    context.budget.check_temporary("the rows to combine", (ids.size, *table.shape[1:]), table.dtype)
    op.prepared = tuple(integers_of(context, dense_shape)[:-1])
    op.output.shape = (*op.prepared, *table.shape[1:])


def execute_kernel_embedding_lookup_sparse(op: Node, recorder: Recorder) -> None:
    ids, indices, _, weights, table = (tensor.array for tensor in op.inputs)
    sums, combiner = op.output.array.reshape(math.prod(op.prepared), -1), op.options.combiner

    def combine() -> None:
        check_indices(ids[:, None], table.shape[:1])
        buckets = flat_positions(indices[:, :-1], op.prepared)
        sums[...] = 0
        np.add.at(sums, buckets, table[ids].reshape(-1, sums.shape[1]) * weights[:, None])
        if combiner != "SUM":
            used, members = np.unique(buckets, return_inverse=True)
            totals = np.bincount(members, weights if combiner == "MEAN" else weights**2)
            sums[used] /= (totals if combiner == "MEAN" else np.sqrt(totals))[:, None]

    recorder.call(combine)


def _check_lookup(ids: Tensor, table: Tensor) -> None:
    require_type(ids, INDICES)
    require_rank(ids, 1)
    require_least_rank(table, 2)


def _row_parameters(table: Tensor) -> tuple[np.ndarray, np.ndarray | None]:
    """The scales and, unless all are 0, the zero points, with an entry for every row."""
    quantization = table.quantization
    if quantization.block_size:
        require_shape(table, table.spec.shape)
        scales, zero_points = quantization.scales[..., None], quantization.zero_points[..., None]
        shape = scales.shape
    else:
        scales, zero_points = quantization.broadcast(table.shape)
        shape = np.broadcast_shapes(scales.shape, (table.shape[0], *[1] * (table.rank - 1)))
    offsets = np.broadcast_to(zero_points.astype(np.float32), shape) if zero_points.any() else None
    return np.broadcast_to(scales, shape), offsets


register(
    "EMBEDDING_LOOKUP",
    configure_kernel_embedding_lookup,
    execute_kernel_embedding_lookup,
    types=FIXED_SIZE,
    typed_by=1,
    inputs=2,
)
register(
    "EMBEDDING_LOOKUP_SPARSE",
    configure_kernel_embedding_lookup_sparse,
    execute_kernel_embedding_lookup_sparse,
    types=FLOAT32,
    typed_by=4,
    inputs=5,
    options="EmbeddingLookupSparseOptions",
)

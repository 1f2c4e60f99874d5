"""EMBEDDING_LOOKUP and EMBEDDING_LOOKUP_SPARSE."""

import numpy as np

from circlet.kernels.checks import (
    require,
    require_least_rank,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
    shape_in,
)
from circlet.kernels.element_types import FIXED_SIZE, FLOAT32, INDICES, QUANTIZED
from circlet.kernels.elementwise.mapping import launch_map
from circlet.kernels.elementwise.terms import real
from circlet.kernels.halves import convert_halves
from circlet.kernels.indexing.indices import (
    gather_slices,
    launch_checked,
    scatter_slices,
)
from circlet.kernels.movement.views import fill
from circlet.model.element_types import PACKED_BITS
from circlet.native.routine import Call
from circlet.native.routines.dequantize_rows import DequantizeRows
from circlet.native.routines.expression import compose
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_embedding_lookup(op: Node, context: Context) -> None:
    ids, table = op.inputs
    _check_lookup(ids, table)
    if table.type != op.output.type:
        require_type(op.output, ("float32", "float16"))
        require_type(table, (*QUANTIZED, "int4", "uint4", "int2"))
        op.prepared = _blocks_of(context, table)
    op.output.shape = (ids.size, *table.shape[1:])


def execute_kernel_embedding_lookup(op: Node, recorder: Recorder) -> None:
    ids, table = op.inputs
    output = op.output.array
    if op.prepared is None:
        shape = 1, 1, -1, output[0].size
        gather_slices(recorder, output.reshape(shape), table.array.reshape(shape), ids)
    elif output.dtype == np.float32:
        _dequantize(recorder, output, ids, table, op.prepared)
    else:
        real = recorder.scratch(output.shape, np.float32)
        _dequantize(recorder, real, ids, table, op.prepared)
        convert_halves(recorder, output, real)


def configure_kernel_embedding_lookup_sparse(op: Node, context: Context) -> None:
    ids, indices, dense_shape, weights, table = op.inputs
    _check_lookup(ids, table)
    require_same_type(table, weights, op.output)
    require_type(indices, INDICES)
    require_rank(dense_shape, 1)
    require(dense_shape.size, f"{dense_shape} is empty, expected an axis to combine")
    require_shape(indices, (ids.size, dense_shape.size))
    require_shape(weights, ids.shape)
    op.prepared = tuple(shape_in(context, dense_shape)[:-1])
    op.output.shape = (*op.prepared, *table.shape[1:])


def execute_kernel_embedding_lookup_sparse(op: Node, recorder: Recorder) -> None:
    ids, indices, _, weights, table = op.inputs
    sums, combiner = op.output.array.reshape(*op.prepared, -1), op.options.combiner
    fill(recorder, sums, np.zeros((), np.float32))
    if not ids.size:
        return
    rows = recorder.scratch((ids.size, sums.shape[-1]), np.float32)
    stored = table.array.reshape(1, 1, table.shape[0], rows.shape[1])
    gather_slices(recorder, rows[None, None], stored, ids)
    factors, buckets = weights.array[:, None], indices.array[:, :-1]
    launch_map(recorder, compose(real("multiply", 0, 1), 2), rows, [rows, factors])
    scatter_slices(recorder, "add", sums, rows, indices, buckets)
    if combiner == "SUM":
        return
    # A bucket that nothing falls into is divided by 1.
    totals = recorder.scratch((*op.prepared, 1), np.float32)
    fill(recorder, totals, np.ones((), np.float32))
    scatter_slices(recorder, "replace", totals, np.zeros((1, 1), np.float32), indices, buckets)
    if combiner != "MEAN":
        factors = recorder.scratch(factors.shape, np.float32)
        launch_map(recorder, compose(real("square", 0), 1), factors, [weights.array[:, None]])
    scatter_slices(recorder, "add", totals, factors, indices, buckets)
    divisor = 1 if combiner == "MEAN" else real("sqrt", 1)
    launch_map(recorder, compose(real("divide", 0, divisor), 2), sums, [sums, totals])


def _check_lookup(ids: Tensor, table: Tensor) -> None:
    require_type(ids, INDICES)
    require_rank(ids, 1)
    require_least_rank(table, 2)


def _blocks_of(context: Context, table: Tensor) -> tuple[np.ndarray, ...]:
    """The scales and the zero points, as [row, stretch of values that share them]."""
    quantization, rows = table.quantization, table.shape[0]
    if quantization.block_size:
        require_shape(table, table.spec.shape)
        return quantization.scales.reshape(rows, -1), quantization.zero_points.reshape(rows, -1)
    parameters = quantization.broadcast(table.shape)
    if quantization.is_per_tensor or quantization.axis == 0:
        return tuple(np.broadcast_to(array.reshape(-1, 1), (rows, 1)) for array in parameters)
    within = table.shape[1 : quantization.axis + 1]
    context.budget.check_temporary("the scales of a row", within, np.int64)
    repeated = (np.broadcast_to(array.ravel(), within).ravel() for array in parameters)
    return tuple(np.broadcast_to(array, (rows, array.size)) for array in repeated)


def _dequantize(
    recorder: Recorder,
    target: np.ndarray,
    ids: Tensor,
    table: Tensor,
    blocks: tuple[np.ndarray, ...],
) -> None:
    scales, zero_points = blocks
    block, bits = target[0].size // scales.shape[1], PACKED_BITS.get(table.type, 8)
    stored = table.spec.packed if table.is_constant and block * bits % 8 == 0 else None
    if stored is None:
        stored, bits = table.array, 8 * table.dtype.itemsize
    # Old converters wrote symmetric int8 weights as uint8, and LiteRT still reads them so.
    is_old = table.type == "uint8" and not zero_points.any()
    routine = DequantizeRows("int8" if is_old else table.dtype.name, bits, ids.dtype.name)
    record = routine.Record(
        *(target, ids.array, stored, *scales.shape, block),
        *(scales, *scales.strides, zero_points, *zero_points.strides),
    )
    call = Call(routine, record, ids.size, target.size // block * (20 + block // 2))
    launch_checked(recorder, call, ids, table.shape[:1])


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

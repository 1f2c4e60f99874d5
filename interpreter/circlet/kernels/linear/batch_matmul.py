"""BATCH_MATMUL, and ONE's custom operator for the same."""

import math

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.checks import (
    broadcast_shape,
    require,
    require_least_rank,
    require_type,
)
from circlet.kernels.linear.formats import (
    SOURCE_TYPES,
    check_formats,
    describe_weights,
    is_by_channel,
    raw_scaling,
)
from circlet.kernels.linear.strided import count_rows, is_thin, multiply_thin, own_axes
from circlet.kernels.linear.weighted_sum import (
    Layer,
    WeightLayout,
    apply_to_rows,
    describe_row_layer,
)
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.float_functions import FloatFunction
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_batch_matmul(op: Node, context: Context) -> None:
    options = op.options
    adjoints = options.adjoint_lhs, options.adjoint_rhs
    _configure(op, context, *adjoints, options.asymmetric_quantize_inputs)


def configure_kernel_batch_matmul_v2(op: Node, context: Context) -> None:
    options = OptionMap(op.operator)
    _configure(op, context, options.flag("adj_x"), options.flag("adj_y"), is_asymmetric=False)


def execute_kernel_batch_matmul(op: Node, recorder: Recorder) -> None:
    layer, is_left_adjoint = op.prepared
    if views := op.attributes.get("views"):  # of the output, and of the inputs as matrices
        arrays = (view.of(t.array) for view, t in zip(views, (op.output, *op.inputs), strict=True))
        _multiply_views(op, recorder, layer, *arrays)
        return
    left, right, output = op.inputs[0].array, op.inputs[1], op.output.array
    left = left.mT if is_left_adjoint else left
    left = np.broadcast_to(left, (*output.shape[:-1], left.shape[-1]))
    if layer.weights.view is None or left.size == 0:
        axes = [axis - right.rank for axis, size in enumerate(right.shape[:-2]) if size > 1]
        _apply_by_matrix(op, recorder, output, left, layer, axes)
    else:
        matrices = layer.weights.view().mT
        matrices = np.broadcast_to(matrices, output.shape[:-2] + matrices.shape[-2:])
        _multiply_views(op, recorder, layer, output, left, matrices)


def _multiply_views(op: Node, recorder: Recorder, layer: Layer, *arrays: np.ndarray) -> None:
    """For a right operand that changes in each run. All three have the same batch axes."""
    (output, left, right), factor = arrays, op.attributes.get("factor", 1)
    if left.dtype == np.float32 and is_thin(count_rows(left, [right])):
        multiply_thin(recorder, output, left, right, factor)
        return
    if factor != 1:
        left, unscaled = recorder.scratch(left.shape, left.dtype), left
        recorder.copy(left, unscaled)
        operands = left, np.array(factor, np.float32)
        recorder.map(FloatFunction("multiply"), left, operands, float_limits())
    axes = own_axes([right])
    distinct = right[tuple(slice(None) if axis in axes else 0 for axis in range(right.ndim - 2))].mT
    shape = math.prod(distinct.shape[:-1]), 1, 1, distinct.shape[-1]
    weights = layer.weights._replace(
        shape=shape, values=lambda: distinct.reshape(shape), view=lambda: distinct
    )
    _apply_by_matrix(op, recorder, output, left, layer._replace(weights=weights), axes)


def _apply_by_matrix(
    op: Node,
    recorder: Recorder,
    output: np.ndarray,
    left: np.ndarray,
    layer: Layer,
    axes: list[int],
) -> None:
    """Each matrix on the right, along `axes`, is a layer. All that meet it are its rows."""
    left, output = (np.moveaxis(array, axes, range(len(axes))) for array in (left, output))
    source, target = (
        array if array.flags.c_contiguous else recorder.scratch(array.shape, array.dtype)
        for array in (left, output)
    )
    recorder.copy(source, left)
    results = target.reshape(math.prod(output.shape[: len(axes)]), -1, output.shape[-1])
    apply_to_rows(op, recorder, source.reshape(*results.shape[:2], left.shape[-1]), results, layer)
    recorder.copy(output, target)


def _configure(
    op: Node,
    context: Context,
    is_left_adjoint: bool,
    is_right_adjoint: bool,
    is_asymmetric: bool,
) -> None:
    left, right = op.inputs
    depth, columns = _configure_shape(op, is_left_adjoint, is_right_adjoint)
    layout = WeightLayout(
        weights=right,
        bias=None,
        shape=(math.prod(right.shape[:-2]) * columns, 1, 1, depth),
        axis=right.rank - (2 if is_right_adjoint else 1),
        arrange=np.asarray if is_right_adjoint else np.matrix_transpose,
        keeps_signed_zero_point=right.is_quantized and right.quantization.is_per_tensor,
    )
    if op.output.type == "int32":
        # The product of the stored values, whatever their quantisation.
        require_type(right, ["int8"])
        weights = describe_weights(right, None, layout.shape, layout.arrange)
        if not right.is_constant:
            weights = weights._replace(view=lambda: layout.arrange(right.array))
        _prepare(op, Layer(weights, raw_scaling("int32")), is_left_adjoint)
        return
    check_formats(left, right, None, columns)
    if left.dtype.kind != "f":
        require(is_by_channel(right, layout.axis), f"the scales of {right} are not by column")
    layer = describe_row_layer(op, context, left, layout, "NONE", is_asymmetric)
    _prepare(op, layer, is_left_adjoint)


def _prepare(op: Node, layer: Layer, is_left_adjoint: bool) -> None:
    op.prepared = layer, is_left_adjoint
    if layer.weights.view and op.inputs[0].dtype != np.float16:
        op.accepts = frozenset({"views"})


def _configure_shape(op: Node, is_left_adjoint: bool, is_right_adjoint: bool) -> tuple[int, int]:
    """Gives the rows and columns of a matrix on the right."""
    left, right = op.inputs
    for side in op.inputs:
        require_least_rank(side, 2)
    rows, depth = left.shape[-2:][:: -1 if is_left_adjoint else 1]
    right_depth, columns = right.shape[-2:][:: -1 if is_right_adjoint else 1]
    require(
        depth == right_depth, f"{left} has rows of {depth}, but {right} columns of {right_depth}"
    )
    require_type(op.output, ("int8", "int32") if left.type == "int8" else [left.type])
    op.output.shape = (*broadcast_shape(left.shape[:-2], right.shape[:-2]), rows, columns)
    return depth, columns


register(
    "BATCH_MATMUL",
    configure_kernel_batch_matmul,
    execute_kernel_batch_matmul,
    types=SOURCE_TYPES,
    inputs=2,
    options="BatchMatMulOptions",
)
register(
    "BatchMatMulV2",
    configure_kernel_batch_matmul_v2,
    execute_kernel_batch_matmul,
    types=SOURCE_TYPES,
    inputs=2,
)

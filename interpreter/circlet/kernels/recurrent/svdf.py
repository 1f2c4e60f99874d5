"""SVDF: a product over the features, then a filter over each feature's recent past."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import (
    require,
    require_positive,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import quantized_scaling
from circlet.kernels.recurrent.cell import require_types
from circlet.kernels.recurrent.products import (
    FLOAT_OR_HYBRID,
    check_activation,
    check_weights,
    multiply_floats,
    real_values,
    row_scales,
    stacked,
)
from circlet.kernels.recurrent.state import require_state, state_rows
from circlet.native.codegen.backends import instruction_set
from circlet.native.routine import Call
from circlet.native.routines.float_cells import ActivatedSum
from circlet.native.routines.quantized_functions import rescaled
from circlet.native.routines.svdf import TimeFilters
from circlet.runtime import Context, Node, Recorder, register
from circlet.targets.arithmetic import Sums


def configure_kernel_svdf(op: Node, context: Context) -> None:
    source, feature_weights, time_weights, *_, state = op.inputs
    bias, rank = op.optional_input(3), op.options.rank
    for tensor in (source, feature_weights, time_weights):
        require_rank(tensor, 2)
    (batch, depth), (filters, memory) = source.shape, time_weights.shape
    require_positive(rank=rank, memory=memory)
    require(
        filters % rank == 0, f"{time_weights} has {filters} filters, no multiple of rank {rank}"
    )
    require_shape(feature_weights, (filters, depth))
    require_state(op, context, state, batch, filters * memory)
    if bias is not None:
        require_shape(bias, (filters // rank,))
    require_same_type(source, op.output)
    op.output.shape = batch, filters // rank
    if source.type == "float32":
        check_activation(op.options.fused_activation_function)
        check_weights([feature_weights, time_weights], FLOAT_OR_HYBRID)
        require_types([bias, state], "float32")
    else:
        check_weights([feature_weights], ["int8"])
        require_type(time_weights, ["int16", "int8"])
        require_same_type(time_weights, state)
        require_types([bias], "int32")


def execute_kernel_svdf(op: Node, recorder: Recorder) -> None:
    if op.output.size:
        (_execute_float if op.output.type == "float32" else _execute_integer)(op, recorder)


def _execute_float(op: Node, recorder: Recorder) -> None:
    source, feature_weights, time_weights = op.inputs[:3]
    features = recorder.scratch((source.shape[0], feature_weights.shape[0]), np.float32)
    multiply_floats(op, recorder, source.array, features, [feature_weights])
    (weights,) = recorder.derive(op, "time", [time_weights], lambda: [real_values(time_weights)])
    terms = _filter(op, recorder, features, weights, 0)
    function = ActivatedSum(op.options.fused_activation_function)
    recorder.map(function, op.output.array, terms)


def _execute_integer(op: Node, recorder: Recorder) -> None:
    """As on the device, the state's zero point is added after the clamp, and no activation."""
    (source, feature_weights, time_weights, *_, state), output = op.inputs, op.output
    arithmetic = recorder.arithmetic(op, source, feature_weights)
    ratios = arithmetic.ratio(source.scale, row_scales([feature_weights]), state.scale)
    dtype = "int16" if arithmetic.new_state == "wrapped" else state.type
    limits = 0, np.iinfo(dtype).min, np.iinfo(dtype).max
    rule = arithmetic.rounding(Sums(None, False, op.options))
    scaling = quantized_scaling(rule, ratios, source.zero_point, dtype, limits)
    features = recorder.scratch((source.shape[0], len(ratios)), dtype)
    multiply(op, recorder, source.array, features, stacked([feature_weights]), scaling)
    terms = _filter(op, recorder, features, time_weights.array, state.zero_point)
    ratio = arithmetic.ratio(state.scale, time_weights.scale, output.scale)
    function, parameters = rescaled("add", output.dtype, quantized_limits(output), [0, 0], [ratio])
    recorder.map(function, output.array, terms, parameters)


def _filter(
    op: Node, recorder: Recorder, features: np.ndarray, weights: np.ndarray, zero_point: int
) -> list[np.ndarray]:
    """The two terms of each output: its weighted memories, and its bias."""
    (batch, units), rank, memory = op.output.shape, op.options.rank, weights.shape[1]
    state, bias = state_rows(op, recorder, op.inputs[-1], batch, weights.size), op.optional_input(3)
    sums = recorder.scratch((batch, units), np.float32 if state.dtype.kind == "f" else np.int32)
    lanes = min(max(1 << (rank * memory - 1).bit_length(), 4), instruction_set().code.lanes)
    record = TimeFilters.Record(features, state, weights, sums, units, rank, memory, zero_point)
    cost = 10 * sums.size + state.size // 4
    routine = TimeFilters(state.dtype.name, features.dtype.name, lanes)
    recorder.launch(Call(routine, record, batch, cost))
    return [sums, np.zeros(units, sums.dtype) if bias is None else bias.array]


register(
    "SVDF",
    configure_kernel_svdf,
    execute_kernel_svdf,
    types=("float32", "int8"),
    inputs=5,
    optional=[3],
    options="SVDFOptions",
    is_pure=False,
)

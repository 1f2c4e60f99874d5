"""PRELU and LEAKY_RELU."""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import broadcast_shape, require_same_type, require_type
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    formula_of,
    launch_map,
    operation,
    tabulate,
)
from circlet.kernels.elementwise.terms import (
    cast,
    factors_of,
    plain,
    real,
    rescaled_by,
    steps_of,
    stored_steps,
)
from circlet.native.rounding import rescale, split_multiplier
from circlet.native.routines.expression import compose, scalar
from circlet.native.routines.quantized_functions import rescaled
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_prelu(op: Node, context: Context) -> None:
    (source, slopes), output = op.inputs, op.output
    require_same_type(source, output)
    require_type(slopes, ("int8", "int16") if source.type == "int16" else (source.type,))
    output.shape = broadcast_shape(source.shape, slopes.shape)
    if source.type in FLOATS:
        op.formula = operation(op, "prelu")
    elif slopes.quantization.is_per_tensor:
        ratios = source.scale / output.scale, source.scale * slopes.scale / output.scale
        zero_points = source.zero_point, slopes.zero_point
        op.formula = rescaled("prelu", output.dtype, quantized_limits(output), zero_points, ratios)


def execute_kernel_prelu(op: Node, recorder: Recorder) -> None:
    if op.formula:
        execute_kernel_map(op, recorder)
    else:
        _launch_by_channel(op, recorder)


def configure_kernel_leaky_relu(op: Node, context: Context) -> None:
    configure_elementwise(op)
    source, output, slope = op.inputs[0], op.output, op.options.alpha
    if output.type in FLOATS:
        dtype = np.result_type(output.dtype, np.float32)
        op.formula = formula_of(op, lambda x: real("prelu", x, scalar(slope, dtype)))
        return
    if not math.isfinite(slope):
        raise DeclarationError(f"alpha is {slope}, expected a finite number")

    def stored(values: np.ndarray) -> np.ndarray:
        steps = values - source.zero_point
        above = rescale(steps, source.scale / output.scale)
        below = rescale(steps, source.scale * abs(slope) / output.scale) * int(np.sign(slope))
        return np.where(steps < 0, below, above) + output.zero_point

    op.formula = tabulate(op, context, stored)


def _launch_by_channel(op: Node, recorder: Recorder) -> None:
    """Circle gives each slope a scale of its own."""
    (source, slopes), output = op.inputs, op.output
    scales, offsets = slopes.quantization.broadcast(slopes.shape)
    factors = split_multiplier(source.scale * scales.astype(np.float64) / output.scale)
    steps, slope = steps_of(source, 0), plain("subtract", cast(1, np.int64), cast(2, np.int64))
    above = rescaled_by(steps, *factors_of(source.scale / output.scale))
    below = rescaled_by(plain("multiply", steps, slope), 3, 4)
    result = plain("where", plain("less", steps, scalar(0, np.int64)), below, above)
    operands = (source, slopes, offsets, *factors)
    launch_map(recorder, compose(stored_steps(result, output), 5), output.array, operands)


_TYPES = (*FLOATS, *QUANTIZED)
register("PRELU", configure_kernel_prelu, execute_kernel_prelu, types=_TYPES, inputs=2)
register(
    "LEAKY_RELU",
    configure_kernel_leaky_relu,
    execute_kernel_map,
    types=_TYPES,
    options="LeakyReluOptions",
)

"""PRELU and LEAKY_RELU."""

import math
from collections.abc import Callable

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import broadcast_shape, require_same_type, require_type
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    formula,
    launch_map,
    launch_or_compute,
    tabulate,
)
from circlet.native.rounding import rescale
from circlet.native.routines.quantized_functions import rescaled
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_prelu(op: Node, context: Context) -> None:
    (source, slopes), output = op.inputs, op.output
    require_same_type(source, output)
    require_type(slopes, ("int8", "int16") if source.type == "int16" else (source.type,))
    output.shape = broadcast_shape(source.shape, slopes.shape)
    if source.type == "float32":
        op.prepared = formula("prelu")
    elif source.type in QUANTIZED and slopes.quantization.is_per_tensor:
        ratios = source.scale / output.scale, source.scale * slopes.scale / output.scale
        zero_points = source.zero_point, slopes.zero_point
        op.prepared = rescaled("prelu", output.dtype, quantized_limits(output), zero_points, ratios)


def execute_kernel_prelu(op: Node, recorder: Recorder) -> None:
    launch_or_compute(op, recorder, _by_channel(op) if op.output.type in QUANTIZED else _prelu)


def configure_kernel_leaky_relu(op: Node, context: Context) -> None:
    configure_elementwise(op)
    source, output, slope = op.inputs[0], op.output, op.options.alpha
    if output.type not in QUANTIZED:
        return
    if not math.isfinite(slope):
        raise DeclarationError(f"alpha is {slope}, expected a finite number")

    def stored(values: np.ndarray) -> np.ndarray:
        steps = values - source.zero_point
        above = rescale(steps, source.scale / output.scale)
        below = rescale(steps, source.scale * abs(slope) / output.scale) * int(np.sign(slope))
        return np.where(steps < 0, below, above) + output.zero_point

    op.prepared = tabulate(op, context, stored)


def execute_kernel_leaky_relu(op: Node, recorder: Recorder) -> None:
    slope = np.array(op.options.alpha, np.float32)
    if op.output.type == "float32":
        launch_map(op, recorder, *formula("prelu"), [op.inputs[0].array, slope])
    else:
        launch_or_compute(op, recorder, lambda values: _prelu(values, slope))


def _prelu(values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    return np.where(values < 0, values * slopes, values)


def _by_channel(op: Node) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """Circle gives each slope a scale of its own."""
    (source, slopes), output = op.inputs, op.output
    scales, offsets = slopes.quantization.broadcast(slopes.shape)
    ratios = source.scale * scales.astype(np.float64) / output.scale
    zero_point, low, high = quantized_limits(output)

    def stored(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
        steps = values - np.int64(source.zero_point)
        above = rescale(steps, source.scale / output.scale)
        below = rescale(steps * (factors - offsets), ratios)
        return np.clip(np.where(steps < 0, below, above) + zero_point, low, high)

    return stored


_TYPES = (*FLOATS, *QUANTIZED)
register("PRELU", configure_kernel_prelu, execute_kernel_prelu, types=_TYPES, inputs=2)
register(
    "LEAKY_RELU",
    configure_kernel_leaky_relu,
    execute_kernel_leaky_relu,
    types=_TYPES,
    options="LeakyReluOptions",
)

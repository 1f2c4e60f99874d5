"""From real values, or from another quantisation, to the values that a tensor stores."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.mapping import Native, tabulate
from circlet.model.element_types import integer_range
from circlet.native.rounding import rescale, round_away
from circlet.native.routines.quantized_functions import rescaled
from circlet.runtime import Context, Node, Recorder, Tensor


def requantizer(op: Node, context: Context, limits: tuple[int, int, int]) -> Native:
    """From the quantisation of the operator's input to its output's."""
    source, output = op.inputs[0], op.output
    ratio, offset = source.scale / output.scale, source.zero_point
    if source.dtype.itemsize == output.dtype.itemsize == 1:
        zero_point, low, high = limits
        return tabulate(
            op, context, lambda x: np.clip(rescale(x - offset, ratio) + zero_point, low, high)
        )
    return rescaled("identity", output.dtype, limits, [offset], [ratio])


def quantized_like_output(op: Node, recorder: Recorder, source: Tensor) -> np.ndarray:
    """For execute: an input's values in the output's quantisation, for operators that pick values.

    The peers take them as they are, which is right only if the two quantisations agree.
    """
    output = op.output
    if output.type not in QUANTIZED or not (source.is_quantized and output.is_quantized):
        return source.array
    if (source.scale, source.zero_point) == (output.scale, output.zero_point):
        return source.array
    limits, ratio = quantized_limits(output), source.scale / output.scale
    function, parameters = rescaled("identity", output.dtype, limits, [source.zero_point], [ratio])
    converted = recorder.scratch(source.shape, source.dtype)
    recorder.map(function, converted, [source.array], parameters)
    return converted


def quantize_values(real: np.ndarray, tensor: Tensor) -> np.ndarray:
    """Real values as `tensor` stores them. The division is in float32; NaN is the lowest value."""
    scales, zero_points = tensor.quantization.broadcast(real.shape)
    low, high = integer_range(tensor.type)
    steps = round_away(real.astype(np.float32) / scales) + zero_points
    return np.minimum(np.fmax(steps, low), high).astype(tensor.dtype)

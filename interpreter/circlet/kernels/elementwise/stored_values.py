"""From real values, or from another quantisation, to the values that a tensor stores."""

from collections.abc import Iterable

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.mapping import (
    tabulate,
)
from circlet.model.element_types import integer_range
from circlet.native.rounding import rescale, round_away
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Argument, Term
from circlet.native.routines.quantized_functions import Dequantize, Quantize, rescaled
from circlet.runtime import Context, Node, Tensor


def requantizer(op: Node, context: Context, limits: tuple[int, int, int]) -> Formula:
    """From the quantisation of the operator's input to its output's."""
    source, output = op.inputs[0], op.output
    ratio, offset = source.scale / output.scale, source.zero_point
    if source.dtype.itemsize == output.dtype.itemsize == 1:
        zero_point, low, high = limits
        return tabulate(
            op, context, lambda x: np.clip(rescale(x - offset, ratio) + zero_point, low, high)
        )
    return rescaled("identity", output.dtype, limits, [offset], [ratio])


def quantizer(
    output: Tensor, scale: float, zero_point: int, quotient_type: str = "float32"
) -> Formula:
    """From float32."""
    parameters = zero_point, *integer_range(output.type), _bits(scale)
    return Formula(Quantize(output.dtype.name, quotient_type), np.array(parameters, np.int32))


def dequantizer(source: Tensor) -> Formula:
    """To float32, from 16 bits at most."""
    return Formula(Dequantize(), np.array([source.zero_point, _bits(source.scale)], np.int32))


def _bits(scale: float) -> int:
    return int(np.float32(scale).view(np.int32))


def quantized_like_output(op: Node, arguments: Iterable[Argument]) -> list[Argument]:
    """The inputs in the output's quantisation, for operators that pick values.

    The peers take them as they are, which is right only if the quantisations agree.
    """
    return [_like(op.output, *pair) for pair in zip(op.inputs, arguments, strict=True)]


def _like(output: Tensor, source: Tensor, argument: Argument) -> Argument:
    if source.type not in QUANTIZED or not (source.is_quantized and output.is_quantized):
        return argument
    if (source.scale, source.zero_point) == (output.scale, output.zero_point):
        return argument
    limits, ratio = quantized_limits(output), source.scale / output.scale
    return Term(rescaled("identity", output.dtype, limits, [source.zero_point], [ratio]), argument)


def quantize_values(real: np.ndarray, tensor: Tensor) -> np.ndarray:
    """Real values as `tensor` stores them. The division is in float32; NaN is the lowest value."""
    scales, zero_points = tensor.quantization.broadcast(real.shape)
    low, high = integer_range(tensor.type)
    steps = round_away(real.astype(np.float32) / scales) + zero_points
    return np.minimum(np.fmax(steps, low), high).astype(tensor.dtype)

"""HARD_SWISH."""

import numpy as np

from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    operation,
    tabulate,
)
from circlet.kernels.elementwise.real_values import tabulate_curve
from circlet.native.rounding import (
    multiply_high,
    saturate_16,
    shift_away,
    shorten_multiplier,
    split_multiplier,
)
from circlet.runtime import Context, Node, Tensor, register


def configure_kernel_hard_swish(op: Node, context: Context) -> None:
    configure_elementwise(op)
    source, output = op.inputs[0], op.output
    if output.type in FLOATS:
        op.formula = operation(op, "hard_swish")
    elif output.dtype.itemsize == 1 and source.scale < 128 * output.scale:
        op.formula = tabulate(op, context, lambda values: _in_16_bits(values, source, output))
    else:  # no peer has a rule for these
        op.formula = tabulate_curve(op, context, _hard_swish)


def _hard_swish(x: np.ndarray) -> np.ndarray:
    return x * (np.clip(x + 3, 0, 6) / 6)


def _in_16_bits(values: np.ndarray, source: Tensor, output: Tensor) -> np.ndarray:
    fine, fine_scale = (values - source.zero_point) << 7, source.scale / 128
    gate = (_gate(fine, fine_scale) + 32768) >> 1
    multiplier, exponent = split_multiplier(fine_scale / output.scale)
    product = gate * _multiply_high(fine, multiplier)
    return shift_away(np.sign(product) * (np.abs(product) >> 15), -exponent) + output.zero_point


def _gate(fine: np.ndarray, scale: float) -> np.ndarray:
    """Real values from -3 to 3, spread over the range of int16."""
    multiplier, exponent = split_multiplier(scale / (3 / 32768))
    if exponent <= 0:
        return shift_away(_multiply_high(fine, multiplier), -exponent)
    shifted = saturate_16(fine << min(int(exponent) - 1, 16))
    return saturate_16(2 * _multiply_high(shifted, multiplier))


def _multiply_high(values: np.ndarray, multiplier: np.ndarray) -> np.ndarray:
    return multiply_high(values, shorten_multiplier(multiplier), 15)


register(
    "HARD_SWISH",
    configure_kernel_hard_swish,
    execute_kernel_map,
    types=(*FLOATS, *QUANTIZED),
)

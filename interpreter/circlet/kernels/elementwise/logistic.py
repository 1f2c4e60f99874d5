"""LOGISTIC and TANH."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    operation,
    tabulate,
)
from circlet.kernels.elementwise.real_values import Curve, in_double, tabulate_curve
from circlet.kernels.elementwise.sigmoid_table import (
    is_power_of_two,
    logistic_at,
    positions,
    tanh_at,
)
from circlet.native.codegen.fixed_point import exp_of_negative, one_over_one_plus, two_over_one_plus
from circlet.native.rounding import (
    INT32_MAX,
    rescale_twice,
    saturate_32,
    shift_away,
    split_multiplier,
)
from circlet.native.routines.elementwise import Formula
from circlet.runtime import Context, Node, Tensor, register


class _Sigmoid(NamedTuple):
    real: Curve
    int8: Callable[[np.ndarray], np.ndarray]  # of a number with 27 fraction bits
    int8_output: tuple[int, int]  # the power of two that is its scale, and its zero point
    int16: Callable[[np.ndarray], np.ndarray]
    int16_powers: tuple[int, ...]  # input scales that need no multiplier


def _logistic_int8(value: np.ndarray) -> np.ndarray:
    upper_half = one_over_one_plus(exp_of_negative(-np.abs(value), 4))
    result = np.select([value > 0, value < 0], [upper_half, INT32_MAX - upper_half], 2**30)
    return shift_away(result, 23) - 128


def _tanh_int8(value: np.ndarray) -> np.ndarray:
    size = saturate_32(4 * (two_over_one_plus(exp_of_negative(-np.abs(value), 5)) - 2**29))
    return shift_away(np.sign(value) * size, 24)


def _logistic(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + in_double(np.exp)(-x))


_SIGMOIDS = {
    "LOGISTIC": _Sigmoid(_logistic, _logistic_int8, (-8, -128), logistic_at, (-12,)),
    "TANH": _Sigmoid(in_double(np.tanh), _tanh_int8, (-7, 0), tanh_at, (-12, -11)),
}


def configure_kernel_sigmoid(op: Node, context: Context) -> None:
    configure_elementwise(op)
    if op.output.type in FLOATS:
        op.formula = operation(op, op.name.lower())
    else:
        op.formula = _table(op, context, _SIGMOIDS[op.name])


def _table(op: Node, context: Context, sigmoid: _Sigmoid) -> Formula:
    """tflite-micro's rules each assume one quantisation of the output."""
    source, output = op.inputs[0], op.output
    scale, offset = source.scale, source.zero_point
    if context.arithmetic(op, source, output).curve == "truncated float":
        return tabulate(op, context, lambda x: _truncated(sigmoid.real, x - offset, scale, output))
    power, zero_point = (-15, 0) if output.type == "int16" else sigmoid.int8_output
    is_usual = is_power_of_two(output.scale, power) and output.zero_point == zero_point
    if output.type == "uint8" or not is_usual:
        return tabulate_curve(op, context, sigmoid.real)
    if output.type == "int8":
        return tabulate(op, context, lambda x: _saturating(sigmoid.int8, x - offset, scale))
    powers = sigmoid.int16_powers
    return tabulate(op, context, lambda x: sigmoid.int16(positions(x - offset, scale, powers)))


def _truncated(function: Curve, steps: np.ndarray, scale: float, output: Tensor) -> np.ndarray:
    real = function(steps.astype(np.float32) * np.float32(scale))
    return np.trunc(real / np.float32(output.scale) + np.float32(output.zero_point))


def _saturating(function: Curve, steps: np.ndarray, scale: float) -> np.ndarray:
    multiplier, exponent = split_multiplier(scale * 2**27)
    # tflite-micro lets the radius reach 0, and then saturates even an input of zero.
    radius = max(np.floor(15 * 2.0 ** (27 - exponent)), 1)
    value = rescale_twice(steps * (np.abs(steps) < radius), multiplier, exponent)
    return np.select([steps <= -radius, steps >= radius], [-128, 127], function(value))


for _name in _SIGMOIDS:
    register(_name, configure_kernel_sigmoid, execute_kernel_map, types=(*FLOATS, *QUANTIZED))

"""DIV, FLOOR_DIV and FLOOR_MOD."""

import numpy as np

from circlet.errors import ModelError
from circlet.kernels.activation import finish_activation, quantized_limits, real_range
from circlet.kernels.checks import require
from circlet.kernels.element_types import NUMBERS
from circlet.kernels.elementwise.mapping import (
    Binary,
    clamped,
    configure_elementwise,
    formula,
    is_quantized,
    launch_or_compute,
    plain_formula,
)
from circlet.kernels.elementwise.real_values import rounded_once
from circlet.native.codegen.fixed_point import bit_length, one_over_one_plus
from circlet.native.rounding import multiply_high, shift_away, split_multiplier
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_div(op: Node, context: Context) -> None:
    configure_elementwise(op)
    real_range(op.options.fused_activation_function)
    if op.output.type == "float32":
        op.prepared = formula("divide", op.options.fused_activation_function)


def execute_kernel_div(op: Node, recorder: Recorder) -> None:
    activation = op.options.fused_activation_function
    if is_quantized(op):
        function = _quantized_quotient(op, activation)
    else:
        is_real = op.output.dtype.kind == "f"
        function = clamped(op, np.divide if is_real else _truncated_quotient, activation)
    launch_or_compute(op, recorder, _refusing_zero(op, function))
    finish_activation(recorder, op.output, activation)


def configure_kernel_floor_division(op: Node, context: Context) -> None:
    configure_elementwise(op)
    divisor = op.inputs[1]
    # The native form has no way to refuse a zero.
    if op.output.type == "int32" and divisor.is_constant and divisor.array.all():
        op.prepared = plain_formula(op, "floor_divide" if op.name == "FLOOR_DIV" else "remainder")


def execute_kernel_floor_division(op: Node, recorder: Recorder) -> None:
    function: Binary = _floored_quotient if op.name == "FLOOR_DIV" else np.remainder
    if is_quantized(op):
        function = rounded_once(op, function)
    launch_or_compute(op, recorder, _refusing_zero(op, function))


def _refusing_zero(op: Node, function: Binary) -> Binary:
    """Integers have no infinity to give."""
    divisor = op.inputs[1]
    if divisor.dtype.kind == "f":
        return function
    zero = divisor.zero_point if is_quantized(op) else 0
    require(not is_quantized(op) or divisor.scale, f"division by zero: {divisor} has the scale 0")

    def checked(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if len(places := np.argwhere(right == zero)):
            raise ModelError(f"division by zero: {divisor} is {zero} at {places[0].tolist()}")
        return function(left, right)

    return checked


def _truncated_quotient(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left - np.fmod(left, right)) // right


def _floored_quotient(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if left.dtype.kind != "f":
        return left // right
    return np.floor(np.divide(left, right, dtype=np.float64))


def _quantized_quotient(op: Node, activation: str) -> Binary:
    """The dividend, moved to the top of 32 bits, times the divisor's reciprocal."""
    left, right = op.inputs
    ratio = left.scale / ((right.scale or 1.0) * op.output.scale)
    multiplier, exponent = split_multiplier(ratio)
    zero_point, low, high = quantized_limits(op.output, activation)

    def divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        divisor = y - np.int64(right.zero_point)
        dividend, divisor = (x - np.int64(left.zero_point)) * np.sign(divisor), np.abs(divisor)
        length = bit_length(divisor)
        reciprocal = one_over_one_plus((divisor << (32 - length)) - 2**31)
        headroom = 31 - bit_length(np.maximum(dividend, ~dividend))
        quotient = multiply_high(multiply_high(dividend << headroom, reciprocal), multiplier)
        # The peers leave a shift outside 0 to 31 undefined. Below 0 the result saturates anyway.
        shift = np.clip(headroom + length - 1 - exponent, 0, 40)
        return np.clip(shift_away(quotient, shift) + zero_point, low, high)

    return divide


register(
    "DIV", configure_kernel_div, execute_kernel_div, types=NUMBERS, inputs=2, options="DivOptions"
)
for _name in ("FLOOR_DIV", "FLOOR_MOD"):
    register(
        _name,
        configure_kernel_floor_division,
        execute_kernel_floor_division,
        types=NUMBERS,
        inputs=2,
    )

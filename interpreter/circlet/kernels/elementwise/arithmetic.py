"""ADD, SUB, MUL and SQUARED_DIFFERENCE."""

import numpy as np

from circlet.kernels.activation import quantized_limits, real_range
from circlet.kernels.checks import broadcast_shape, require_same_type
from circlet.kernels.element_types import COMPLEX, NUMBERS
from circlet.kernels.elementwise.complex_parts import launch_complex_arithmetic
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    formula_of,
    is_quantized,
    operation,
    sum_ratios,
)
from circlet.kernels.elementwise.terms import plain, rescaled_by, steps_of, stored_steps
from circlet.native.rounding import rescale
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Term, scalar
from circlet.native.routines.linear_sum import Plane, fit_linear_sum
from circlet.native.routines.quantized_functions import rescaled
from circlet.runtime import Context, Node, Recorder, register
from circlet.targets.arithmetic import Arithmetic

# The name of each one's function, and of its options.
_OPERATIONS = {
    "ADD": ("add", "AddOptions"),
    "SUB": ("subtract", "SubOptions"),
    "MUL": ("multiply", "MulOptions"),
    "SQUARED_DIFFERENCE": ("squared_difference", None),
}


def configure_kernel_arithmetic(op: Node, context: Context) -> None:
    left, right = op.inputs
    require_same_type(left, right, *([] if _is_narrowing(op) else op.outputs))
    op.output.shape = broadcast_shape(left.shape, right.shape)
    activation = _activation(op)
    real_range(activation)
    if is_quantized(op):
        arithmetic = context.arithmetic(op, left, op.output)
        op.formula = context.remember(
            op, _is_large_byte_sum(op), lambda: _quantized(op, arithmetic)
        )
    elif left.type not in COMPLEX:
        name = _OPERATIONS[op.name][0]
        op.formula = context.remember(op, name, lambda: operation(op, name, activation))


def execute_kernel_arithmetic(op: Node, recorder: Recorder) -> None:
    if op.formula:
        execute_kernel_map(op, recorder)
    else:
        launch_complex_arithmetic(op, recorder, _OPERATIONS[op.name][0], _activation(op))


def _activation(op: Node) -> str:
    return op.options.fused_activation_function if _OPERATIONS[op.name][1] else "NONE"


def _quantized(op: Node, arithmetic: Arithmetic) -> Formula:
    (left, right), name = op.inputs, _OPERATIONS[op.name][0]
    limits = quantized_limits(op.output, _activation(op), arithmetic.is_symmetric)
    if op.name == "MUL":
        shift, ratios = 0, [left.scale * right.scale / op.output.scale]
        if _is_narrowing(op) and ratios == [2.0**-23]:
            return formula_of(op, lambda *_: _product_of_fractions(op))
    elif op.name == "SQUARED_DIFFERENCE":
        shift = 0 if left.type == "int16" else 7
        ratios = sum_ratios(op, shift, power=2)
    else:
        shift = arithmetic.sum_shift
        ratios = sum_ratios(op, shift)
        if ratios[0] >= 1:  # the peers abort
            return operation(op, name, _activation(op))
        if _is_large_byte_sum(op) and (linear := _as_linear_sum(op, limits, shift)):
            return linear
    zero_points = [left.zero_point, right.zero_point]
    return rescaled(name, op.output.dtype, limits, zero_points, ratios, shift)


def _is_large_byte_sum(op: Node) -> bool:
    """Fitting takes a fifth of a millisecond, which a small operator would not win back."""
    return op.name in ("ADD", "SUB") and op.output.dtype.itemsize == 1 and op.output.size >= 2048


def _as_linear_sum(op: Node, limits: tuple[int, int, int], shift: int) -> Formula | None:
    (left, right), sign = op.inputs, 1 if op.name == "ADD" else -1
    result_ratio, *ratios = sum_ratios(op, shift)
    if result_ratio < 2**-31:  # its multiplier may be 0
        return None
    zero_point, low, high = limits

    def exact(*operands: np.ndarray) -> np.ndarray:
        steps = np.array(operands) - [[left.zero_point], [right.zero_point]]
        first, second = rescale(steps << shift, np.array(ratios)[:, None])
        return rescale(first + sign * second, result_ratio) + zero_point

    slopes = left.scale / op.output.scale, sign * right.scale / op.output.scale
    intercept = zero_point + 0.5 - slopes[0] * left.zero_point - slopes[1] * right.zero_point
    # In steps of the common scale, each of the three rescalings is less than 2 off.
    return fit_linear_sum(
        exact, op.output.dtype, Plane(slopes, intercept, 6 * result_ratio, low, high)
    )


def _is_narrowing(op: Node) -> bool:
    """LiteRT multiplies int16 into 8 bits too, for the gates of an unrolled LSTM."""
    types = op.inputs[0].type, op.output.type
    return (
        op.name == "MUL" and is_quantized(op) and types in (("int16", "int8"), ("int16", "uint8"))
    )


def _product_of_fractions(op: Node) -> Term:
    """From 30 fraction bits to 15, and then to 7."""
    product = plain("multiply", *map(steps_of, op.inputs, range(2)))
    steps = rescaled_by(product, scalar(2**16, np.int64), scalar(-8, np.int64))
    return stored_steps(steps, op.output, _activation(op))


for _name, (_, _options) in _OPERATIONS.items():
    register(
        _name,
        configure_kernel_arithmetic,
        execute_kernel_arithmetic,
        types=(*NUMBERS, *COMPLEX) if _options else NUMBERS,
        inputs=2,
        options=_options,
    )

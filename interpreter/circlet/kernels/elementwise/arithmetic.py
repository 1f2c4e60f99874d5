"""ADD, SUB, MUL and SQUARED_DIFFERENCE."""

from typing import NamedTuple

import numpy as np

from circlet.kernels.activation import finish_activation, quantized_limits, real_range
from circlet.kernels.checks import broadcast_shape, require_same_type
from circlet.kernels.element_types import COMPLEX, NUMBERS
from circlet.kernels.elementwise.mapping import (
    Binary,
    Native,
    clamped,
    formula,
    is_quantized,
    launch_or_compute,
    plain_formula,
    sum_ratios,
)
from circlet.kernels.elementwise.real_values import rounded_once
from circlet.native.rounding import rescale, rescale_twice
from circlet.native.routines.linear_sum import fit_linear_sum
from circlet.native.routines.plain_functions import PLAIN_FORMULAS
from circlet.native.routines.quantized_functions import rescaled
from circlet.runtime import Context, Node, Recorder, register

_BYTE_SHIFT = 20  # the fraction bits that 8-bit operands get in a sum


class _Operation(NamedTuple):
    formula: str
    function: Binary
    options: str | None


_OPERATIONS = {
    "ADD": _Operation("add", np.add, "AddOptions"),
    "SUB": _Operation("subtract", np.subtract, "SubOptions"),
    "MUL": _Operation("multiply", np.multiply, "MulOptions"),
    "SQUARED_DIFFERENCE": _Operation("squared_difference", lambda x, y: np.square(x - y), None),
}


def configure_kernel_arithmetic(op: Node, context: Context) -> None:
    left, right = op.inputs
    require_same_type(left, right, *([] if _is_narrowing(op) else op.outputs))
    op.output.shape = broadcast_shape(left.shape, right.shape)
    name, activation = _OPERATIONS[op.name].formula, _activation(op)
    real_range(activation)
    if is_quantized(op):
        op.prepared = _quantized(op)
        if op.prepared and _is_large_byte_sum(op):
            op.prepared = context.remember(op, "linear", lambda: _as_linear_sum(op)) or op.prepared
    elif left.type == "float32":
        op.prepared = formula(name, activation)
    elif activation == "NONE" and name in PLAIN_FORMULAS:
        op.prepared = plain_formula(op, name)


def execute_kernel_arithmetic(op: Node, recorder: Recorder) -> None:
    function, activation = _OPERATIONS[op.name].function, _activation(op)
    if not is_quantized(op):
        function = clamped(op, function, activation)
    elif _is_narrowing(op):
        function = _product_of_fractions(op)
    else:
        function = rounded_once(op, function, activation)
    launch_or_compute(op, recorder, function)
    finish_activation(recorder, op.output, activation)


def _activation(op: Node) -> str:
    return op.options.fused_activation_function if _OPERATIONS[op.name].options else "NONE"


def _quantized(op: Node) -> Native | None:
    left, right = op.inputs
    limits, is_wide = quantized_limits(op.output, _activation(op)), left.type == "int16"
    if op.name == "MUL":
        shift, ratios = 0, [left.scale * right.scale / op.output.scale]
        if _is_narrowing(op) and ratios == [2.0**-23]:
            return None
    elif op.name == "SQUARED_DIFFERENCE":
        shift = 0 if is_wide else 7
        ratios = sum_ratios(op, shift, power=2)
    else:
        shift = 15 if is_wide else _BYTE_SHIFT
        ratios = sum_ratios(op, shift)
        if ratios[0] >= 1:  # the peers abort
            return None
    zero_points = [left.zero_point, right.zero_point]
    name = _OPERATIONS[op.name].formula
    return rescaled(name, op.output.dtype, limits, zero_points, ratios, shift)


def _is_large_byte_sum(op: Node) -> bool:
    """Fitting takes about a millisecond, which a small operator would not win back."""
    return op.name in ("ADD", "SUB") and op.output.dtype.itemsize == 1 and op.output.size >= 2048


def _as_linear_sum(op: Node) -> Native | None:
    dtype, sign = op.output.dtype, 1 if op.name == "ADD" else -1
    values = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    result_ratio, *ratios = sum_ratios(op, _BYTE_SHIFT)
    left, right = (
        rescale((values - tensor.zero_point) << _BYTE_SHIFT, ratio)
        for tensor, ratio in zip(op.inputs, ratios, strict=True)
    )
    zero_point, low, high = quantized_limits(op.output, _activation(op))
    results = rescale(np.add.outer(left, sign * right), result_ratio) + zero_point
    first, second = (tensor.scale / op.output.scale for tensor in op.inputs)
    return fit_linear_sum(np.clip(results, low, high), dtype, (first, sign * second), low, high)


def _is_narrowing(op: Node) -> bool:
    """LiteRT multiplies int16 into 8 bits too, for the gates of an unrolled LSTM."""
    types = op.inputs[0].type, op.output.type
    return (
        op.name == "MUL" and is_quantized(op) and types in (("int16", "int8"), ("int16", "uint8"))
    )


def _product_of_fractions(op: Node) -> Binary:
    """From 30 fraction bits to 15, and then to 7."""
    zero_point, low, high = quantized_limits(op.output, _activation(op))
    left, right = (np.int64(tensor.zero_point) for tensor in op.inputs)
    return lambda x, y: np.clip(
        rescale_twice((x - left) * (y - right), 2**16, -8) + zero_point, low, high
    )


for _name, _operation in _OPERATIONS.items():
    register(
        _name,
        configure_kernel_arithmetic,
        execute_kernel_arithmetic,
        types=(*NUMBERS, *COMPLEX) if _operation.options else NUMBERS,
        inputs=2,
        options=_operation.options,
    )

"""DIV, FLOOR_DIV and FLOOR_MOD."""

import numpy as np

from circlet.kernels.activation import real_range
from circlet.kernels.checks import require
from circlet.kernels.element_types import NUMBERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    forbid,
    is_quantized,
    operation,
)
from circlet.kernels.elementwise.terms import (
    factors_of,
    steps_of,
    stored_steps,
)
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Term, compose
from circlet.native.routines.quantized_functions import Quotient
from circlet.runtime import Context, Node, register


def configure_kernel_div(op: Node, context: Context) -> None:
    configure_elementwise(op)
    real_range(activation := op.options.fused_activation_function)
    if is_quantized(op):
        _refuse_zero(op, compose(_quantized_quotient(op, activation), 2))
    else:
        _refuse_zero(op, operation(op, "divide", activation))


def configure_kernel_floor_division(op: Node, context: Context) -> None:
    configure_elementwise(op)
    name = "floor_divide" if op.name == "FLOOR_DIV" else "remainder"
    _refuse_zero(op, operation(op, name))


def _refuse_zero(op: Node, formula: Formula) -> None:
    """Integers have no infinity to give."""
    divisor = op.inputs[1]
    if divisor.dtype.kind == "f":
        op.formula = formula
        return
    zero, name = divisor.zero_point if is_quantized(op) else 0, str(divisor)
    require(not is_quantized(op) or divisor.scale, f"division by zero: {name} has the scale 0")

    def explain(values: np.ndarray) -> str:
        return f"division by zero: {name} is {zero} at {np.argwhere(values == zero)[0].tolist()}"

    forbid(op, formula, zero, zero, explain)


def _quantized_quotient(op: Node, activation: str) -> Term:
    left, right = op.inputs
    factors = factors_of(left.scale / ((right.scale or 1.0) * op.output.scale))
    steps = Term(Formula(Quotient()), steps_of(left, 0), steps_of(right, 1), *factors)
    return stored_steps(steps, op.output, activation)


register(
    "DIV", configure_kernel_div, execute_kernel_map, types=NUMBERS, inputs=2, options="DivOptions"
)
for _name in ("FLOOR_DIV", "FLOOR_MOD"):
    register(_name, configure_kernel_floor_division, execute_kernel_map, types=NUMBERS, inputs=2)

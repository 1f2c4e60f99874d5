"""POW and ATAN2."""

import numpy as np

from circlet.kernels.element_types import FLOATS, INDICES
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    forbid,
    formula_of,
    operation,
)
from circlet.kernels.elementwise.terms import (
    real,
)
from circlet.native.routines.expression import Argument, Term
from circlet.runtime import Context, Node, register


def configure_kernel_pow(op: Node, context: Context) -> None:
    configure_elementwise(op)
    exponent = op.inputs[1]
    if op.output.type not in FLOATS:
        lowest = np.iinfo(exponent.dtype).min
        forbid(op, operation(op, "power"), lowest, -1, _explain_negative)
    elif exponent.is_constant and exponent.size == 1:
        op.formula = formula_of(op, lambda x, y: raised(x, y, exponent.array.item()))
    else:
        op.formula = operation(op, "power")


def configure_kernel_atan2(op: Node, context: Context) -> None:
    configure_elementwise(op)
    op.formula = operation(op, "atan2")


def raised(base: Argument, exponent: Argument, number: float) -> Term:
    """To an exponent that is known to be `number`."""
    if number == 2:
        return real("square", base)
    return (
        real("multiply", real("square", base), base)
        if number == 3
        else real("power", base, exponent)
    )


def _explain_negative(exponents: np.ndarray) -> str:
    return f"an integer's exponent is {exponents.min()}, expected at least 0"


register("POW", configure_kernel_pow, execute_kernel_map, types=(*FLOATS, *INDICES), inputs=2)
register("ATAN2", configure_kernel_atan2, execute_kernel_map, types=FLOATS, inputs=2)

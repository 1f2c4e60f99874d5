"""MAXIMUM and MINIMUM."""

from circlet.kernels.element_types import NUMBERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    formula_of,
)
from circlet.kernels.elementwise.stored_values import quantized_like_output
from circlet.kernels.elementwise.terms import arithmetic
from circlet.runtime import Context, Node, register


def configure_kernel_extreme(op: Node, context: Context) -> None:
    configure_elementwise(op)
    op.formula = formula_of(
        op, lambda *x: arithmetic(op.name.lower(), op.output, *quantized_like_output(op, x))
    )


for _name in ("MAXIMUM", "MINIMUM"):
    register(_name, configure_kernel_extreme, execute_kernel_map, types=NUMBERS, inputs=2)

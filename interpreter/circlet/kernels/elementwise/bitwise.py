"""The logical and the bitwise operators."""

from circlet.kernels.element_types import INTEGERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    formula_of,
)
from circlet.kernels.elementwise.terms import arithmetic
from circlet.runtime import Context, Node, register

_OPERATORS = {  # the types and the number of inputs
    "LOGICAL_AND": (("bool",), 2),
    "LOGICAL_OR": (("bool",), 2),
    "LOGICAL_NOT": (("bool",), 1),
    "BITWISE_XOR": (INTEGERS, 2),
    "RIGHT_SHIFT": (INTEGERS, 2),
}


def configure_kernel_bitwise(op: Node, context: Context) -> None:
    configure_elementwise(op)
    op.formula = formula_of(op, lambda *x: arithmetic(op.name.lower(), op.output, *x))


for _name, (_types, _count) in _OPERATORS.items():
    register(_name, configure_kernel_bitwise, execute_kernel_map, types=_types, inputs=_count)

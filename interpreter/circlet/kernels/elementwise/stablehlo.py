"""StableHLO's element-wise operators, which do not broadcast."""

from circlet.kernels.checks import require_shape
from circlet.kernels.element_types import INTEGERS, NUMBERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    formula_of,
    operation,
)
from circlet.kernels.elementwise.terms import arithmetic
from circlet.runtime import Context, Node, register

_ARITHMETIC = {
    "STABLEHLO_ADD": "add",
    "STABLEHLO_MULTIPLY": "multiply",
    "STABLEHLO_MAXIMUM": "maximum",
    "STABLEHLO_MINIMUM": "minimum",
}
_FUNCTIONS = {**_ARITHMETIC, "STABLEHLO_AND": "bitwise_and", "STABLEHLO_SHIFT_LEFT": "left_shift"}
_TYPES = {"STABLEHLO_AND": (*INTEGERS, "bool"), "STABLEHLO_SHIFT_LEFT": INTEGERS}


def configure_kernel_stablehlo(op: Node, context: Context) -> None:
    require_shape(op.inputs[1], op.inputs[0].shape)
    configure_elementwise(op)
    name = _FUNCTIONS[op.name]
    if op.output.type == "bool":
        name = "logical_or" if name in ("add", "maximum") else "logical_and"
    if op.name in _ARITHMETIC:
        op.formula = operation(op, name)
    else:  # of the stored values, whatever their scales
        op.formula = formula_of(op, lambda *x: arithmetic(name, op.output, *x))


for _name in _FUNCTIONS:
    register(
        _name,
        configure_kernel_stablehlo,
        execute_kernel_map,
        types=_TYPES.get(_name, (*NUMBERS, "bool")),
        inputs=2,
    )

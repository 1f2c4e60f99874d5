"""StableHLO's element-wise operators, which do not broadcast."""

import numpy as np

from circlet.kernels.checks import require_shape
from circlet.kernels.element_types import INTEGERS, NUMBERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    is_quantized,
    launch_or_compute,
    plain_formula,
)
from circlet.kernels.elementwise.real_values import rounded_once
from circlet.runtime import Context, Node, Recorder, register

_ARITHMETIC = {
    "STABLEHLO_ADD": np.add,
    "STABLEHLO_MULTIPLY": np.multiply,
    "STABLEHLO_MAXIMUM": np.maximum,
    "STABLEHLO_MINIMUM": np.minimum,
}
_FUNCTIONS = {
    **_ARITHMETIC,
    "STABLEHLO_AND": np.bitwise_and,
    "STABLEHLO_SHIFT_LEFT": np.left_shift,  # gives 0 for a count outside the type's width
}
_TYPES = {"STABLEHLO_AND": (*INTEGERS, "bool"), "STABLEHLO_SHIFT_LEFT": INTEGERS}


def configure_kernel_stablehlo(op: Node, context: Context) -> None:
    require_shape(op.inputs[1], op.inputs[0].shape)
    configure_elementwise(op)
    if op.name in _ARITHMETIC and op.output.type != "bool" and not is_quantized(op):
        op.prepared = plain_formula(op, _ARITHMETIC[op.name].__name__)


def execute_kernel_stablehlo(op: Node, recorder: Recorder) -> None:
    function = _FUNCTIONS[op.name]
    is_real = op.name in _ARITHMETIC and is_quantized(op)
    launch_or_compute(op, recorder, rounded_once(op, function) if is_real else function)


for _name in _FUNCTIONS:
    register(
        _name,
        configure_kernel_stablehlo,
        execute_kernel_stablehlo,
        types=_TYPES.get(_name, (*NUMBERS, "bool")),
        inputs=2,
    )

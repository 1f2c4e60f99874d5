"""MAXIMUM and MINIMUM."""

import numpy as np

from circlet.kernels.element_types import NUMBERS
from circlet.kernels.elementwise.mapping import configure_elementwise, launch_map, plain_formula
from circlet.kernels.elementwise.stored_values import quantized_like_output
from circlet.runtime import Context, Node, Recorder, register

_FUNCTIONS = {"MAXIMUM": np.maximum, "MINIMUM": np.minimum}


def configure_kernel_extreme(op: Node, context: Context) -> None:
    configure_elementwise(op)


def execute_kernel_extreme(op: Node, recorder: Recorder) -> None:
    function = _FUNCTIONS[op.name]
    operands = [quantized_like_output(op, recorder, tensor) for tensor in op.inputs]
    if native := plain_formula(op, function.__name__):
        launch_map(op, recorder, *native, operands)
    else:
        recorder.compute(op, lambda *_: function(*operands))


for _name in _FUNCTIONS:
    register(_name, configure_kernel_extreme, execute_kernel_extreme, types=NUMBERS, inputs=2)

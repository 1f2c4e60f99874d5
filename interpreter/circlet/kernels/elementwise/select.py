"""SELECT and SELECT_V2."""

import numpy as np

from circlet.kernels.checks import broadcast_shape, require, require_same_type, require_type
from circlet.kernels.element_types import ANY
from circlet.kernels.elementwise.mapping import launch_map
from circlet.kernels.elementwise.stored_values import quantized_like_output
from circlet.native.routines.plain_functions import PlainFunction
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_select(op: Node, context: Context) -> None:
    condition, chosen, other = op.inputs
    require_type(condition, ("bool",))
    require_same_type(chosen, other, op.output)
    shapes = [tensor.shape for tensor in op.inputs]
    are_single = all(tensor.size == 1 for tensor in op.inputs)
    if op.name == "SELECT_V2" or are_single:
        op.output.shape = broadcast_shape(*shapes)
        return
    require(
        chosen.shape == other.shape and condition.shape in ((), chosen.shape[:1], chosen.shape),
        f"the shapes are {', '.join(str(list(shape)) for shape in shapes)}; expected values of "
        "one shape, and one condition in all, for each row or for each value",
    )
    op.output.shape = chosen.shape


def execute_kernel_select(op: Node, recorder: Recorder) -> None:
    condition, target = op.inputs[0].array, op.output.array
    if op.name == "SELECT":  # its condition lines up with the first axis
        condition = condition.reshape(condition.shape + (1,) * (target.ndim - condition.ndim))
    values = [quantized_like_output(op, recorder, tensor) for tensor in op.inputs[1:]]
    if op.output.type in ("string", "complex128"):
        recorder.compute(op, lambda *_: np.where(condition, *values))
    else:
        target, *values = (array.view(f"u{array.itemsize}") for array in (target, *values))
        function = PlainFunction("where", target.itemsize)
        launch_map(op, recorder, function, None, [condition, *values], target)


for _name in ("SELECT", "SELECT_V2"):
    register(_name, configure_kernel_select, execute_kernel_select, types=ANY, typed_by=1, inputs=3)

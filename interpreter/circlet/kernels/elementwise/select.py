"""SELECT and SELECT_V2."""

import numpy as np

from circlet.kernels.checks import broadcast_shape, require, require_same_type, require_type
from circlet.kernels.element_types import ANY, COMPLEX
from circlet.kernels.elementwise.complex_parts import as_pairs
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    launch_map,
)
from circlet.kernels.elementwise.stored_values import quantized_like_output
from circlet.kernels.elementwise.terms import (
    plain,
)
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import compose
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_select(op: Node, context: Context) -> None:
    condition, chosen, other = op.inputs
    require_type(condition, ("bool",))
    require_same_type(chosen, other, op.output)
    shapes = [tensor.shape for tensor in op.inputs]
    are_single = all(tensor.size == 1 for tensor in op.inputs)
    if op.name == "SELECT_V2" or are_single:
        op.output.shape = broadcast_shape(*shapes)
    else:
        require(
            chosen.shape == other.shape and condition.shape in ((), chosen.shape[:1], chosen.shape),
            f"the shapes are {', '.join(str(list(shape)) for shape in shapes)}; expected values of "
            "one shape, and one condition in all, for each row or for each value",
        )
        op.output.shape = chosen.shape
    if _condition_shape(op) == condition.shape and op.output.type not in (*COMPLEX, "string"):
        op.formula = _formula(op)


def execute_kernel_select(op: Node, recorder: Recorder) -> None:
    if op.formula:
        execute_kernel_map(op, recorder)
        return
    condition = op.inputs[0].array.reshape(_condition_shape(op))
    target, *values = (tensor.array for tensor in (op.output, *op.inputs[1:]))
    if op.output.type == "string":
        recorder.compute(op, lambda *_: np.where(condition, *values))
        return
    if op.output.type in COMPLEX:
        condition, (target, *values) = condition[..., None], map(as_pairs, (target, *values))
    launch_map(recorder, _formula(op), target, [condition, *values])


def _condition_shape(op: Node) -> tuple[int, ...]:
    """SELECT's lines up with the first axis."""
    shape = op.inputs[0].shape
    return shape + (1,) * (op.output.rank - len(shape)) if op.name == "SELECT" and shape else shape


def _formula(op: Node) -> Formula:
    width = min(op.output.dtype.itemsize, 8)
    return compose(plain("where", *quantized_like_output(op, range(3)), width=width), 3)


for _name in ("SELECT", "SELECT_V2"):
    register(_name, configure_kernel_select, execute_kernel_select, types=ANY, typed_by=1, inputs=3)

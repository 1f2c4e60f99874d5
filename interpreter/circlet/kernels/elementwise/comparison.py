"""The six comparisons."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import broadcast_shape, require_same_type, require_type
from circlet.kernels.element_types import ANY, COMPLEX, NUMBERS
from circlet.kernels.elementwise.complex_parts import parts_of
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    is_quantized,
    launch_map,
)
from circlet.kernels.elementwise.terms import (
    cast,
    exact_value,
    factors_of,
    loaded,
    plain,
    rescaled_by,
    steps_of,
)
from circlet.native.routines.expression import Argument, Term, compose
from circlet.runtime import Context, Node, Recorder, Tensor, register

_EQUALITIES = {"EQUAL": np.equal, "NOT_EQUAL": np.not_equal}
_COMPARISONS = (*_EQUALITIES, "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")


def configure_kernel_comparison(op: Node, context: Context) -> None:
    left, right = op.inputs
    require_same_type(left, right)
    require_type(op.output, ("bool",))
    op.output.shape = broadcast_shape(left.shape, right.shape)
    if left.type not in (*COMPLEX, "string"):
        values = map(_measure(op), op.inputs, range(2))
        op.formula = compose(plain(op.name.lower(), *values, width=left.dtype.itemsize), 2)


def execute_kernel_comparison(op: Node, recorder: Recorder) -> None:
    if op.formula:
        execute_kernel_map(op, recorder)
    elif op.inputs[0].type == "string":
        recorder.compute(op, _EQUALITIES[op.name])
    else:
        halves = [plain(op.name.lower(), part, 2 + part) for part in range(2)]
        both = plain("logical_and" if op.name == "EQUAL" else "logical_or", *halves)
        launch_map(recorder, compose(both, 4), op.output.array, parts_of(recorder, op.inputs))


def _measure(op: Node) -> Callable[[Tensor, int], Argument]:
    """What is compared of each input."""
    if not is_quantized(op):
        return _truth if op.inputs[0].type == "bool" else loaded
    # The peers have no rule for a scale of 1 or more, nor for the order of int16.
    has_rule = op.inputs[0].type != "int16" or op.name in _EQUALITIES
    is_coarse = max(tensor.scale for tensor in op.inputs) < 1 and has_rule
    return _in_256ths if is_coarse else exact_value


def _truth(tensor: Tensor, position: int) -> Term:
    return cast(position, bool)


def _in_256ths(tensor: Tensor, position: int) -> Term:
    return rescaled_by(steps_of(tensor, position), *factors_of(tensor.scale), shift=8)


for _name in _COMPARISONS:
    register(
        _name,
        configure_kernel_comparison,
        execute_kernel_comparison,
        types=ANY if _name in _EQUALITIES else NUMBERS,
        inputs=2,
    )

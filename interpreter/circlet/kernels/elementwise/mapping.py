"""What element-wise kernels share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from circlet.kernels.checks import broadcast_shape, require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.broadcasting import join_short_rows
from circlet.kernels.elementwise.terms import (
    arithmetic,
    exact_value,
    loaded,
    real,
    rounded,
    rounded_once,
)
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.native.memory import aligned
from circlet.native.routines.elementwise import Formula, Function
from circlet.native.routines.expression import Expression, Term, compose
from circlet.native.routines.forbidden import forbidden_call
from circlet.native.routines.plain_functions import Cast, PlainFunction
from circlet.native.routines.quantized_functions import LookUp
from circlet.native.routines.row_map import Statistic, row_length, row_map_call
from circlet.native.routines.turns import call_count, in_turns
from circlet.runtime import Context, Node, Recorder, Tensor

# The plain functions that models compute shapes with.
_ON_SHAPES = {
    *("add", "subtract", "multiply", "floor_divide", "remainder", "maximum", "minimum", "where"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"),
}


class _Checked(NamedTuple):
    """A formula whose last operand must have no value from `low` to `high`."""

    formula: Formula
    low: int
    high: int
    explain: Callable[[np.ndarray], str]


def configure_elementwise(op: Node) -> None:
    """For inputs and an output of one type. Inputs broadcast."""
    require_same_type(*op.inputs, op.output)
    op.output.shape = broadcast_shape(*(tensor.shape for tensor in op.inputs))


def is_quantized(op: Node) -> bool:
    """Whether its 8- or 16-bit integers stand for real numbers, and not for themselves."""
    tensors = (*op.inputs, op.output)
    return op.inputs[0].type in QUANTIZED and any(tensor.is_quantized for tensor in tensors)


def formula_of(op: Node, build: Callable[..., Term]) -> Formula:
    """`build` takes the operator's inputs, and gives its result. Narrow floats are rounded once."""
    arguments = [loaded(tensor, position) for position, tensor in enumerate(op.inputs)]
    return compose(rounded(build(*arguments), op.output), len(arguments))


def operation(op: Node, name: str, activation: str = "NONE") -> Formula:
    """One named function of the inputs; of their real values if they are quantised."""
    if not is_quantized(op):
        return formula_of(op, lambda *x: arithmetic(name, op.output, *x, activation=activation))
    values = [exact_value(tensor, position) for position, tensor in enumerate(op.inputs)]
    return compose(rounded_once(real(name, *values), op.output, activation), len(values))


def forbid(
    op: Node, formula: Formula, low: int, high: int, explain: Callable[[np.ndarray], str]
) -> None:
    """For configure: the formula, with a check of the last input unless that cannot fail."""
    last = op.inputs[-1]
    if low > high or (last.is_constant and not ((last.array >= low) & (last.array <= high)).any()):
        op.formula = formula
    else:
        op.prepared = _Checked(formula, low, high, explain)


def execute_kernel_map(op: Node, recorder: Recorder) -> None:
    """For a kernel whose configure has set `op.formula`, or has called `forbid`."""
    if not (formula := op.formula):
        (formula, low, high, explain), values = op.prepared, op.inputs[-1].array
        recorder.launch(forbidden_call(values, low, high), lambda *_: explain(values))
    elif is_shape_arithmetic(op) and (twin := _numpy_twin(formula.function)):
        recorder.compute(op, twin)
        return
    launch_map(recorder, formula, op.output.array, op.inputs)


def _numpy_twin(function: Function) -> Callable[..., np.ndarray] | None:
    if isinstance(function, PlainFunction) and function.name in _ON_SHAPES:
        return getattr(np, function.name)
    return np.asarray if isinstance(function, Cast) else None


def launch_map(
    recorder: Recorder,
    formula: Formula,
    target: np.ndarray,
    operands: Sequence[Tensor | np.ndarray],
    shapes: Sequence[tuple[int, ...]] | None = None,
) -> None:
    """`shapes` are those that the operands broadcast with, if not their own."""
    arrays = [x if isinstance(x, np.ndarray) else x.array for x in operands]
    if shapes:
        arrays = [array.reshape(shape) for array, shape in zip(arrays, shapes, strict=True)]
    are_constant = [isinstance(x, Tensor) and x.is_constant for x in operands]
    target, *arrays = join_short_rows(recorder, target, arrays, are_constant, formula.function)
    recorder.map(formula.function, target, arrays, formula.parameters)


def launch_rows(
    recorder: Recorder, formula: Formula, target: np.ndarray, operands: Sequence[np.ndarray]
) -> None:
    """For a formula that takes statistics of the rows along the last axis."""
    call = row_map_call(formula, target, operands)
    if call_count(call) == 1:
        recorder.launch(call)
        return
    steps = cast(Expression, formula.function).steps
    saved = recorder.scratch((*target.shape[:-1], len(steps)), np.int64)
    passes = 1 + sum(isinstance(step.function, Statistic) for step in steps)
    call = row_map_call(formula, target, operands, saved)
    for part in in_turns(recorder.budget, call, passes * row_length(operands)):
        recorder.launch(part)


def tabulate(op: Node, context: Context, function: Callable[[np.ndarray], np.ndarray]) -> Formula:
    """Any function of an 8- or 16-bit input.

    `function` gets every stored value as int64. Its results are clamped to the output's type.
    """
    dtype, output = op.inputs[0].dtype, op.output.dtype

    def build() -> np.ndarray:
        patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
        with np.errstate(all="ignore"):
            results = function(patterns.view(dtype).astype(np.int64))
            if output.kind in "iu":
                results = np.clip(results, np.iinfo(output).min, np.iinfo(output).max)
            return aligned(results, output)

    return Formula(LookUp(output.name, dtype.itemsize), context.remember(op, "table", build))


def sum_ratios(op: Node, shift: int, power: int = 1) -> list[float]:
    """The result's ratio, then each operand's.

    Operands get `shift` fraction bits and move to twice the largest scale among them.
    """
    common = 2 * max(tensor.scale for tensor in op.inputs) or 1.0  # zeros may have the scale 0
    result = (common / 2**shift) ** power / op.output.scale
    return [result, *(tensor.scale / common for tensor in op.inputs)]

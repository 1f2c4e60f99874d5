"""ADD_N."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from circlet.kernels.checks import require_same_type, require_shape
from circlet.kernels.element_types import COMPLEX, NUMBERS
from circlet.kernels.elementwise.complex_parts import as_pairs
from circlet.kernels.elementwise.mapping import (
    is_quantized,
    launch_map,
    sum_ratios,
)
from circlet.kernels.elementwise.terms import (
    exact_value,
    factors_of,
    loaded,
    plain,
    rescaled_by,
    rounded,
    rounded_once,
    steps_of,
    stored_steps,
)
from circlet.native.routines.expression import Argument, Term, compose
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY

_SHIFT = 20
_MOST_TERMS = 16  # whose sum is sure to fit 32 bits
_AT_ONCE = 8  # inputs of one call


class _Sum(NamedTuple):
    term_of: Callable[[Tensor, int], Argument]  # an input, and its position among the operands
    dtype: np.dtype  # of the running total
    finish: Callable[[Term], Term]


def configure_kernel_add_n(op: Node, context: Context) -> None:
    require_same_type(*op.inputs, op.output)
    op.output.shape = op.inputs[0].shape
    for tensor in op.inputs:
        require_shape(tensor, op.output.shape)


def execute_kernel_add_n(op: Node, recorder: Recorder) -> None:
    term_of, dtype, finish = _rule(op)
    view = as_pairs if op.output.type in COMPLEX else np.asarray
    target = view(op.output.array)
    earlier: list[np.ndarray] = []
    running = recorder.scratch(target.shape, dtype) if len(op.inputs) > _AT_ONCE else target
    for start in range(0, len(op.inputs), _AT_ONCE):
        tensors, is_last = op.inputs[start : start + _AT_ONCE], start + _AT_ONCE >= len(op.inputs)
        terms = [
            *range(len(earlier)),
            *(term_of(x, i) for i, x in enumerate(tensors, len(earlier))),
        ]
        total = reduce(partial(plain, "add"), terms[2:], plain("add", *terms[:2]))
        formula = compose(finish(total) if is_last else total, len(terms))
        operands = [*earlier, *(view(tensor.array) for tensor in tensors)]
        launch_map(recorder, formula, target if is_last else running, operands)
        earlier = [running]


def _rule(op: Node) -> _Sum:
    """For 8 bits it is tflite-micro's, which however takes the zero point off once too often."""
    output = op.output
    if not is_quantized(op):
        dtype = np.float32 if output.type == "float16" else output.array.real.dtype
        return _Sum(loaded, np.dtype(dtype), lambda total: rounded(total, output))
    result_ratio, *ratios = sum_ratios(op, _SHIFT)
    if output.type == "int16" or result_ratio >= 1 or len(ratios) > _MOST_TERMS:
        return _Sum(exact_value, np.dtype(np.float64), lambda total: rounded_once(total, output))
    ratio_of = dict(zip(op.inputs, ratios, strict=True))
    return _Sum(
        lambda x, position: rescaled_by(
            steps_of(x, position), *factors_of(ratio_of[x]), shift=_SHIFT
        ),
        np.dtype(np.int64),
        lambda total: stored_steps(rescaled_by(total, *factors_of(result_ratio)), output),
    )


register(
    "ADD_N",
    configure_kernel_add_n,
    execute_kernel_add_n,
    types=(*NUMBERS, *COMPLEX),
    inputs=(2, MANY),
)

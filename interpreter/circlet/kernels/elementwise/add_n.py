"""ADD_N."""

from collections.abc import Callable

import numpy as np

from circlet.budget import Budget
from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import require_same_type, require_shape
from circlet.kernels.element_types import COMPLEX, NUMBERS
from circlet.kernels.elementwise.mapping import (
    formula,
    is_quantized,
    launch_map,
    launch_or_compute,
    sum_ratios,
)
from circlet.kernels.elementwise.real_values import rounded_once
from circlet.native.rounding import rescale
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.registry import MANY

_SHIFT = 20
_MOST_TERMS = 16  # whose sum is sure to fit 32 bits


def configure_kernel_add_n(op: Node, context: Context) -> None:
    require_same_type(*op.inputs, op.output)
    op.output.shape = op.inputs[0].shape
    for tensor in op.inputs:
        require_shape(tensor, op.output.shape)


def execute_kernel_add_n(op: Node, recorder: Recorder) -> None:
    if op.output.type != "float32":
        launch_or_compute(
            op, recorder, _quantized_sum(recorder.budget, op) if is_quantized(op) else _sum
        )
        return
    first, *others = op.inputs
    total = first.array
    for tensor in others:
        launch_map(op, recorder, *formula("add"), [total, tensor.array], inputs=[first, tensor])
        total = op.output.array


def _sum(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return sum(others, first)


def _quantized_sum(budget: Budget, op: Node) -> Callable[..., np.ndarray]:
    """tflite-micro's rule, less its fault of taking the zero point off once too often."""
    result_ratio, *ratios = sum_ratios(op, _SHIFT)
    if op.output.type == "int16" or result_ratio >= 1 or len(ratios) > _MOST_TERMS:
        budget.reserve(8 * len(op.inputs) * op.output.size, "the real values of its inputs")
        return rounded_once(op, _sum)
    zero_point, low, high = quantized_limits(op.output)
    offsets = [np.int64(tensor.zero_point) for tensor in op.inputs]

    def add(*arrays: np.ndarray) -> np.ndarray:
        terms = zip(arrays, offsets, ratios, strict=True)
        total = sum(rescale((array - offset) << _SHIFT, ratio) for array, offset, ratio in terms)
        return np.clip(rescale(total, result_ratio) + zero_point, low, high)

    return add


register(
    "ADD_N",
    configure_kernel_add_n,
    execute_kernel_add_n,
    types=(*NUMBERS, *COMPLEX),
    inputs=(2, MANY),
)

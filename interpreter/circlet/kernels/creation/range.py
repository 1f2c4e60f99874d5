"""RANGE."""

import math
from functools import partial

import numpy as np

from circlet.budget import Budget
from circlet.errors import ModelError
from circlet.graph.tensor import are_constant
from circlet.kernels.element_types import FLOAT32, INDICES
from circlet.kernels.movement.views import require_filler
from circlet.kernels.numpy_steps import FEW_VALUES, pieces
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_range(op: Node, context: Context) -> None:
    for bound in op.inputs:
        require_filler(bound, op.output)
    if are_constant(op.inputs):
        op.output.shape = (_count(*(bound.array for bound in op.inputs)),)
    else:
        op.output.is_dynamic = True


def execute_kernel_range(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, partial(_range, recorder.budget))


def _range(budget: Budget, start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Floats are added up one by one, and so drift exactly as LiteRT's do."""
    count = _count(start, limit, delta)
    if count > FEW_VALUES:
        budget.check_temporary("the range", (count,), start.dtype)
    values, first = np.empty(count, start.dtype), start.item()
    for piece in pieces(count):
        steps = values[piece]
        steps.fill(delta.item())
        steps[0] = values[piece.start - 1] + steps[0] if piece.start else first
        np.add.accumulate(steps, out=steps)
    return values


def _count(*bounds: np.ndarray) -> int:
    start, limit, delta = [bound.item() for bound in bounds]
    if (delta > 0 and start <= limit) or (delta < 0 and start >= limit):
        if isinstance(delta, int):
            return -((start - limit) // delta)
        count = (np.float32(limit) - np.float32(start)) / np.float32(delta)
        if math.isfinite(count):
            return math.ceil(count)
    raise ModelError(f"steps of {delta} do not lead from {start} to {limit}")


register("RANGE", configure_kernel_range, execute_kernel_range, types=FLOAT32 + INDICES, inputs=3)

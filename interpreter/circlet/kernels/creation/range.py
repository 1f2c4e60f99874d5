"""RANGE."""

import math
from functools import partial

import numpy as np

from circlet.budget import Budget
from circlet.kernels.checks import require
from circlet.kernels.element_types import FLOAT32, INDICES
from circlet.kernels.movement.views import require_filler
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_range(op: Node, context: Context) -> None:
    for bound in op.inputs:
        require_filler(bound, op.output)
    if all(bound.is_constant for bound in op.inputs):
        op.output.shape = (_count(*(bound.array for bound in op.inputs)),)
    else:
        op.output.is_dynamic = True


def execute_kernel_range(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, partial(_range, recorder.budget))


def _range(budget: Budget, start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """Floats are added up one by one, and so drift exactly as LiteRT's do."""
    shape = (_count(start, limit, delta),)
    budget.check_temporary("the range", shape, start.dtype)
    steps = np.full(shape, delta.item(), start.dtype)
    steps[:1] = start.item()
    return np.cumsum(steps, out=steps)


def _count(*bounds: np.ndarray) -> int:
    start, limit, delta = (bound.item() for bound in bounds)
    fault = f"steps of {delta} do not lead from {start} to {limit}"
    require((delta > 0 and start <= limit) or (delta < 0 and start >= limit), fault)
    if isinstance(delta, int):
        return -((start - limit) // delta)
    with np.errstate(all="ignore"):
        count = (np.float32(limit) - np.float32(start)) / np.float32(delta)
    require(math.isfinite(count), fault)
    return math.ceil(count)


register("RANGE", configure_kernel_range, execute_kernel_range, types=FLOAT32 + INDICES, inputs=3)

"""REDUCE_PROD."""

import numpy as np

from circlet.budget import STEP_WORK, Budget
from circlet.kernels.elementwise.stored_values import quantize_values
from circlet.kernels.reduction.axes import (
    REAL_TYPES,
    configure_kernel_reduction,
    is_rescaled,
    runs_of,
)
from circlet.kernels.reduction.totals import store_steps
from circlet.native.rounding import rescale_wide, saturate_32, split_multiplier
from circlet.runtime import Node, Recorder, Tensor, register


def execute_kernel_reduce_prod(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    runs = runs_of(recorder, source.array, op.prepared)
    if is_rescaled(op):
        recorder.compute(op, lambda *_: _quantized_product(recorder.budget, runs, source, output))
    else:
        recorder.compute(op, lambda *_: runs.prod(1).reshape(output.shape))


def _quantized_product(
    budget: Budget, runs: np.ndarray, source: Tensor, output: Tensor
) -> np.ndarray:
    """Each factor carries an equal share of the change of scale, and each product is rounded."""
    length = runs.shape[1]
    if not length:
        return quantize_values(np.ones(output.shape), output)
    share = split_multiplier(source.scale / output.scale ** (1 / length))
    products = runs[:, 0].astype(np.int64) - source.zero_point
    budget.spend(8 * STEP_WORK * length)
    for step in range(1, length):
        factors = runs[:, step].astype(np.int64) - source.zero_point
        products = saturate_32(rescale_wide(products * factors, *share))
    return store_steps(rescale_wide(products, *share), output).reshape(output.shape)


register(
    "REDUCE_PROD",
    configure_kernel_reduction,
    execute_kernel_reduce_prod,
    types=(*REAL_TYPES, "bool"),
    inputs=2,
    options="ReducerOptions",
)

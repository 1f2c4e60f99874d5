"""LOCAL_RESPONSE_NORMALIZATION: each channel damped by the energy of those within `radius`."""

import numpy as np

from circlet.budget import STEP_WORK, Budget
from circlet.errors import DeclarationError
from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.normalization.rows import configure_rows
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_local_response_normalization(op: Node, context: Context) -> None:
    require_same_type(op.inputs[0], op.output)
    configure_rows(op)
    if op.options.radius < 0:
        raise DeclarationError(f"radius is {op.options.radius}, expected at least 0")


def execute_kernel_local_response_normalization(op: Node, recorder: Recorder) -> None:
    options = op.options

    def compute(values: np.ndarray) -> np.ndarray:
        energy = _window_sums(recorder.budget, values * values, options.radius)
        return values * (options.bias + options.alpha * energy) ** -options.beta

    recorder.compute(op, compute)


def _window_sums(budget: Budget, values: np.ndarray, radius: int) -> np.ndarray:
    """Not from running sums, in whose differences one huge value would drown all later ones."""
    sums = values.copy()
    distances = range(1, min(radius + 1, values.shape[-1]))
    budget.spend(len(distances) * (STEP_WORK + values.size))
    for distance in distances:
        sums[..., distance:] += values[..., :-distance]
        sums[..., :-distance] += values[..., distance:]
    return sums


register(
    "LOCAL_RESPONSE_NORMALIZATION",
    configure_kernel_local_response_normalization,
    execute_kernel_local_response_normalization,
    types=FLOAT32,
    options="LocalResponseNormalizationOptions",
)

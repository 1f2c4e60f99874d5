"""POW and ATAN2."""

import numpy as np

from circlet.kernels.checks import require
from circlet.kernels.element_types import FLOATS, INDICES
from circlet.kernels.elementwise.mapping import configure_elementwise, launch_or_compute
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_pow(op: Node, context: Context) -> None:
    configure_elementwise(op)


def execute_kernel_pow(op: Node, recorder: Recorder) -> None:
    launch_or_compute(op, recorder, np.power if op.output.type in FLOATS else _integer_power)


def execute_kernel_atan2(op: Node, recorder: Recorder) -> None:
    launch_or_compute(op, recorder, np.arctan2)


def _integer_power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    least = exponent.min()
    require(least >= 0, f"an integer's exponent is {least}, expected at least 0")
    return np.power(base, exponent)


register("POW", configure_kernel_pow, execute_kernel_pow, types=(*FLOATS, *INDICES), inputs=2)
register("ATAN2", configure_kernel_pow, execute_kernel_atan2, types=FLOATS, inputs=2)

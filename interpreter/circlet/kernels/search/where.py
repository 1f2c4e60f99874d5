"""WHERE: the coordinates of the stored values that are not zero."""

import numpy as np

from circlet.kernels.checks import require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_where(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.is_dynamic = True


def execute_kernel_where(op: Node, recorder: Recorder) -> None:
    def compute(condition: np.ndarray) -> np.ndarray:
        shape = int(np.count_nonzero(condition)), condition.ndim
        recorder.budget.check_temporary(str(op.output), shape, np.dtype(np.int64))
        return np.argwhere(condition)

    recorder.compute(op, compute)


register("WHERE", configure_kernel_where, execute_kernel_where, types=("bool", *NUMBERS))

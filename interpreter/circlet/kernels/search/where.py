"""WHERE: the coordinates of the stored values that are not zero."""

import numpy as np

from circlet.budget import check_temporary
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_where(op: Node, graph: RuntimeGraph) -> None:
    require_type(op.output, INDICES)
    op.output.is_dynamic = True


def execute_kernel_where(op: Node, graph: RuntimeGraph) -> None:
    def compute(condition: np.ndarray) -> np.ndarray:
        shape = int(np.count_nonzero(condition)), condition.ndim
        check_temporary(str(op.output), shape, np.dtype(np.int64))
        return np.argwhere(condition)

    graph.compute(op, compute)


register("WHERE", configure_kernel_where, execute_kernel_where, types=("bool", *NUMBERS))

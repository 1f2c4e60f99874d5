"""SHAPE and RANK, which are constants of a plan."""

import numpy as np

from circlet.kernels.checks import require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_shape(op: Node, graph: RuntimeGraph) -> None:
    require_type(op.output, INDICES)
    op.output.make_constant(np.array(op.inputs[0].shape, np.int64))


def configure_kernel_rank(op: Node, graph: RuntimeGraph) -> None:
    require_type(op.output, INDICES)
    op.output.make_constant(np.array(op.inputs[0].rank))


def execute_kernel_settled(op: Node, graph: RuntimeGraph) -> None:
    """Configure has left nothing to do."""


register("SHAPE", configure_kernel_shape, execute_kernel_settled, types=ANY)
register("RANK", configure_kernel_rank, execute_kernel_settled, types=ANY)

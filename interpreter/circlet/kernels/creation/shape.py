"""SHAPE and RANK, which are constants of a plan, and BROADCAST_ARGS."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.registry import execute_kernel_nothing


def configure_kernel_shape(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.make_constant(np.array(op.inputs[0].shape, np.int64))


def configure_kernel_rank(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.make_constant(np.array(op.inputs[0].rank))


def configure_kernel_broadcast_args(op: Node, context: Context) -> None:
    require_same_type(*op.inputs, op.output)
    for shape in op.inputs:
        require_rank(shape, 1)
    op.output.shape = (max(shape.size for shape in op.inputs),)


def execute_kernel_broadcast_args(op: Node, recorder: Recorder) -> None:
    def broadcast(*shapes: np.ndarray) -> np.ndarray:
        first, second = (np.insert(s, 0, [1] * (op.output.size - s.size)) for s in shapes)
        require(
            ((first == second) | (first == 1) | (second == 1)).all(),
            f"the shapes {shapes[0].tolist()} and {shapes[1].tolist()} do not broadcast",
        )
        return np.where(first == 1, second, first)

    recorder.compute(op, broadcast)


register("SHAPE", configure_kernel_shape, execute_kernel_nothing, types=ANY)
register("RANK", configure_kernel_rank, execute_kernel_nothing, types=ANY)
register(
    "BROADCAST_ARGS",
    configure_kernel_broadcast_args,
    execute_kernel_broadcast_args,
    types=INDICES,
    inputs=2,
)

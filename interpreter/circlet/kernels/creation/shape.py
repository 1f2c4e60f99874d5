"""SHAPE and RANK, which are constants of a plan, and BROADCAST_ARGS."""

from itertools import zip_longest

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.native.routine import Call
from circlet.native.routines.places import BroadcastShapes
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
    first, second = (shape.array for shape in op.inputs)

    def explain() -> str:
        return f"the shapes {first.tolist()} and {second.tolist()} do not broadcast"

    def broadcast(*shapes: np.ndarray) -> list[int]:
        pairs = list(zip_longest(*(shape[::-1].tolist() for shape in shapes), fillvalue=1))
        require(all(left == right or 1 in (left, right) for left, right in pairs), explain())
        return [right if left == 1 else left for left, right in reversed(pairs)]

    if is_shape_arithmetic(op):
        recorder.compute(op, broadcast)
        return
    rank = op.output.size
    record = BroadcastShapes.Record(op.output.array, first, second, first.size, second.size, rank)
    recorder.launch(Call(BroadcastShapes(op.output.type), record, rank, 8 * rank), explain)


register("SHAPE", configure_kernel_shape, execute_kernel_nothing, types=ANY)
register("RANK", configure_kernel_rank, execute_kernel_nothing, types=ANY)
register(
    "BROADCAST_ARGS",
    configure_kernel_broadcast_args,
    execute_kernel_broadcast_args,
    types=INDICES,
    inputs=2,
)

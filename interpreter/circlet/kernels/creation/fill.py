"""FILL and ZEROS_LIKE."""

import numpy as np

from circlet.kernels.checks import require_rank, require_same_type, shape_in
from circlet.kernels.element_types import ANY, FIXED_SIZE
from circlet.kernels.movement.views import fill, require_filler
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_fill(op: Node, context: Context) -> None:
    shape, value = op.inputs
    require_rank(shape, 1)
    require_filler(value, op.output)
    op.output.shape = shape_in(context, shape)


def execute_kernel_fill(op: Node, recorder: Recorder) -> None:
    fill(recorder, op.output.array, op.inputs[1])


def configure_kernel_zeros_like(op: Node, context: Context) -> None:
    require_same_type(op.inputs[0], op.output)
    op.output.shape = op.inputs[0].shape


def execute_kernel_zeros_like(op: Node, recorder: Recorder) -> None:
    """The stored values are 0 whatever the zero point, as in both peers."""
    fill(recorder, op.output.array, np.zeros((), op.output.dtype))


register("FILL", configure_kernel_fill, execute_kernel_fill, types=ANY, typed_by=1, inputs=2)
register("ZEROS_LIKE", configure_kernel_zeros_like, execute_kernel_zeros_like, types=FIXED_SIZE)

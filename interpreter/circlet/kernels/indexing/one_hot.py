"""ONE_HOT. An index that is out of range leaves all its values off."""

import math

from circlet.kernels.checks import integer_of, normalize_axis, require, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import fill, require_filler
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.native.routines.indexed import Slices
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_one_hot(op: Node, context: Context) -> None:
    indices, depth_tensor, on, off = op.inputs
    require_type(indices, INDICES)
    require_filler(on, op.output)
    require_filler(off, op.output)
    axis = normalize_axis(op.options.axis, indices.rank + 1)
    depth = integer_of(context, depth_tensor)
    require(depth >= 0, f"the depth is {depth}, expected 0 or more")
    op.output.shape = (*indices.shape[:axis], depth, *indices.shape[axis:])
    op.prepared = math.prod(indices.shape[:axis]), depth


def execute_kernel_one_hot(op: Node, recorder: Recorder) -> None:
    (indices, _, on, off), (outer, depth) = op.inputs, op.prepared
    places = indices.array.reshape(outer, -1, 1)
    lines = op.output.array.reshape(outer, depth, -1).swapaxes(1, 2)
    fill(recorder, op.output.array, off)
    slices = Slices(lines, on.array.reshape(1, 1), places, "skip")
    move_slices(recorder, "replace", slices, in_numpy=is_shape_arithmetic(op))


register(
    "ONE_HOT",
    configure_kernel_one_hot,
    execute_kernel_one_hot,
    types=ANY,
    typed_by=2,
    inputs=4,
    options="OneHotOptions",
)

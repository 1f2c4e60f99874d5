"""RESHAPE, SQUEEZE, EXPAND_DIMS, DENSIFY and the internal COPY: the same values, in order."""

import math

from circlet.kernels.checks import integer_of, normalize_axis, require, shape_in
from circlet.kernels.element_types import ANY, FIXED_SIZE, INDICES
from circlet.kernels.movement.views import configure_new_shape, execute_kernel_view
from circlet.runtime import Context, Node, register


def configure_kernel_reshape(op: Node, context: Context) -> None:
    source = op.inputs[0]
    wanted = _wanted_shape(op, context)
    require(min(wanted, default=0) >= -1, f"the new shape {wanted} has a negative length")
    require(wanted.count(-1) <= 1, f"the new shape {wanted} has more than one -1")
    # With empty tensors, -1 stands for what is left once the zeros on both sides are set aside.
    is_empty = 0 in wanted
    total = math.prod(length or 1 for length in source.shape) if is_empty else source.size
    rest = total // math.prod(length for length in wanted if length > 0)
    shape = [rest if length == -1 else length for length in wanted]
    require(
        math.prod(shape) == source.size,
        f"the new shape {wanted} does not hold the {source.size} values of {list(source.shape)}",
    )
    configure_new_shape(op, context, shape)


def configure_kernel_squeeze(op: Node, context: Context) -> None:
    shape = op.inputs[0].shape
    axes = {normalize_axis(axis, len(shape)) for axis in op.options.squeeze_dims}
    for axis in axes:
        require(shape[axis] == 1, f"axis {axis} of {list(shape)} is not of length 1")
    axes = axes or {axis for axis, length in enumerate(shape) if length == 1}
    configure_new_shape(op, context, [n for axis, n in enumerate(shape) if axis not in axes])


def configure_kernel_expand_dims(op: Node, context: Context) -> None:
    source, axis_tensor = op.inputs
    axis = normalize_axis(integer_of(context, axis_tensor), source.rank + 1)
    configure_new_shape(op, context, (*source.shape[:axis], 1, *source.shape[axis:]))


def configure_kernel_copy(op: Node, context: Context) -> None:
    """For DENSIFY too, since the loader has already expanded the sparse constant."""
    configure_new_shape(op, context, op.inputs[0].shape)


def _wanted_shape(op: Node, context: Context) -> list[int]:
    tensor = op.optional_input(1)
    if tensor is not None and tensor.rank == 1 and tensor.type in INDICES:
        return shape_in(context, tensor)
    if op.operator.options is None:
        return list(op.output.spec.shape)
    wanted = list(op.options.new_shape)
    context.settings.limits.check("rank", len(wanted), "the new shape has {} axes")
    return [] if wanted == [0] and op.inputs[0].size else wanted  # old files spell a scalar [0]


register(
    "RESHAPE",
    configure_kernel_reshape,
    execute_kernel_view,
    types=ANY,
    inputs=(1, 2),
    optional=[1],
    options="ReshapeOptions",
)
register(
    "SQUEEZE", configure_kernel_squeeze, execute_kernel_view, types=ANY, options="SqueezeOptions"
)
register("EXPAND_DIMS", configure_kernel_expand_dims, execute_kernel_view, types=ANY, inputs=2)
register("DENSIFY", configure_kernel_copy, execute_kernel_view, types=FIXED_SIZE)
register("COPY", configure_kernel_copy, execute_kernel_view, is_internal=True)

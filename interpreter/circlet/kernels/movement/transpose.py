"""TRANSPOSE."""

from circlet.kernels.checks import integers_of, normalize_axis, require, require_shape
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import configure_view, execute_kernel_view
from circlet.runtime import Context, Node, register


def configure_kernel_transpose(op: Node, context: Context) -> None:
    source, permutation = op.inputs
    require_shape(permutation, (source.rank,))
    listed = integers_of(context, permutation)
    axes = [normalize_axis(axis, source.rank) for axis in listed]
    require(len(set(axes)) == source.rank, f"the permutation {listed} names an axis twice")
    configure_view(op, context, lambda values: values.transpose(axes))


register("TRANSPOSE", configure_kernel_transpose, execute_kernel_view, types=ANY, inputs=2)

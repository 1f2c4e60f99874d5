"""TRANSPOSE."""

from circlet.kernels.checks import integers_of, normalize_axis, require, require_shape
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import configure_view
from circlet.native.routines.transpose import transpose_call
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_transpose(op: Node, graph: RuntimeGraph) -> None:
    source, permutation = op.inputs
    require_shape(permutation, (source.rank,))
    listed = integers_of(graph, permutation)
    axes = [normalize_axis(axis, source.rank) for axis in listed]
    require(len(set(axes)) == source.rank, f"the permutation {listed} names an axis twice")
    configure_view(op, graph, lambda values: values.transpose(axes))


def execute_kernel_transpose(op: Node, graph: RuntimeGraph) -> None:
    source, target = op.inputs[0], op.output.array
    seen = op.prepared(source.array)
    is_native = source.dtype != object and not source.is_constant
    if is_native and (call := transpose_call(target, seen)):
        graph.launch(call)
    else:
        graph.copy(target, seen)


register("TRANSPOSE", configure_kernel_transpose, execute_kernel_transpose, types=ANY, inputs=2)

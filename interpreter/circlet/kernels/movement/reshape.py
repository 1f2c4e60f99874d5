"""RESHAPE."""

import math

from circlet.kernels.checks import integers_of, require, require_same_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_reshape(op: Node, graph: RuntimeGraph) -> None:
    source = op.inputs[0]
    require_same_type(source, op.output)
    wanted = _wanted_shape(op, graph)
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
    op.output.shape = shape
    graph.alias(op.output, source)


def execute_kernel_reshape(op: Node, graph: RuntimeGraph) -> None:
    graph.copy(op.output.array, op.inputs[0].array.reshape(op.output.shape))


def _wanted_shape(op: Node, graph: RuntimeGraph) -> list[int]:
    tensor = op.optional_input(1)
    if tensor is not None and tensor.rank == 1 and tensor.type in INDICES:
        return integers_of(graph, tensor)
    if op.operator.options is None:
        return list(op.output.spec.shape)
    wanted = list(op.options.new_shape)
    return [] if wanted == [0] and op.inputs[0].size else wanted  # old files spell a scalar [0]


register(
    "RESHAPE",
    configure_kernel_reshape,
    execute_kernel_reshape,
    types=ANY,
    inputs=(1, 2),
    optional=[1],
    options="ReshapeOptions",
)

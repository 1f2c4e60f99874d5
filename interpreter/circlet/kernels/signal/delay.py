"""SignalDelay."""

from circlet.kernels.checks import require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.stream import extend_stream, last_length
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_delay(op: Node, graph: RuntimeGraph) -> None:
    (source,) = op.inputs
    require_same_type(source, op.output)
    op.prepared = OptionMap(op.operator).integer("delay_length"), last_length(source)
    op.output.shape = source.shape


def execute_kernel_delay(op: Node, graph: RuntimeGraph) -> None:
    delay, count = op.prepared
    graph.copy(op.output.array, extend_stream(op, graph, delay)[..., :count])


register(
    "SignalDelay", configure_kernel_delay, execute_kernel_delay, types=["int16"], is_pure=False
)

"""A SLICE whose size is computed writes all of it, however little room the file gives it."""

from collections.abc import Iterator

from circlet.model import Operator
from circlet.targets.tflite_micro.tensors import has_dynamic_shape
from circlet.workbench.micro.arena import place_buffers
from circlet.workbench.micro.lifetimes import Lifetimes
from circlet.workbench.micro.tensors import size_in_bytes


def fatal_overruns(lifetimes: Lifetimes) -> Iterator[Operator]:
    """Those that can reach a live counter, index or condition. Others only spoil the results."""
    forms = (op for graph in lifetimes.graphs for op in graph.forms)
    slices = {op.operator: op for op in forms if op.name == "SLICE" and has_dynamic_shape(op)}
    if not slices:
        return
    offsets = place_buffers(lifetimes.buffers)
    controls = [
        buffer
        for (graph, index), buffer in lifetimes.tensors.items()
        if lifetimes.graphs[graph].operands[index].type in ("int32", "bool")
    ]
    for moment, (graph, operator) in enumerate(lifetimes.moments):
        op = slices.get(operator) if operator else None
        if op and (own := lifetimes.tensors.get((graph, op.output.spec.index))):
            reach = range(offsets[own] + own.size, offsets[own] + size_in_bytes(op[0]))
            if any(
                each.first <= moment < each.last and offsets[each] in reach for each in controls
            ):
                yield op.operator

"""Lets a float layer apply the element-wise operators after it, as it stores its sums.

They may read its result, scalars, constants with a value for each channel, and one *residual*, a
tensor like the result. Reshapes between them do not matter. An 8-bit layer gains nothing by taking
a TABLE, which is quickest on long rows.
"""

from collections.abc import Sequence
from itertools import dropwhile

from circlet.graph import Context, Graph, Node, Tensor
from circlet.kernels.linear.followers import Followers
from circlet.passes.composition import (
    RESHAPES,
    FormulaQuota,
    compose_nodes,
    is_light,
    is_scalar,
    names_of,
    operands_of,
)

# An epilogue is written out for each vector of a tile.
_MOST_NODES, _MOST_COST = 10, 40


def absorb_epilogues(graph: Graph, context: Context) -> None:
    quota = FormulaQuota()
    # The later of two layers takes their sum, so that the other's result is there in time.
    for layer in reversed(graph.nodes):
        if "epilogue" not in layer.accepts or not (nodes := _followers(graph, context, layer)):
            continue
        residual, by_channel = _other_operands(context, layer, nodes)
        formula = compose_nodes(nodes, [layer.output, *residual, *by_channel])
        if not quota.admits(formula):
            return
        epilogue = Followers(names_of(nodes), formula, layer.output.shape, residual, by_channel)
        slots = [*layer.slots, *[None] * (layer.kernel.inputs[1] - len(layer.slots))]
        slots += [*residual, *by_channel]
        merged = layer.absorbing(nodes, slots, nodes[-1].outputs, epilogue=epilogue)
        graph.replace([layer, *nodes], [merged])


def _followers(graph: Graph, context: Context, layer: Node) -> Sequence[Node]:
    """The most nodes that the layer can take, such that only their last result is needed."""
    nodes: list[Node] = []
    unread = {layer.output: set(graph.consumers(layer.output))}  # who has yet to read each result
    count = 0
    while len(nodes) < _MOST_NODES and not graph.is_output((nodes or [layer])[-1].output):
        waiting = set().union(*unread.values())
        node = min(waiting, key=graph.position) if len(waiting) > 1 else next(iter(waiting), None)
        if not node or not _suits(context, layer, nodes, node):
            break
        nodes.append(node)
        for readers in unread.values():
            readers.discard(node)
        if node.formula and not any(unread.values()) and _can_wait(graph, layer, nodes):
            count = len(nodes)
        unread[node.output] = set(graph.consumers(node.output))
    return nodes[:count]


def _suits(context: Context, layer: Node, taken: Sequence[Node], node: Node) -> bool:
    result = layer.output
    if node.name in RESHAPES:
        return any(node.inputs[0] is each.output for each in (layer, *taken))
    if not node.formula or node.output.type != result.type or node.output.size != result.size:
        return False
    nodes = [*taken, node]
    if sum(each.formula.function.cost for each in nodes if each.formula) > _MOST_COST:
        return False
    residual, by_channel = _other_operands(context, layer, nodes)
    if not is_light(node) or any(tensor.type != result.type for tensor in residual + by_channel):
        return False
    sizes = [tensor.size for tensor in residual]
    if sizes and (sizes != [result.size] or "residual" not in layer.accepts):
        return False
    return all(_lies_along_last_axes(x, node.output) for x in node.inputs if x in by_channel)


def _other_operands(
    context: Context, layer: Node, nodes: Sequence[Node]
) -> tuple[list[Tensor], list[Tensor]]:
    """Those that would have to be the residual, and those with a value for each channel."""
    inner = {each.output for each in (layer, *nodes)}
    operands = dict.fromkeys(tensor for node in nodes for tensor in operands_of(node))
    others = [tensor for tensor in operands if tensor not in inner and not is_scalar(tensor)]
    by_channel = [tensor for tensor in others if _is_by_channel(context, layer, tensor)]
    return [tensor for tensor in others if tensor not in by_channel], by_channel


def _is_by_channel(context: Context, layer: Node, tensor: Tensor) -> bool:
    is_fixed = "channels" in layer.accepts and context.is_fixed(tensor)
    return is_fixed and tensor.size == layer.output.shape[-1]


def _lies_along_last_axes(tensor: Tensor, output: Tensor) -> bool:
    shape = tuple(dropwhile(lambda length: length == 1, tensor.shape))
    return output.shape[-len(shape) :] == shape


def _can_wait(graph: Graph, layer: Node, nodes: Sequence[Node]) -> bool:
    """Whether running as late as the last node changes no result, and needs no more memory."""
    inputs = [x for node in (layer, *nodes[:-1]) for x in node.inputs if not x.is_constant]
    is_small = sum(x.size for x in layer.inputs if not x.is_constant) <= layer.output.size
    if is_small and not any(tensor.is_state for tensor in inputs):
        return True
    return all(map(graph.runs_just_before, [layer, *nodes], nodes))

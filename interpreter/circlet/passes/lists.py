"""Turns the converter's way of setting an item of a list into one operator with a fixed shape.

It writes `list[i] = item` as CONCATENATION(list[:i], item, list[i + 1:]). The two SLICEs change
size in each turn of a loop, and copy the whole list.
"""

from circlet.graph import Context, Graph, Node, Tensor
from circlet.passes.composition import RESHAPES


def update_lists_in_place(graph: Graph, context: Context) -> None:
    for node in graph.nodes:
        if node.name == "CONCATENATION" and (operands := _match(graph, node)):
            graph.replace([node], [context.create("SET_ITEM", operands, node.outputs, [node])])
            graph.remove_unused(node.inputs)


def _match(graph: Graph, join: Node) -> list[Tensor] | None:
    """The list, the index and the item."""
    if len(join.inputs) != 3 or not _joins_plainly(join):
        return None
    head, item, tail = join.inputs
    before, after = (_made_by(graph, tensor, "SLICE") for tensor in (head, tail))
    if not before or not after or (items := before.inputs[0]) is not after.inputs[0]:
        return None
    if items.is_state or not all(
        each.is_stored_like(items) for each in (*join.inputs, join.output)
    ):
        return None
    if not (_is_all(before.inputs[1], 0) and _is_all(after.inputs[2], -1)):
        return None
    rank = before.inputs[1].size
    index, following = _first_of(graph, before.inputs[2], -1, rank), None
    if index and after.inputs[2].size == rank:
        following = _first_of(graph, after.inputs[1], 0, rank)
    return (
        [items, index, item] if index and following and _follows(graph, following, index) else None
    )


def _joins_plainly(join: Node) -> bool:
    return join.options.axis == 0 and join.options.fused_activation_function == "NONE"


def _made_by(graph: Graph, tensor: Tensor, *names: str) -> Node | None:
    node = graph.producer(tensor)
    return node if node and node.name in names else None


def _is_all(tensor: Tensor, value: int) -> bool:
    is_known = tensor.is_constant and tensor.dtype.kind == "i"
    return is_known and bool((tensor.array == value).all())


def _first_of(graph: Graph, vector: Tensor, rest: int, length: int) -> Tensor | None:
    """x, where the vector is `[x, rest, rest, ...]`."""
    if length > 1:
        join = _made_by(graph, vector, "CONCATENATION", "PACK")
        if not join or (join.name == "CONCATENATION" and not _joins_plainly(join)):
            return None
        vector, *others = join.inputs
        if not all(_is_all(each, rest) for each in others):
            return None
        if sum(each.size for each in others) != length - 1:
            return None
    while node := _made_by(graph, vector, *RESHAPES):
        vector = node.inputs[0]
    return None if vector.is_state else vector


def _follows(graph: Graph, following: Tensor, index: Tensor) -> bool:
    add = _made_by(graph, following, "ADD")
    if not add or add.options.fused_activation_function != "NONE" or index.is_quantized:
        return False
    orders = add.inputs, add.inputs[::-1]
    return any(first is index and _is_all(second, 1) for first, second in orders)

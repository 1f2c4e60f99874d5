"""Turns the converter's way of setting an item of a list into one operator with a fixed shape.

It writes `list[i] = item` as CONCATENATION(list[:i], item, list[i + 1:]). The two SLICEs change
size in each turn of a loop, and copy the whole list.

To a SLICE, a size of -1 means "all", so for i = -1 the result holds the list twice. No fixed shape
can stand for that, so only a loop's counter that cannot be -1 is taken as an index. The operators
that go are never configured, so they must have just the form that is sure to be valid.
"""

from collections.abc import Collection, Iterator

from circlet.budget import PLANNING_WORK
from circlet.graph import Context, Graph, Node, Tensor

_MOST_AXES = 6  # above that, a target may have a fault in the operators that go
_LOWER_BOUNDS = {"GREATER_EQUAL": 0, "GREATER": -1}  # which keep a value from being negative


def update_lists_in_place(graph: Graph, context: Context) -> None:
    if not graph.expands_calls:
        return
    for loop in graph.nodes:
        if loop.name == "WHILE" and loop.callees:
            context.budget.spend(PLANNING_WORK * sum(len(each.nodes) for each in loop.callees))
            if body := _rewritten_body(loop, context):
                rewritten = loop.on(loop.slots, loop.outputs)
                rewritten.callees = [loop.callees[0], body]
                graph.replace([loop], [rewritten])


def _rewritten_body(loop: Node, context: Context) -> Graph | None:
    """A copy, since another caller may count differently. None if there is nothing to change."""
    original = loop.callees[1]
    joins = [node for node in original.nodes if _joins(node, 3)]
    if not joins:
        return None
    body = Graph(original.subgraph, original.inputs, original.nodes, original.outputs)
    counters = {*_rising_counters(loop, body), *_guarded_counters(loop.callees[0], body)}
    for join in joins:
        if update := _as_update(body, join, counters, context):
            body.replace([join], [update])
            body.remove_unused(join.inputs)
    return body if body.nodes != original.nodes else None


def _rising_counters(loop: Node, body: Graph) -> Iterator[Tensor]:
    """One that overflows skips -1, and the run fails on the index that it gives instead."""
    for start, taken, given in zip(loop.inputs, body.inputs, body.outputs, strict=True):
        if _is_at_least(start, 0) and _raised(body, given) is taken:
            yield taken


def _guarded_counters(condition: Graph, body: Graph) -> Iterator[Tensor]:
    """Those for which the loop goes on only while they are not negative."""
    in_body = dict(zip(condition.inputs, body.inputs, strict=True))
    needed = {*condition.outputs}  # to be true
    for node in reversed(condition.nodes):
        if node.name == "LOGICAL_AND" and node.output in needed:
            needed.update(node.inputs)
        elif node.name in _LOWER_BOUNDS and node.output in needed:
            value, bound = node.inputs
            is_bounded = _is_at_least(bound, _LOWER_BOUNDS[node.name])
            if is_bounded and value in in_body and _is_index(value):
                yield in_body[value]


def _as_update(
    graph: Graph, join: Node, counters: Collection[Tensor], context: Context
) -> Node | None:
    head, item, tail = join.inputs
    before, after = (_made_by(graph, tensor, "SLICE") for tensor in (head, tail))
    if not before or not after or (items := before.inputs[0]) is not after.inputs[0]:
        return None
    if items.is_state or not all(map(items.is_stored_like, (*join.inputs, join.output))):
        return None
    (_, zeros, lengths), (_, starts, rests) = before.inputs, after.inputs
    if not (zeros.is_constant and 0 < (rank := zeros.size) <= _MOST_AXES):
        return None
    if not (_is_vector(zeros, [0] * rank) and _is_vector(rests, [-1] * rank)):
        return None
    index = _first_of(graph, lengths, [-1] * (rank - 1))
    following = _first_of(graph, starts, [0] * (rank - 1))
    if not (index and following and _are_indices(index, zeros, rests)):
        return None
    is_counted = index in counters or _raised(graph, index) in counters
    if not is_counted or _raised(graph, following, 1) is not index:
        return None
    return context.create("SET_ITEM", [items, index, item], join.outputs, [join], rank=rank)


def _first_of(graph: Graph, vector: Tensor, rest: list[int]) -> Tensor | None:
    """x, where the vector is `[x, *rest]`. SET_ITEM checks that x is one value."""
    join = graph.producer(vector)
    if join and _joins(join, 2):
        if not (_is_vector(join.inputs[1], rest) and _are_indices(vector, *join.inputs)):
            return None
        vector = join.inputs[0]
    elif rest:
        return None
    reshape = _made_by(graph, vector, "RESHAPE")
    if not reshape or len(reshape.inputs) != 2 or not _is_vector(reshape.inputs[1], [1]):
        return None
    return reshape.inputs[0] if _are_indices(vector, reshape.inputs[0]) else None


def _raised(graph: Graph, total: Tensor, amount: int | None = None) -> Tensor | None:
    """x, where the total is x plus a constant: this amount, or else any that is not negative."""
    add = _made_by(graph, total, "ADD")
    if not add or add.options.fused_activation_function != "NONE":
        return None
    if _are_indices(total, *add.inputs):
        for value, step in add.inputs, add.inputs[::-1]:
            if _is_at_least(step, 0) and amount in (None, step.array.item()):
                return value
    return None


def _made_by(graph: Graph, tensor: Tensor, name: str) -> Node | None:
    node = graph.producer(tensor)
    return node if node and node.name == name else None


def _joins(node: Node, count: int) -> bool:
    """Whether it only puts so many inputs one after another."""
    if node.name != "CONCATENATION" or len(node.inputs) != count:
        return False
    return node.options.axis == 0 and node.options.fused_activation_function == "NONE"


def _is_index(tensor: Tensor) -> bool:
    return tensor.type in ("int32", "int64") and not tensor.is_quantized


def _are_indices(first: Tensor, *others: Tensor) -> bool:
    """All of one type."""
    return _is_index(first) and all(map(first.is_stored_like, others))


def _is_vector(tensor: Tensor, values: list[int]) -> bool:
    is_known = tensor.is_constant and _is_index(tensor) and tensor.shape == (len(values),)
    return is_known and tensor.array.tolist() == values


def _is_at_least(tensor: Tensor, least: int) -> bool:
    """Whether it is one constant integer that is."""
    is_known = tensor.is_constant and _is_index(tensor) and tensor.shape in ((), (1,))
    return is_known and tensor.array.item() >= least

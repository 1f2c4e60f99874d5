"""Merges an operator with the only reader of its result, where a kernel has a rule for it."""

from collections import Counter
from collections.abc import Callable, Sequence

from circlet.runtime.node import Node
from circlet.runtime.tensor import Tensor

# Gives one of the two, changed to do the work of both; or None, and changes nothing.
Rule = Callable[[Node, Node], Node | None]
RULES: list[Rule] = []  # kernels add theirs


def fuse(nodes: Sequence[Node], kept: Sequence[Tensor]) -> list[Node]:
    """`kept` are the tensors needed afterwards. A merged operator takes the later place."""
    readers = Counter([*kept, *(tensor for node in nodes for tensor in node.inputs)])
    fused: list[Node | None] = []
    places: dict[Tensor, int] = {}  # of the writer of each tensor that has one reader
    for node in nodes:
        # Rules go by names, but a caller's own function may stand under any. It is never pure.
        if not node.kernel.is_pure:
            fused.append(node)
            continue
        for tensor in reversed(list(node.inputs)):
            writer = fused[places[tensor]] if tensor in places else None
            if writer is None or not (places[tensor] == len(fused) - 1 or _can_wait(writer)):
                continue
            if merged := next(filter(None, (rule(writer, node) for rule in RULES)), None):
                merged.covers = (*writer.covers, *node.covers)
                fused[places[tensor]], node = None, merged
                break
        if len(node.outputs) == 1 and readers[node.output] == 1:
            places[node.output] = len(fused)
        fused.append(node)
    return [node for node in fused if node is not None]


def _can_wait(node: Node) -> bool:
    """Whether running later changes no result, and keeps no more memory alive meanwhile."""
    inputs = [tensor for tensor in node.inputs if not tensor.is_constant]
    if any(tensor.spec.is_variable for tensor in inputs):
        return False
    return sum(tensor.size for tensor in inputs) <= node.output.size

"""Makes one node of softmax(scale * queries @ keys + mask) @ values, in float32.

Its scores then never leave the cache, and it reads a decoder's keys and values where they lie,
however an exporter has transposed, repeated and scaled them.
"""

from typing import NamedTuple

from circlet.graph import Context, Graph, Node, Tensor
from circlet.graph.layout import Layout, as_batches
from circlet.native.routine import LARGEST_ITEM
from circlet.passes.operands import (
    Operand,
    is_moderate,
    is_plain_float,
    is_product,
    is_reshape,
    matrices_of,
    origin_of,
    scaling_of,
)


class _Scores(NamedTuple):
    """factor * product + mask."""

    nodes: tuple[Node, ...]  # the product first
    factor: float = 1
    mask: Operand | None = None


def fuse_attention(graph: Graph, context: Context) -> None:
    for node in graph.nodes:
        if node.name == "SOFTMAX" and node.output.type == "float32" and node.options.beta == 1:
            scores, mixing = _find_scores(graph, node.inputs[0]), _find_mixing(graph, node)
            if scores and mixing and scores.nodes[0].output.shape[-1] == node.output.shape[-1]:
                _fuse(graph, context, scores, mixing)


def _find_scores(graph: Graph, tensor: Tensor, steps: int = 8) -> _Scores | None:
    node = graph.producer(tensor)
    if not node or not steps or not graph.only_consumer(tensor):
        return None
    if _is_float_product(node):
        return _Scores((node,))
    if node.name == "ADD" and is_plain_float(node):
        for source, mask in node.inputs, node.inputs[::-1]:
            is_whole = source.size == tensor.size and source is not mask and not mask.is_state
            if is_whole and (found := _find_scores(graph, source, steps - 1)) and not found.mask:
                added = Operand(mask, Layout.of_broadcast(mask.shape, tensor.shape))
                return _Scores((*found.nodes, node), found.factor, added)
    elif step := (node.inputs[0], 1.0) if is_reshape(node) else scaling_of(node):
        found = _find_scores(graph, step[0], steps - 1)
        if found and (step[1] == 1 or not found.mask):
            return _Scores((*found.nodes, node), found.factor * step[1], found.mask)
    return None


def _find_mixing(graph: Graph, softmax: Node) -> list[Node] | None:
    """The nodes from the softmax to the product that takes each of its rows once."""
    nodes, length = [softmax], softmax.output.shape[-1]
    while (node := graph.only_consumer(shares := nodes[-1].output)) and is_reshape(node):
        nodes.append(node)
    if not node or not _is_float_product(node) or node.options.adjoint_lhs:
        return None
    is_left = node.inputs[0] is shares and node.inputs[1] is not shares
    has_same_rows = node.output.size // node.output.shape[-1] * length == shares.size
    return [*nodes, node] if is_left and shares.shape[-1] == length and has_same_rows else None


def _is_float_product(node: Node) -> bool:
    return is_product(node) and all(each.type == "float32" for each in node.inputs)


def _fuse(graph: Graph, context: Context, scores: _Scores, mixing: list[Node]) -> None:
    first, second = scores.nodes[0], mixing[-1]
    depth = first.inputs[0].shape[-2 if first.options.adjoint_lhs else -1]
    length, width = first.output.shape[-1], second.output.shape[-1]
    # Each row is a matrix of its own, so the two products need not agree on their batches.
    matrices = [(1, depth), (depth, length), (length, width), *[(1, length)] * bool(scores.mask)]
    operands = [
        origin_of(graph, matrices_of(first, 0), matrices[0]),
        origin_of(graph, matrices_of(first, 1, has_rows=True), matrices[1]),
        origin_of(graph, matrices_of(second, 1, has_rows=True), matrices[2], may_scale=False),
        *([origin_of(graph, scores.mask, matrices[3], may_scale=False)] if scores.mask else []),
    ]
    target = _find_target(graph, second.output)
    views = as_batches([each.layout for each in (target, *operands)], [(1, width), *matrices])
    scale = scores.factor * operands[0].factor * operands[1].factor
    if views and is_moderate(scale) and length * (depth + width) <= LARGEST_ITEM:
        old = [*scores.nodes, *mixing, *target.nodes]
        spared = [node for operand in operands for node in operand.nodes]
        slots, stands_for = [each.tensor for each in operands], dict.fromkeys([*old, *spared])
        fused = context.create(
            "SCALED_ATTENTION", slots, [target.tensor], list(stands_for), views=views, scale=scale
        )
        graph.replace(old, [context.configure(fused)])
        graph.remove_unused([tensor for node in old for tensor in node.inputs])


def _find_target(graph: Graph, result: Tensor) -> Operand:
    """Where the result ends up, if it is only transposed and reshaped, and its rows stay whole."""
    target, width = Operand(result, Layout.of([(result.size, 1)])), result.shape[-1]
    while (node := graph.only_consumer(target.tensor)) and node.view:
        view = Layout.of_view(target.tensor.shape, node.view)
        back = view and view.inverse(result.size)
        layout = back and target.layout.through(back)
        if not layout or (width > 1 and layout.strides((width,)) != [1]):
            break
        target = Operand(node.output, layout, nodes=(*target.nodes, node))
    return target

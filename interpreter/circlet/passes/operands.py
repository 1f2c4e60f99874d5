"""Follows a product's operand back through the nodes that only move or scale its values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from circlet.graph import Graph, Node, Tensor
from circlet.graph.layout import Layout
from circlet.model import Shape

# Factors are multiplied together and applied elsewhere, which must not make values overflow.
_LEAST_FACTOR, _GREATEST_FACTOR = 2.0**-16, 2.0**8


class Operand(NamedTuple):
    """`factor` times the values that lie so in `tensor`."""

    tensor: Tensor
    layout: Layout
    factor: float = 1
    nodes: tuple[Node, ...] = ()  # that then have nothing left to do


def matrices_of(product: Node, side: int, has_rows: bool = False) -> Operand:
    """An operand of BATCH_MATMUL, with a matrix for each of the result's, or for each row."""
    tensor, (*batch, rows, _) = product.inputs[side], product.output.shape
    is_adjoint = (product.options.adjoint_lhs, product.options.adjoint_rhs)[side]
    height, width = tensor.shape[-2:]
    matrix = [(height, width), (width, 1)] if is_adjoint else [(width, 1), (height, width)]
    outer = Layout.of_broadcast(tensor.shape[:-2], tuple(batch)).loops
    batches = [(length, stride * height * width) for length, stride in outer]
    return Operand(tensor, Layout.of([*matrix, (rows if has_rows else 1, 0), *batches]))


def origin_of(graph: Graph, operand: Operand, matrix: Shape, may_scale: bool = True) -> Operand:
    """The earliest tensor in which numpy can still see matrices of that shape."""
    usable = (each for each in _earlier(graph, operand, may_scale) if each.layout.strides(matrix))
    return [operand, *usable][-1]


def _earlier(graph: Graph, operand: Operand, may_scale: bool) -> Iterator[Operand]:
    tensor, layout, factor, nodes = operand
    is_private = True
    while node := graph.producer(tensor):
        is_private = is_private and graph.only_consumer(tensor) is not None
        if node.view:
            view = Layout.of_view(node.inputs[0].shape, node.view)
            if not view or not (composed := layout.through(view)):
                return
            tensor, layout = node.inputs[0], composed
        elif may_scale and (scaled := scaling_of(node)):
            tensor, factor = scaled[0], factor * scaled[1]
        else:
            return
        if tensor.is_state or tensor.is_dynamic or not is_moderate(factor):
            return  # a variable may change before the product runs
        nodes += (node,) * is_private
        yield Operand(tensor, layout, factor, nodes)


def scaling_of(node: Node) -> tuple[Tensor, float] | None:
    """The operand and the factor, if it multiplies floats by one constant."""
    if node.name not in ("MUL", "DIV") or not is_plain_float(node):
        return None
    for tensor, scalar in [node.inputs, node.inputs[::-1]][: 2 if node.name == "MUL" else 1]:
        if scalar.is_constant and scalar.size == 1 and is_moderate(factor := scalar.array.item()):
            return tensor, factor if node.name == "MUL" else 1 / factor
    return None


def is_moderate(factor: float) -> bool:
    return _LEAST_FACTOR <= abs(factor) <= _GREATEST_FACTOR


def is_plain_float(node: Node) -> bool:
    """For arithmetic."""
    return node.output.type == "float32" and node.options.fused_activation_function == "NONE"


def is_reshape(node: Node) -> bool:
    return node.view is np.ravel


def is_product(node: Node | None) -> bool:
    """A BATCH_MATMUL with something to do, whose operands a later node could read as well."""
    if node is None or node.name != "BATCH_MATMUL" or not node.kernel.is_pure:
        return False
    tensors = (*node.inputs, node.output)
    return all(not (each.is_state or each.is_dynamic) and each.size for each in tensors)

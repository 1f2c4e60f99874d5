"""Lets BATCH_MATMUL read its operands where they lie, before they were transposed or broadcast."""

from circlet.graph import Context, Graph, Node
from circlet.graph.layout import Layout, as_batches
from circlet.passes.operands import is_moderate, is_product, matrices_of, origin_of


def fold_views_into_products(graph: Graph, context: Context) -> None:
    for node in graph.nodes:
        if "views" in node.accepts and is_product(node):
            _fold(graph, node)


def _fold(graph: Graph, product: Node) -> None:
    rows, columns = product.output.shape[-2:]
    depth = product.inputs[0].shape[-2 if product.options.adjoint_lhs else -1]
    matrices = (rows, depth), (depth, columns)
    left, right = (origin_of(graph, matrices_of(product, side), matrices[side]) for side in (0, 1))
    result = Layout.of([(product.output.size, 1)])
    views = as_batches([result, left.layout, right.layout], [(rows, columns), *matrices])
    slots, factor = [left.tensor, right.tensor], left.factor * right.factor
    if views and slots != product.inputs and is_moderate(factor):
        spared = list(dict.fromkeys(left.nodes + right.nodes))
        folded = product.absorbing(spared, slots, product.outputs, views=views, factor=factor)
        graph.replace([product], [folded])
        graph.remove_unused(product.inputs)

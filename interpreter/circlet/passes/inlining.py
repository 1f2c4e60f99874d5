"""Puts a composite's decomposition in its place, where other passes can see through it."""

from circlet.budget import PLANNING_WORK
from circlet.graph import Context, Graph, Node, Tensor


def inline_composites(graph: Graph, context: Context) -> None:
    if not graph.expands_calls:
        return
    # The last first: renaming an output replaces its readers, which are then done already.
    for node in reversed(graph.nodes):
        if node.name == "STABLEHLO_COMPOSITE":
            _inline(graph, node, context)


def _inline(graph: Graph, call: Node, context: Context) -> None:
    [body] = call.callees
    context.budget.spend(PLANNING_WORK * len(body.nodes))
    nodes: list[Node] = []
    own: dict[Tensor, Tensor] = {}  # by the body's tensor
    for inner, argument in zip(body.inputs, call.inputs, strict=True):
        if _may_stand_for(argument, inner):
            own[inner] = argument
            argument.places += inner.places
        else:
            own[inner] = inner.blank()
            nodes.append(context.create("COPY", [argument], [own[inner]], [call]))
    for node in body.nodes:
        own |= {tensor: tensor.blank() for tensor in node.outputs}
        nodes.append(node.renamed(own))
    renamed = {}
    for inner, output in zip(body.outputs, call.outputs, strict=True):
        if _may_stand_for(result := own.get(inner, inner), output):
            renamed[output] = result
        else:
            nodes.append(context.create("COPY", [result], [output], [call]))
    graph.replace([call], nodes, renamed)


def _may_stand_for(value: Tensor, declared: Tensor) -> bool:
    """A call passes stored values as they are, and by value: a variable may change meanwhile.

    Some kernels go by the declared shape of an input, so that must stay the same too.
    """
    is_declared_alike = value.spec.shape == declared.spec.shape and value.is_stored_like(declared)
    return is_declared_alike and not value.is_state

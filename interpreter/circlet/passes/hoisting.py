"""Takes the work that no turn changes out of a loop's body.

It becomes a third region, which runs before the first turn. So a loop without turns does not do it,
and cannot fail on it.
"""

from circlet.graph import Context, Graph, Node


def hoist_invariants(graph: Graph, context: Context) -> None:
    for node in graph.nodes:
        if node.name == "WHILE" and node.regions:
            _hoist(node)


def _hoist(loop: Node) -> None:
    body = loop.regions[1]
    carried = set(body.destinations)
    passed = [each for each in body.inputs if each.view and each.view.base not in carried]
    invariant, hoisted = set(passed), []
    for node in body.nodes:
        operands = (each.is_constant or each in invariant for each in node.inputs)
        if node.kernel.is_pure and all(operands):
            hoisted.append(node)
            invariant.update(node.outputs)
    if not hoisted:
        return
    body.replace(hoisted, [])
    made = [each for node in hoisted for each in node.outputs]
    needed = [each for each in made if body.consumers(each) or body.is_output(each)]
    body.inputs += needed
    loop.regions = [*loop.regions, Graph(body.subgraph, passed, hoisted, needed)]

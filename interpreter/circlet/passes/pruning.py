"""Drops what inference or folding has left with nothing to do, such as arithmetic on shapes."""

from circlet.graph import Context, Graph


def drop_finished(graph: Graph, context: Context) -> None:
    if finished := [node for node in graph.nodes if node.is_done]:
        graph.replace(finished, [])

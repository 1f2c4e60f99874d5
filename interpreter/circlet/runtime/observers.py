"""Watching a run, operator by operator."""

import numpy as np

from circlet.model import Operator, TensorSpec
from circlet.runtime.graph import RuntimeGraph
from circlet.runtime.node import Node


class Observer:
    """Override what you need. `subgraph` is the index of the subgraph that is running."""

    def before_operator(self, operator: Operator, subgraph: int) -> None:
        pass

    def after_operator(self, operator: Operator, subgraph: int) -> None:
        pass

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        """Called for each input of a graph, then for each output of an operator, with a copy."""


def report_before(node: Node, graph: RuntimeGraph) -> None:
    observers, subgraph = graph.module.observers, graph.subgraph.index

    def report() -> None:
        for observer in observers:
            observer.before_operator(node.operator, subgraph)

    graph.call(report)


def report_after(node: Node, graph: RuntimeGraph) -> None:
    observers, subgraph = graph.module.observers, graph.subgraph.index

    def report() -> None:
        for observer in observers:
            observer.after_operator(node.operator, subgraph)
            for tensor in node.outputs:
                observer.after_tensor_write(tensor.spec, tensor.array.copy(), subgraph)

    graph.call(report)

"""The graph that passes rewrite and kernels read, and the inference of its shapes."""

from circlet.graph.context import Context
from circlet.graph.ir import Graph, Node
from circlet.graph.tensor import Tensor

__all__ = ["Context", "Graph", "Node", "Tensor"]

"""What configure and the passes see. Nothing here leads to the executor."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from circlet.budget import Budget
from circlet.graph.ir import Graph, Node, Offer
from circlet.graph.kernel import Kernel
from circlet.graph.memo import Memo
from circlet.graph.state import State
from circlet.graph.tensor import Tensor
from circlet.model import Model, Subgraph
from circlet.settings import Settings
from circlet.targets import find_arithmetic
from circlet.targets.arithmetic import Arithmetic

Result = TypeVar("Result")


class ValueNotKnown(Exception):
    """Ends a plan before an operator whose shapes depend on data that is still to be computed."""


class Environment(NamedTuple):
    """What all the graphs and plans of one interpreter share."""

    model: Model
    settings: Settings
    threads: int  # that a run may really use
    budget: Budget
    state: State
    memo: Memo
    kernels: Mapping[str, Kernel]  # for the file's operators
    internal_kernel: Callable[[str], Kernel]  # for those that passes make
    entry_points: Sequence[int]  # those that can run
    subgraphs: Sequence[Subgraph]  # all that they reach
    initializers: list[int]  # subgraphs that run at load, to make the first state


class Context:
    """Configure may run several times for one operator, and must change nothing but `op`."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.model, self.settings = environment.model, environment.settings
        self.budget, self.state = environment.budget, environment.state
        self.threads = environment.threads
        self._offers: list[Offer] = []

    def value_of(self, tensor: Tensor) -> np.ndarray:
        """The values of a tensor that decides a shape. The plan is then made for these values."""
        if not tensor.is_constant:
            raise ValueNotKnown
        return tensor.array

    def arithmetic(self, op: Node, source: Tensor, other: Tensor) -> Arithmetic:
        """How the target computes this. `other` is a layer's weights, or else the result."""
        return find_arithmetic(self.settings.target, op.name, source.type, other.type)

    def is_fixed(self, tensor: Tensor) -> bool:
        """Whether it is the same constant in every plan, unlike one made from shapes."""
        return tensor.identity is not None

    def remember(self, op: Node, key: Hashable, prepare: Callable[[], Result]) -> Result:
        """`prepare()`, shared by all plans. It may depend on `key`, the file and fixed inputs."""
        # A subgraph that is called from two places may get other constants from each.
        fixed = [tensor.identity for tensor in op.slots if tensor and tensor.identity]
        return self.environment.memo.remember(
            (op.subgraph, op.operator.index, op.name, key, *fixed), prepare
        )

    # Offers to share memory. Execute still calls `copy`, which is free if the offer was taken.

    def alias(self, output: Tensor, source: Tensor, offset: int = 0) -> None:
        """The output's bytes are those of an input, from `offset` on."""
        self._offers.append(Offer("alias", output, source, offset))

    def embed(self, source: Tensor, output: Tensor, offset: int) -> None:
        """An input's bytes become part of the output, at `offset`."""
        self._offers.append(Offer("embed", source, output, offset))

    def overwrite(self, output: Tensor, source: Tensor) -> None:
        """The output starts as a copy of an input, and is then changed in place."""
        self._offers.append(Offer("overwrite", output, source))

    def infer_region(self, callee: Graph, arguments: Sequence[Tensor]) -> Graph | None:
        """A subgraph with shapes, whose inputs are these tensors. None if it cannot have them."""
        return None

    # For passes

    def create(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Sequence[Tensor],
        stands_for: Sequence[Node],
        **attributes: Any,
    ) -> Node:
        """A node of an internal operator. In a graph with shapes it must then be configured."""
        origins = tuple(origin for node in stands_for for origin in node.origins)
        node = Node(self.environment.internal_kernel(name), inputs, outputs, origins)
        node.attributes = attributes
        return node

    def configure(self, node: Node) -> Node:
        self._offers = []
        node.kernel.configure(node, self)
        node.offers = tuple(self._offers)
        return node

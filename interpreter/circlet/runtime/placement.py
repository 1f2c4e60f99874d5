"""Gives the tensors of a graph with shapes their memory. Regions lie in the same arena."""

from collections.abc import Iterable

import numpy as np

from circlet.budget import Budget
from circlet.graph import Graph, Tensor
from circlet.graph.tensor import root_of
from circlet.runtime.arena import Lifetime, SharedBlock, plan_offsets


def place(graph: Graph, arena: SharedBlock, budget: Budget) -> int:
    """Gives the bytes of the arena that it needs."""
    timeline = _Timeline(graph)
    owners = [tensor for tensor in timeline.spans if tensor.is_activation]
    lifetimes = [Lifetime(tensor.nbytes, *timeline.spans[tensor]) for tensor in owners]
    offsets, size = plan_offsets(lifetimes, budget)
    memory = arena.at_least(size)
    for tensor, offset in zip(owners, offsets, strict=True):
        tensor.place(np.ndarray(tensor.shape, tensor.dtype, memory, offset))
    for tensor in timeline.spans:
        if tensor.dtype.hasobject and not (tensor.is_state or tensor.is_dynamic):
            tensor.place(budget.allocate(tensor.shape, object, "the activations"))
    for tensor, (root, offset) in timeline.views.items():
        if tensor.dtype.hasobject:
            tensor.place(root.array)
        else:
            tensor.place(np.ndarray(tensor.shape, tensor.dtype, root.array, offset))
    return size


class _Timeline:
    """When each tensor that owns its bytes is first and last in use, by itself or by a view."""

    def __init__(self, graph: Graph) -> None:
        self.spans: dict[Tensor, tuple[int, int]] = {}
        self.views: dict[Tensor, tuple[Tensor, int]] = {}
        self._time = 0
        self._use(graph.inputs, 0)
        self._trace(graph)

    def _trace(self, graph: Graph) -> None:
        for node in graph.nodes:
            start = self._time
            for region in node.regions:
                self._trace(region)
                self._time += 1
            for region in node.regions:  # a later turn may need them again
                self._use(region.inputs, start)
            self._use(node.inputs, start)
            self._use(node.outputs, start)
            self._time += 1
        self._use(graph.outputs, self._time)

    def _use(self, tensors: Iterable[Tensor], start: int) -> None:
        """From `start` until now."""
        for tensor in tensors:
            if tensor.is_constant:
                continue
            if tensor.view:
                self.views[tensor] = view = root_of(tensor)
                tensor = view.base
                if tensor.is_constant:
                    continue
            span = self.spans.get(tensor)
            self.spans[tensor] = min(span[0], start) if span else start, self._time

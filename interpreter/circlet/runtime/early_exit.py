"""Runs that end early: a strided streaming layer has nothing new for the layers after it."""

import numpy as np

from circlet.errors import ExecutionError
from circlet.graph import Graph, Tensor
from circlet.graph.state import ArrayCell, State, initial_value
from circlet.model import Subgraph, TensorSpec


class HeldOutputs:
    """An output that a run does not reach keeps its last value, at first a real zero."""

    def __init__(self, graph: Graph, subgraph: Subgraph, state: State) -> None:
        # The file's own declarations: the graph may have a callee's tensor in an output's place.
        pairs = zip(graph.outputs, subgraph.outputs, strict=True)
        self._held = {
            tensor: _hold(subgraph.tensors[index], state)
            for tensor, index in pairs
            if graph.producer(tensor)
        }

    def complete(self, values: dict[Tensor, np.ndarray]) -> None:
        """Keep the outputs that a run has reached, and add the others."""
        for tensor, held in self._held.items():
            value = values.setdefault(tensor, held)
            if value.shape != held.shape:
                raise ExecutionError(
                    f"output {tensor.spec.name!r} has shape {list(value.shape)}, but a model that "
                    f"skips runs must keep to the declared {list(held.shape)}"
                )
            held[...] = value


def _hold(spec: TensorSpec, state: State) -> np.ndarray:
    name = f"latest output {spec.name!r}"
    state.budget.check_array(name, spec.shape, spec.dtype)
    key = "latest", spec.index
    return state.cell(key, lambda: ArrayCell(state.budget, name, initial_value(spec))).array

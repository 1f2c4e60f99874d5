"""Runs that end early: a strided streaming layer has nothing new for the layers after it."""

from collections.abc import Container

import numpy as np

from circlet.budget import check_array
from circlet.errors import ExecutionError
from circlet.model import Operator, Subgraph, TensorSpec
from circlet.runtime.segment import Values
from circlet.runtime.state import ArrayCell, State, initial_value


class Pause:
    """An output that a run does not reach keeps its last value, at first a real zero."""

    def __init__(self, subgraph: Subgraph, state: State, constants: Container[int]) -> None:
        # Set in each run by the operator itself, which must be the last of its segment.
        self.ends_run: dict[Operator, bool] = {}
        computed = {index for operator in subgraph.operators for index in operator.outputs}
        specs = [subgraph.tensors[index] for index in subgraph.outputs if index in computed]
        self._held = {
            spec: _hold(spec, state)
            for spec in specs
            if not spec.is_variable and spec.index not in constants
        }

    def complete(self, values: Values) -> None:
        """Keep the outputs that a run has reached, and add the others."""
        for spec, held in self._held.items():
            value = values.setdefault(spec.index, held)
            if value.shape != held.shape:
                raise ExecutionError(
                    f"output {spec.name!r} has shape {list(value.shape)}, but a model that skips "
                    f"runs must keep to the declared {list(held.shape)}"
                )
            held[...] = value


def _hold(spec: TensorSpec, state: State) -> np.ndarray:
    name = f"latest output {spec.name!r}"
    check_array(name, spec.shape, spec.dtype)
    return state.cell(("latest", spec.index), lambda: ArrayCell(name, initial_value(spec))).array

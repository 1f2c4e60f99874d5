"""circlet.Interpreter, with the few more abilities that LiteRT's interface needs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from circlet.interpreter import Interpreter
from circlet.litert.forecast import Forecast, Shapes
from circlet.model import Shape, Subgraph, TensorSpec
from circlet.runtime.observers import Observer
from circlet.runtime.state import initial_value
from circlet.values import to_type


class Engine(Interpreter):
    def starter(self, subgraph: int) -> Callable[..., list[np.ndarray]]:
        return partial(self._run_subgraph, subgraph) if subgraph else self.run

    def running_subgraphs(self) -> list[Subgraph]:
        """Those that can be reached, whose operators have therefore been checked."""
        return [runner.subgraph for runner in self._module.runners.values()]

    def forecast(self, subgraph: int, inputs: Sequence[Shape]) -> Shapes:
        with self._exclusive():
            return Forecast(self._module).of(subgraph, inputs)

    def variables(self, subgraph: int) -> dict[int, np.ndarray]:
        """The very memory of the variable tensors."""
        return self._module.runners[subgraph].variables

    def reset_variables(self, subgraph: int) -> None:
        with self._exclusive():
            for index, array in self.variables(subgraph).items():
                array[...] = initial_value(self.model.subgraphs[subgraph].tensors[index])

    def _convert(self, subgraph: int, inputs: Sequence[Any]) -> list[np.ndarray]:
        """Without the check of the rank, which LiteRT lets an input change."""
        pairs = zip(inputs, self._input_specs(subgraph), strict=True)
        return [to_type(value, spec, f"input {spec.name!r}") for value, spec in pairs]


class Keeper(Observer):
    """Has every tensor that was written, by subgraph and index."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, int], np.ndarray] = {}

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        self.values[subgraph, tensor.index] = value

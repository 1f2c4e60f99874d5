"""The few things that LiteRT's interface needs from behind a circlet.Interpreter."""

from collections.abc import Sequence

import numpy as np

from circlet.forecast import Forecast, Shapes
from circlet.interpreter import Interpreter
from circlet.model import Shape, Subgraph, TensorSpec
from circlet.runtime.observers import Observer
from circlet.runtime.state import initial_value


def running_subgraphs(engine: Interpreter) -> list[Subgraph]:
    """Those that can be reached, whose operators have therefore been checked."""
    with engine.locked_runtime() as module:
        return [runner.subgraph for runner in module.runners.values()]


def forecast_shapes(engine: Interpreter, subgraph: int, inputs: Sequence[Shape]) -> Shapes:
    with engine.locked_runtime() as module:
        return Forecast(module).of(subgraph, inputs)


def reset_variables(engine: Interpreter, subgraph: int) -> dict[int, np.ndarray]:
    """Gives the very memory of the variable tensors."""
    with engine.locked_runtime() as module:
        runner = module.runners[subgraph]
        for index, array in runner.variables.items():
            array[...] = initial_value(runner.subgraph.tensors[index])
        return runner.variables


class Keeper(Observer):
    """Has every tensor that was written, by subgraph and index."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, int], np.ndarray] = {}

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        self.values[subgraph, tensor.index] = value

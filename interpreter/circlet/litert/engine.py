"""The few things that LiteRT's interface needs from behind a circlet.Interpreter."""

from collections.abc import Sequence

import numpy as np

from circlet.budget import Budget
from circlet.graph.state import initial_value
from circlet.interpreter import Interpreter
from circlet.model import Shape, Subgraph, TensorSpec
from circlet.native.memory import aligned_zeros
from circlet.runtime.executor import Executor
from circlet.runtime.observers import Observer


def running_subgraphs(engine: Interpreter) -> list[Subgraph]:
    """Those that can be reached, whose operators have therefore been checked."""
    return engine.with_executor(lambda executor: list(executor.environment.subgraphs))


def infer_shapes(engine: Interpreter, subgraph: int, inputs: Sequence[Shape]) -> dict[int, Shape]:
    return engine.with_executor(lambda executor: executor.infer_shapes(subgraph, inputs))


def new_input(budget: Budget, spec: TensorSpec, shape: Shape, what: str) -> np.ndarray:
    """Zeros, or empty strings."""
    budget.check_array(what, shape, spec.dtype)
    if spec.dtype.hasobject:
        return budget.allocate(shape, object, what)
    return budget.hold(aligned_zeros(shape, spec.dtype))


def reset_variables(engine: Interpreter, subgraph: int) -> dict[int, np.ndarray]:
    """Gives the very memory of the variable tensors."""

    def reset(executor: Executor) -> dict[int, np.ndarray]:
        variables = executor.variables(subgraph)
        for index, array in variables.items():
            array[...] = initial_value(engine.model.subgraphs[subgraph].tensors[index])
        return variables

    return engine.with_executor(reset)


class Keeper(Observer):
    """Has every tensor that was written, by subgraph and index."""

    def __init__(self) -> None:
        self.values: dict[tuple[int, int], np.ndarray] = {}

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        self.values[subgraph, tensor.index] = value

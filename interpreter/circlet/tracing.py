"""Collects chosen tensors during one run."""

from collections.abc import Iterable

import numpy as np

from circlet.errors import InputError
from circlet.model import Subgraph, TensorSpec
from circlet.runtime.executor import Executor
from circlet.runtime.observers import Observer

TensorKey = str | int | tuple[int, int]  # a name, an index, or (subgraph, index)


class Tracer(Observer):
    """Copies each value as it is written, so that reused memory cannot show through."""

    def __init__(
        self, executor: Executor, start: Subgraph, keys: Iterable[TensorKey] | None
    ) -> None:
        self._executor, self._model = executor, executor.environment.model
        self._start = start
        if keys is None:
            written = (index for operator in start.operators for index in operator.outputs)
            keys = [*start.inputs, *written]
        elif isinstance(keys, str) or not isinstance(keys, Iterable):
            keys = [keys]
        places = [(key, self._locate(key)) for key in keys]
        self._places = dict(places)
        self._values: dict[tuple[int, int], np.ndarray | None] = {p: None for _, p in places}

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        if (subgraph, tensor.index) in self._values:
            self._values[subgraph, tensor.index] = value

    def results(self) -> dict[TensorKey, np.ndarray]:
        """Without the tensors that the run did not write."""
        values = {key: self._value(*place) for key, place in self._places.items()}
        return {key: value for key, value in values.items() if value is not None}

    def _value(self, subgraph: int, index: int) -> np.ndarray | None:
        spec = self._model.subgraphs[subgraph].tensors[index]
        if spec.is_variable and index in (variables := self._executor.variables(subgraph)):
            return variables[index].copy()
        if spec.read and not spec.is_variable:
            return spec.read().copy()
        return self._values[subgraph, index]

    def _locate(self, key: TensorKey) -> tuple[int, int]:
        subgraphs = self._model.subgraphs
        match key:
            case str():
                return self._locate_name(key)
            case int() | np.integer():
                return self._locate((self._start.index, int(key)))
            case tuple([int(subgraph), int(index)]):
                if not 0 <= subgraph < len(subgraphs):
                    raise InputError(f"there is no subgraph {subgraph}, only {len(subgraphs)}")
                count = len(subgraphs[subgraph].tensors)
                if not 0 <= index < count:
                    raise InputError(f"subgraph {subgraph} has no tensor {index}, only {count}")
                return subgraph, index
        raise InputError(f"{key!r} is no tensor's name, index or (subgraph, index)")

    def _locate_name(self, name: str) -> tuple[int, int]:
        subgraphs = self._model.subgraphs
        found = [(g.index, t.index) for g in subgraphs for t in g.tensors if t.name == name]
        found = [place for place in found if place[0] == self._start.index] or found
        if not found:
            raise InputError(f"no tensor is named {name!r}")
        if len(found) > 1:
            raise InputError(f"several tensors are named {name!r}; ask for one of {found}")
        return found[0]

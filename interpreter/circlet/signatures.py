"""Running a model by the names that it was exported with."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from circlet import model
from circlet.errors import InputError
from circlet.values import dequantize, quantize


class Signature:
    """A named entry point. `inputs` and `outputs` map its names to tensors."""

    def __init__(
        self,
        stored: model.Signature,
        subgraph: model.Subgraph,
        run: Callable[..., list[np.ndarray]],
    ) -> None:
        self.key = stored.key
        self.subgraph = subgraph.index
        self.inputs = {name: subgraph.tensors[index] for name, index in stored.inputs.items()}
        self.outputs = {name: subgraph.tensors[index] for name, index in stored.outputs.items()}
        self._fed = [subgraph.tensors[index] for index in subgraph.inputs]
        self._places = {name: subgraph.outputs.index(i) for name, i in stored.outputs.items()}
        self._run = run

    def __repr__(self) -> str:
        return f"<Signature {self.key!r}: {list(self.inputs)} -> {list(self.outputs)}>"

    def run(self, /, **inputs: Any) -> dict[str, np.ndarray]:
        """Run on the tensors' own values."""
        return self._by_name(self._run(*self.in_order(inputs)))

    def predict(self, /, **inputs: Any) -> dict[str, np.ndarray]:
        """Like `run`, in real values."""
        results = self._by_name(self._run(*map(quantize, self.in_order(inputs), self._fed)))
        return {name: dequantize(results[name], spec) for name, spec in self.outputs.items()}

    def in_order(self, inputs: Mapping[str, Any]) -> list[Any]:
        """Inputs given by name, in the order of the subgraph's."""
        if inputs.keys() != self.inputs.keys():
            raise InputError(
                f"got the inputs {list(inputs)}, "
                f"but those of signature {self.key!r} are {list(self.inputs)}"
            )
        values = {self.inputs[name]: value for name, value in inputs.items()}
        if not len(inputs) == len(values) == len(self._fed):
            raise InputError(
                f"signature {self.key!r} does not name each input of its subgraph once: "
                f"{[spec.name for spec in self._fed]}"
            )
        return [values[spec] for spec in self._fed]

    def _by_name(self, results: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        return {name: results[place] for name, place in self._places.items()}

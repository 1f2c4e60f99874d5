"""A model's main subgraph or one of its signatures, behind one face."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from circlet.data.feeds import sample_of
from circlet.data.formats.columns import Samples, stacked
from circlet.data.options import InputOptions
from circlet.errors import CircletError, InputError
from circlet.interpreter import Interpreter
from circlet.runtime.stopwatch import Stopwatch
from circlet.tracing import TensorKey


class EntryPoint:
    """With a signature, `inputs` and `outputs` have its names and its order."""

    def __init__(self, net: Interpreter, signature: str | None = None) -> None:
        self.net, self.subgraph = net, 0
        self.inputs, self.outputs = net.inputs, net.outputs
        self._key = signature
        if signature is None:
            return
        if signature not in net.signatures:
            raise InputError(
                f"the model has no signature {signature!r}, only {list(net.signatures)}"
            )
        self._signature = net.signatures[signature]
        self.subgraph = self._signature.subgraph
        self.inputs, self.outputs = (
            [replace(spec, name=name) for name, spec in named.items()]
            for named in (self._signature.inputs, self._signature.outputs)
        )

    def options(self, given: InputOptions | None) -> InputOptions:
        """With what the model's metadata says."""
        return (given or InputOptions()).for_model(self.net.model, self.subgraph)

    def bind(self, arrays: Sequence[np.ndarray]) -> Callable[[], object]:
        """A run with nothing around it, for timing."""
        if self._key is None:
            return partial(self.net.run, *arrays)
        return partial(self._signature.run, **self._by_name(arrays))

    def run(self, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        if self._key is None:
            return self.net.run(*arrays)
        return list(self._signature.run(**self._by_name(arrays)).values())

    def run_each(self, columns: Sequence[Samples]) -> list[Samples]:
        """Each sample from the first state. The interpreter keeps the state that it had."""
        if self._key is None and all(isinstance(samples, np.ndarray) for samples in columns):
            # Unlike results cannot be stacked, and an error should not name a place in the batch.
            with suppress(CircletError):
                return list(self.net.run_many(*columns))
        runs = []
        with keeping_state(self.net):
            for index in range(len(columns[0])):
                self.net.reset()
                runs.append(self.run(sample_of(columns, index)))
        return list(map(stacked, zip(*runs, strict=True)))

    def trace(
        self, arrays: Sequence[np.ndarray], tensors: Sequence[TensorKey]
    ) -> dict[TensorKey, np.ndarray]:
        return self.net.trace(*self._arguments(arrays), tensors=tensors, signature=self._key)

    def profile(self, stopwatch: Stopwatch, arrays: Sequence[np.ndarray], runs: int) -> None:
        self.net.profile(stopwatch, *self._arguments(arrays), runs=runs, signature=self._key)

    def _arguments(self, arrays: Sequence[np.ndarray]) -> Sequence[object]:
        return arrays if self._key is None else [self._by_name(arrays)]

    def _by_name(self, arrays: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        return {spec.name: array for spec, array in zip(self.inputs, arrays, strict=True)}


@contextmanager
def keeping_state(net: Interpreter) -> Iterator[dict[str, np.ndarray]]:
    """Gives the present state, and puts it back at the end."""
    state = net.save_state()
    try:
        yield state
    finally:
        net.restore_state(state)

"""The public face of circlet."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from circlet.errors import CircletError, DeclarationError, ExecutionError, InputError, ModelError
from circlet.kernels import find_kernels
from circlet.model import TensorSpec, load_model
from circlet.native.entry import Entry
from circlet.runtime.module import RuntimeModule
from circlet.values import dequantize, quantize, to_stored


class Interpreter:
    """A .circle or .tflite model, ready to run. Threads that share one take turns."""

    def __init__(
        self, model: str | os.PathLike[str] | bytes | bytearray | memoryview, threads: int = 1
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads is {threads!r}, expected a whole number from 1")
        self.model = load_model(model)
        main = self.model.subgraphs[0]
        self.inputs = [main.tensors[index] for index in main.inputs]
        self.outputs = [main.tensors[index] for index in main.outputs]
        self._module = RuntimeModule(self.model, find_kernels(self.model), threads)
        self._is_busy = False
        self._entry: Entry | None = None
        self._run_natively: Callable[..., list[np.ndarray] | None] = _decline
        with self._exclusive():
            self._plan_declared_shapes()

    @property
    def arena_bytes(self) -> int:
        """All activation memory for the shapes of the last run, or else the declared ones."""
        return self._module.arena_bytes

    def run(self, *inputs: Any) -> list[np.ndarray]:
        """Run on the tensors' own values, given in order or as one dict by name."""
        return self._run_natively(*inputs) or self._run_checked(inputs)

    def predict(self, *inputs: Any) -> list[np.ndarray]:
        """Like `run`, in real values: quantises the inputs and dequantises the outputs."""
        stored = map(quantize, _in_order(inputs, self.inputs), self.inputs)
        return list(map(dequantize, self.run(*stored), self.outputs))

    def reset(self) -> None:
        """Put all state back to what it was when the model was loaded."""
        with self._exclusive():
            self._module.state.reset()

    def _run_checked(self, inputs: Sequence[Any]) -> list[np.ndarray]:
        arrays = list(map(to_stored, _in_order(inputs, self.inputs), self.inputs))
        with self._exclusive():
            try:
                results = self._module.runners[0].run(arrays)
            except DeclarationError:
                raise
            except ModelError as error:
                raise _blame_shapes(error, arrays, self.inputs) from None
            self._adopt_entry()
            return [result.copy() for result in results]

    def _plan_declared_shapes(self) -> None:
        try:
            self._module.runners[0].plan_declared_shapes()
        except DeclarationError:
            raise
        except ModelError:
            # The file stores a dynamic dimension as 1, which need not be a size that can run.
            if not any(-1 in spec.shape_signature for spec in self.inputs):
                raise
        else:
            self._adopt_entry()

    def _adopt_entry(self) -> None:
        latest = self._module.runners[0].latest
        self._entry = latest[0].entry if latest else None
        self._run_natively = self._entry.function if self._entry else _decline

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._module.lock:
            if self._is_busy:
                raise ExecutionError("the interpreter was called from inside its own run")
            self._is_busy = True
            self._enable_entry(False)
            try:
                yield
            except MemoryError:
                raise ExecutionError("there is not enough memory") from None
            finally:
                self._is_busy = False
                self._enable_entry(True)

    def _enable_entry(self, is_enabled: bool) -> None:
        if self._entry is not None:
            self._entry.enable(is_enabled)


def _decline(*inputs: Any) -> None:
    return None


def _in_order(inputs: Sequence[Any], specs: Sequence[TensorSpec]) -> Sequence[Any]:
    names = [spec.name for spec in specs]
    if len(inputs) == 1 and isinstance(inputs[0], Mapping):
        if len(set(names)) < len(names):
            raise InputError(f"the inputs' names are not distinct, so give them in order: {names}")
        if set(inputs[0]) != set(names):
            raise InputError(f"got the inputs {list(inputs[0])}, but the model's are {names}")
        return [inputs[0][name] for name in names]
    if len(inputs) != len(specs):
        raise InputError(f"got {len(inputs)} inputs, but the model has {len(specs)}: {names}")
    return inputs


def _blame_shapes(
    error: ModelError, arrays: Sequence[np.ndarray], specs: Sequence[TensorSpec]
) -> CircletError:
    """A plan that fails on shapes of the caller's choosing is no fault of the file."""
    chosen = [
        f"input {spec.name!r} has shape {list(array.shape)}, declared {list(spec.shape_signature)}"
        for array, spec in zip(arrays, specs, strict=True)
        if array.shape != spec.shape_signature
    ]
    return InputError(f"{'; '.join(chosen)}, and so {error}") if chosen else error

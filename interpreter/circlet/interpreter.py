"""The public face of circlet."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from circlet.custom import CustomFunction, custom_kernels
from circlet.errors import CircletError, DeclarationError, ExecutionError, InputError, ModelError
from circlet.fixed_axes import FixedAxes
from circlet.forecast import Forecast
from circlet.kernels import find_kernels
from circlet.model import Shape, TensorSpec, load_model
from circlet.native.entry import Entry
from circlet.runtime.module import RuntimeModule
from circlet.runtime.observers import Observer
from circlet.runtime.state import ResizableCell
from circlet.runtime.stopwatch import Stopwatch
from circlet.signatures import Signature
from circlet.tracing import TensorKey, Tracer
from circlet.values import as_state, dequantize, quantize, to_stored, to_type


class Interpreter:
    """A .circle or .tflite model, ready to run. Threads that share one take turns."""

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | bytearray | memoryview,
        threads: int = 1,
        *,
        custom_operators: Mapping[str, CustomFunction] | None = None,
        resizable: bool = False,
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads is {threads!r}, expected a whole number from 1")
        self.model = load_model(model)
        main = self.model.subgraphs[0]
        self.inputs = self._input_specs(0)
        self.outputs = [main.tensors[index] for index in main.outputs]
        kernels = find_kernels(self.model) | custom_kernels(custom_operators or {})
        with _reporting_memory():
            self._module = RuntimeModule(self.model, kernels, threads)
        self._threads, self._custom_operators = threads, dict(custom_operators or {})
        self._resizable = bool(resizable)
        self._axes = {i: FixedAxes(self.model.subgraphs[i]) for i in self._module.entry_points}
        self._module.lock.on_orphaned = self._abandon
        self._is_busy = self._is_abandoned = False
        self._entry: Entry | None = None
        self._run_natively: Callable[..., list[np.ndarray] | None] = _decline
        self._adopt_entry()

    def __getstate__(self) -> dict[str, Any]:
        """No machine code and no observers: the copy plans for the CPU that it arrives on."""
        with self._exclusive():
            cells = self._module.state.cells.items()
            return {
                "model": self.model.content,
                "threads": self._threads,
                "custom_operators": self._custom_operators,
                "resizable": self._resizable,
                "state": self._module.state.save(),
                "resized": {
                    key: cell.array.shape for key, cell in cells if isinstance(cell, ResizableCell)
                },
            }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Interpreter.__init__(
            *(self, saved["model"], saved["threads"]),
            custom_operators=saved["custom_operators"],
            resizable=saved.get("resizable", True),  # as all were in 0.1.0
        )
        with self._exclusive():
            # A run may give a variable a shape that `restore` would refuse in a fresh model.
            for key, cell in self._module.state.cells.items():
                if key in saved["resized"]:
                    cell.expect(saved["resized"][key])
            self._module.state.restore(saved["state"])

    @property
    def arena_bytes(self) -> int:
        """All activation memory for the shapes of the last run, or else the declared ones."""
        return self._module.arena_bytes

    @property
    def threads(self) -> int:
        """Those that a run may use: no more than there are processors."""
        return self._module.pool.size

    @property
    def signatures(self) -> dict[str, Signature]:
        """The model's named entry points. They share its state."""
        return {
            stored.key: Signature(
                stored,
                self.model.subgraphs[stored.subgraph],
                partial(self._run_checked, stored.subgraph),
            )
            for stored in self.model.signatures
        }

    def run(self, *inputs: Any) -> list[np.ndarray]:
        """Run on the tensors' own values, given in order or as one dict by name."""
        return self._run_natively(*inputs) or self._run_checked(0, *self._in_order(inputs))

    def run_subgraph(self, subgraph: int, *inputs: Any) -> list[np.ndarray]:
        """Like `run`, from any entry point's subgraph. If resizable, an input may change rank."""
        if subgraph == 0 and (results := self._run_natively(*inputs)):
            return results
        if subgraph not in self._module.entry_points:
            raise InputError(f"subgraph {subgraph!r} is neither the main one nor a signature's")
        if len(inputs) != len(specs := self._input_specs(subgraph)):
            raise InputError(f"got {len(inputs)} inputs, expected {len(specs)}")
        pairs = zip(inputs, specs, strict=True)
        arrays = [to_type(value, spec, f"input {spec.name!r}") for value, spec in pairs]
        return self._run_converted(subgraph, arrays)

    def predict(self, *inputs: Any) -> list[np.ndarray]:
        """Like `run`, in real values: quantises the inputs and dequantises the outputs."""
        stored = map(quantize, self._in_order(inputs), self.inputs)
        return list(map(dequantize, self.run(*stored), self.outputs))

    def trace(
        self,
        *inputs: Any,
        tensors: Iterable[TensorKey] | None = None,
        signature: str | None = None,
    ) -> dict[TensorKey, np.ndarray]:
        """Run once, and give these tensors: by default every input and every operator's outputs."""
        subgraph, ordered = self._choose_start(signature, inputs)
        tracer = Tracer(self._module, self.model.subgraphs[subgraph], tensors)
        arrays = self._convert(subgraph, ordered)
        with self._exclusive():
            attached = list(self._module.observers)
            self._module.set_observers([*attached, tracer])
            try:
                self._run_arrays(subgraph, arrays)
            finally:
                self._module.set_observers(attached)
            return tracer.results()

    def profile(
        self, stopwatch: Stopwatch, *inputs: Any, runs: int = 1, signature: str | None = None
    ) -> None:
        """Run so many times, with the same plans as `run`, and have `stopwatch` time each step."""
        subgraph, ordered = self._choose_start(signature, inputs)
        arrays = self._convert(subgraph, ordered)
        with self._exclusive():
            try:
                self._module.stopwatch = stopwatch
                for _ in range(runs):
                    self._run_arrays(subgraph, arrays)
            finally:
                self._module.stopwatch = None

    def planned_shapes(self, subgraph: int = 0) -> dict[int, Shape]:
        """By tensor: the shapes worked out for the last run, or else for the declared inputs."""
        runner = self._module.runners.get(subgraph)
        segments = runner.latest if runner else []
        return dict(pair for segment in segments for pair in segment.ledger.shapes.items())

    def attach(self, observer: Observer) -> None:
        """Tell `observer` of every operator and tensor in the runs that follow."""
        if not isinstance(observer, Observer):
            raise InputError(f"expected an instance of circlet.Observer, got {observer!r}")
        with self._exclusive():
            if any(other is observer for other in self._module.observers):
                raise InputError("the observer is already attached")
            self._module.set_observers([*self._module.observers, observer])

    def detach(self, observer: Observer) -> None:
        with self._exclusive():
            others = [other for other in self._module.observers if other is not observer]
            if len(others) == len(self._module.observers):
                raise InputError("the observer is not attached")
            self._module.set_observers(others)

    def reset(self) -> None:
        """Put all state back to what it was when the model was loaded."""
        with self._exclusive():
            self._module.state.reset()

    def save_state(self) -> dict[str, np.ndarray]:
        """Copies of all that the model remembers between runs, by name."""
        with self._exclusive():
            return self._module.state.save()

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """Go on from what `save_state` gave. If it does not suit the model, nothing changes."""
        arrays = as_state(state)
        with self._exclusive():
            self._module.state.restore(arrays)

    @contextmanager
    def locked_runtime(self) -> Iterator[RuntimeModule]:
        """The runtime, while nothing runs. For circlet's own layers: it is no stable interface."""
        with self._exclusive():
            yield self._module

    def _run_checked(self, subgraph: int, *inputs: Any) -> list[np.ndarray]:
        return self._run_converted(subgraph, self._convert(subgraph, inputs))

    def _run_converted(self, subgraph: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        if subgraph == 0 and (results := self._run_natively(*arrays)):
            return results
        with self._exclusive():
            return [result.copy() for result in self._run_arrays(subgraph, arrays)]

    def _run_arrays(self, subgraph: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        try:
            if not self._resizable:  # an entry takes only the shapes of a run that came this way
                shapes = tuple([array.shape for array in arrays])
                self._axes[subgraph].check(shapes, partial(self._output_shapes, subgraph))
            return self._module.run(subgraph, arrays)
        except DeclarationError:
            raise
        except ModelError as error:
            raise _blame_shapes(error, arrays, self._input_specs(subgraph)) from None

    def _output_shapes(self, subgraph: int, inputs: Sequence[Shape]) -> list[Shape | None]:
        shapes = self._module.budget.apply_to(Forecast(self._module).of, subgraph, inputs)
        return [shapes.get(index) for index in self.model.subgraphs[subgraph].outputs]

    def _input_specs(self, subgraph: int) -> list[TensorSpec]:
        graph = self.model.subgraphs[subgraph]
        return [graph.tensors[index] for index in graph.inputs]

    def _convert(self, subgraph: int, inputs: Sequence[Any]) -> list[np.ndarray]:
        return list(map(to_stored, inputs, self._input_specs(subgraph)))

    def _choose_start(self, key: str | None, inputs: Sequence[Any]) -> tuple[int, Sequence[Any]]:
        if key is None:
            return 0, self._in_order(inputs)
        if key not in (signatures := self.signatures):
            raise InputError(f"the model has no signature {key!r}, only {list(signatures)}")
        if not _is_by_name(inputs):
            raise InputError(f"give the inputs of signature {key!r} as one dict by name")
        return signatures[key].subgraph, signatures[key].in_order(inputs[0])

    def _in_order(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if _is_by_name(inputs):
            return self._order_by_name(inputs[0])
        if len(inputs) != len(self.inputs):
            names = [spec.name for spec in self.inputs]
            raise InputError(f"got {len(inputs)} inputs, but the model has {len(names)}: {names}")
        return inputs

    def _order_by_name(self, inputs: Mapping[str, Any]) -> Sequence[Any]:
        names = [spec.name for spec in self.inputs]
        if len(inputs) == len(names) and inputs.keys() == set(names):
            return [inputs[name] for name in names]
        signatures = [each for each in self.signatures.values() if each.subgraph == 0]
        for signature in signatures:
            if inputs.keys() == signature.inputs.keys():
                return signature.in_order(inputs)
        if len(set(names)) < len(names) and not signatures:
            raise InputError(f"the inputs' names are not distinct, so give them in order: {names}")
        choices = " or ".join(map(str, [names, *(list(each.inputs) for each in signatures)]))
        raise InputError(f"got the inputs {list(inputs)}, but the model's are {choices}")

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._module.lock:
            if self._is_abandoned:
                raise ExecutionError(
                    "this process was forked while another thread was using the interpreter, "
                    "which left its run half done; make a new Interpreter in this process"
                )
            if self._is_busy:
                raise ExecutionError("the interpreter was called from inside its own run")
            try:
                self._is_busy = True
                if self._entry is not None:
                    self._entry.enable(False)  # for threads that already wait in it
                self._entry, self._run_natively = None, _decline  # its memory may be needed
                with _reporting_memory():
                    yield
            finally:
                self._is_busy = False
                self._adopt_entry()

    def _abandon(self) -> None:
        self._is_abandoned, self._run_natively = True, _decline

    def _adopt_entry(self) -> None:
        # `run` would take an empty list of results for a refusal, and run a second time.
        self._entry = self._module.runners[0].entry if self.outputs else None
        self._run_natively = self._entry.function if self._entry else _decline
        if self._entry is not None:
            self._entry.enable(True)


@contextmanager
def _reporting_memory() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise ExecutionError("there is not enough memory") from None


def _decline(*inputs: Any) -> None:
    return None


def _is_by_name(inputs: Sequence[Any]) -> bool:
    return len(inputs) == 1 and isinstance(inputs[0], Mapping)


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

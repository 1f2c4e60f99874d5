"""The public face of circlet."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from circlet.custom import CustomFunction, custom_kernels
from circlet.errors import CircletError, DeclarationError, ExecutionError, InputError, ModelError
from circlet.fixed_axes import FixedAxes
from circlet.graph.calls import entry_points
from circlet.graph.state import ResizableCell
from circlet.kernels import find_kernels, internal_kernel
from circlet.model import Shape, TensorSpec, load_model
from circlet.passes import find_passes
from circlet.runtime.executor import Executor, Library
from circlet.runtime.observers import Observer
from circlet.settings import DEFAULT_LIMITS, DEFAULT_TARGET, Limits, Settings
from circlet.signatures import Signature
from circlet.targets import check_target
from circlet.tracing import TensorKey, Tracer
from circlet.values import as_state, dequantize, quantize, to_stored, to_type

if TYPE_CHECKING:
    from circlet.runtime.stopwatch import Stopwatch

Result = TypeVar("Result")


class Interpreter:
    """A .circle or .tflite model, ready to run. Threads that share one take turns."""

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | bytearray | memoryview,
        threads: int = 1,
        *,
        target: str = DEFAULT_TARGET,
        custom_operators: Mapping[str, CustomFunction] | None = None,
        resizable: bool = False,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        if not isinstance(threads, int) or threads < 1:
            raise InputError(f"threads is {threads!r}, expected a whole number from 1")
        if not isinstance(limits, Limits):
            raise InputError(f"limits is {limits!r}, expected a circlet.Limits")
        self._settings = Settings(threads, limits, bool(resizable), check_target(target))
        self.model = load_model(model, limits)
        main = self.model.subgraphs[0]
        self.inputs = self._input_specs(0)
        self.outputs = [main.tensors[index] for index in main.outputs]
        kernels = find_kernels(self.model) | custom_kernels(custom_operators or {})
        self._custom_operators = dict(custom_operators or {})
        library = Library(kernels, internal_kernel, *find_passes(self.model.operator_names))
        self._executor = _reporting_memory(Executor, self.model, library, self._settings)
        self._axes = {i: FixedAxes(self.model.subgraphs[i]) for i in entry_points(self.model)}
        self._observers: tuple[Observer, ...] = ()
        self._twins: list[Executor] = []  # for `run_many`
        self._entry, self._run_natively = _NO_ENTRY, _NO_ENTRY[1]
        self._adopt_entry()

    def __repr__(self) -> str:
        def listed(specs: Sequence[TensorSpec]) -> str:
            shown = [f"{spec.name!r} {spec.type}{list(spec.shape_signature)}" for spec in specs[:3]]
            return ", ".join(shown) + f" and {len(specs) - 3} more" * (len(specs) > 3)

        return f"<Interpreter: {listed(self.inputs)} -> {listed(self.outputs)}>"

    def __getstate__(self) -> dict[str, Any]:
        """No machine code and no observers: the copy plans for the CPU that it arrives on."""
        settings, state = self._settings, self._executor.state

        def save() -> dict[str, Any]:
            cells = [pair for pair in state.cells.items() if isinstance(pair[1], ResizableCell)]
            return {"state": state.save(), "resized": {key: c.array.shape for key, c in cells}}

        # Only the caller's own, so that a later release's defaults apply to the rest.
        limits = dict(asdict(settings.limits).items() - asdict(DEFAULT_LIMITS).items())
        return self._exclusively(save) | {
            "model": self.model.content,
            "threads": settings.threads,
            "custom_operators": self._custom_operators,
            "resizable": settings.resizable,
            "limits": limits,
            "target": settings.target,
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Interpreter.__init__(
            *(self, saved["model"], saved["threads"]),
            target=saved.get("target", DEFAULT_TARGET),
            custom_operators=saved["custom_operators"],
            resizable=saved.get("resizable", True),  # as all were in 0.1.0
            limits=Limits(**saved.get("limits", {})),
        )
        state = self._executor.state
        # A run may give a variable a shape that `restore` would refuse in a fresh model.
        for key, cell in state.cells.items():
            if key in saved["resized"]:
                cell.expect(saved["resized"][key])
        self._exclusively(state.restore, saved["state"])

    @property
    def arena_bytes(self) -> int:
        """All activation memory for the shapes of the last run, or else the declared ones."""
        return self._executor.arena_bytes

    @property
    def threads(self) -> int:
        """Those that a run may use: no more than there are processors."""
        return self._executor.environment.threads

    @property
    def target(self) -> str:
        """The runtime whose results it gives."""
        return self._settings.target

    @property
    def limits(self) -> Limits:
        return self._settings.limits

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
        if (results := self._run_natively(*inputs)) is not None:
            return results
        return self._run_checked(0, *self._in_order(inputs))

    def run_subgraph(self, subgraph: int, *inputs: Any) -> list[np.ndarray]:
        """Like `run`, from any entry point's subgraph. If resizable, an input may change rank."""
        latest, run = self._entry
        if subgraph == latest and (results := run(*inputs)) is not None:
            return results
        self._require_entry_point(subgraph)
        if len(inputs) != len(specs := self._input_specs(subgraph)):
            raise InputError(f"got {len(inputs)} inputs, expected {len(specs)}")
        pairs = zip(inputs, specs, strict=True)
        arrays = [to_type(value, spec, f"input {spec.name!r}") for value, spec in pairs]
        return self._run_converted(subgraph, arrays)

    def predict(self, *inputs: Any) -> list[np.ndarray]:
        """Like `run`, in real values: quantises the inputs and dequantises the outputs."""
        stored = map(quantize, self._in_order(inputs), self.inputs)
        return list(map(dequantize, self.run(*stored), self.outputs))

    def run_many(self, *inputs: Any) -> list[np.ndarray]:
        """`run` for each sample along the first axis, from the first state. Results are stacked.

        The samples are spread over the threads. The interpreter's own state stays as it is.
        """
        from circlet.samples import run_samples  # few programs need it, and all wait for imports

        return run_samples(self._run_stacks, self._in_order(inputs), self.inputs)

    def predict_many(self, *inputs: Any) -> list[np.ndarray]:
        """Like `run_many`, in real values."""
        from circlet.samples import predict_samples

        return predict_samples(self._run_stacks, self._in_order(inputs), self.inputs, self.outputs)

    def trace(
        self,
        *inputs: Any,
        tensors: Iterable[TensorKey] | None = None,
        signature: str | None = None,
    ) -> dict[TensorKey, np.ndarray]:
        """Run once, and give these tensors: by default every input and every operator's outputs."""
        subgraph, ordered = self._choose_start(signature, inputs)
        tracer = Tracer(self._executor, self.model.subgraphs[subgraph], tensors)
        arrays = self._convert(subgraph, ordered)

        def run() -> dict[TensorKey, np.ndarray]:
            self._run_arrays(subgraph, arrays, tracer)
            return tracer.results()

        return self._exclusively(run)

    def profile(
        self, stopwatch: "Stopwatch", *inputs: Any, runs: int = 1, signature: str | None = None
    ) -> None:
        """Run so many times, with the same plans as `run`, and have `stopwatch` time each step."""
        subgraph, ordered = self._choose_start(signature, inputs)
        arrays = self._convert(subgraph, ordered)

        def run() -> None:
            for _ in range(runs):
                self._run_arrays(subgraph, arrays, stopwatch=stopwatch)

        self._exclusively(run)

    def planned_shapes(self, subgraph: int = 0) -> dict[int, Shape]:
        """By tensor: the shapes worked out for the last run, or else for the declared inputs."""
        return self._executor.planned_shapes(subgraph)

    def optimized_graph(self, subgraph: int = 0) -> str:
        """As text: what an entry point runs on its declared shapes, after all rewrites."""
        self._require_entry_point(subgraph)
        return self._exclusively(self._executor.describe, subgraph)

    def attach(self, observer: Observer) -> None:
        """Tell `observer` of every operator and tensor in the runs that follow."""
        if not isinstance(observer, Observer):
            raise InputError(f"expected an instance of circlet.Observer, got {observer!r}")

        def add() -> None:
            if any(other is observer for other in self._observers):
                raise InputError("the observer is already attached")
            self._observers += (observer,)

        self._exclusively(add)

    def detach(self, observer: Observer) -> None:
        def remove() -> None:
            others = tuple(other for other in self._observers if other is not observer)
            if len(others) == len(self._observers):
                raise InputError("the observer is not attached")
            self._observers = others

        self._exclusively(remove)

    def reset(self) -> None:
        """Put all state back to what it was when the model was loaded."""
        self._exclusively(self._executor.state.reset)

    def save_state(self) -> dict[str, np.ndarray]:
        """Copies of all that the model remembers between runs, by name."""
        return self._exclusively(self._executor.state.save)

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """Go on from what `save_state` gave. If it does not suit the model, nothing changes."""
        self._exclusively(self._executor.state.restore, as_state(state))

    def with_executor(self, job: Callable[[Executor], Result]) -> Result:
        """While nothing runs. For circlet's own layers: it is no stable interface."""
        return self._exclusively(job, self._executor)

    def _run_checked(self, subgraph: int, *inputs: Any) -> list[np.ndarray]:
        return self._run_converted(subgraph, self._convert(subgraph, inputs))

    def _run_converted(self, subgraph: int, arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
        latest, run = self._entry
        if subgraph == latest and (results := run(*arrays)) is not None:
            return results
        return self._exclusively(self._run_arrays, subgraph, arrays)

    def _run_arrays(
        self,
        subgraph: int,
        arrays: Sequence[np.ndarray],
        *tracers: Tracer,
        stopwatch: "Stopwatch | None" = None,
    ) -> list[np.ndarray]:
        observers = self._observers + tracers
        run = partial(self._executor.run, subgraph, arrays, observers, stopwatch)
        return self._checking_shapes(subgraph, arrays, run)

    def _run_stacks(self, stacks: Sequence[np.ndarray]) -> list[np.ndarray]:
        first = [stack[0, ...] for stack in stacks]
        return self._exclusively(self._checking_shapes, 0, first, partial(self._run_lanes, stacks))

    def _run_lanes(self, stacks: Sequence[np.ndarray]) -> list[np.ndarray]:
        from circlet.runtime.batch import run_batch

        executor = self._executor
        if self._observers:
            raise InputError("observers watch one run at a time; detach them, or use run()")
        if self.threads == 1 and not executor.state.may_exist:
            return run_batch([executor], stacks)
        count = min(self.threads, len(stacks[0]))
        self._twins += [executor.twin() for _ in range(count - len(self._twins))]
        try:
            return run_batch(self._twins[:count], stacks)
        except BaseException:
            self._twins = []  # their threads may not have stopped yet
            raise

    def _checking_shapes(
        self, subgraph: int, arrays: Sequence[np.ndarray], run: Callable[[], Result]
    ) -> Result:
        try:
            if not self._settings.resizable:  # an entry takes only shapes that came this way
                shapes = tuple([array.shape for array in arrays])
                self._axes[subgraph].check(shapes, partial(self._output_shapes, subgraph))
            return run()
        except DeclarationError:
            raise
        except ModelError as error:
            raise _blame_shapes(error, arrays, self._input_specs(subgraph)) from None

    def _output_shapes(self, subgraph: int, inputs: Sequence[Shape]) -> list[Shape | None]:
        shapes = self._executor.infer_shapes(subgraph, inputs)
        return [shapes.get(index) for index in self.model.subgraphs[subgraph].outputs]

    def _require_entry_point(self, subgraph: int) -> None:
        if subgraph not in self._axes:
            raise InputError(f"subgraph {subgraph!r} is neither the main one nor a signature's")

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

    def _exclusively(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """The lock alone says that we are busy, so Ctrl-C can leave no flag behind."""
        lock = self._executor.lock
        if lock.is_held_here():
            raise ExecutionError("the interpreter was called from inside its own run")
        with lock:
            if lock.is_orphaned:
                raise ExecutionError(
                    "this process was forked while another thread was using the interpreter, "
                    "which left its run half done; make a new Interpreter in this process"
                )
            lock.open_for(0)  # for threads that already wait in the entry
            self._entry, self._run_natively = _NO_ENTRY, _decline  # its memory may be needed
            try:
                return _reporting_memory(job, *arguments)
            finally:
                self._adopt_entry()

    def _adopt_entry(self) -> None:
        """Let the next run of the same shapes go straight to native code."""
        latest = None if self._observers else self._executor.entry
        self._entry = (latest[0], latest[1].function) if latest else _NO_ENTRY
        self._run_natively = self._entry[1] if self._entry[0] == 0 else _decline
        self._executor.lock.open_for(latest[1].key if latest else 0)


def _reporting_memory(job: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return job(*arguments)
    except MemoryError:
        raise ExecutionError("there is not enough memory") from None


def _decline(*inputs: Any) -> None:
    return None


_NO_ENTRY: tuple[int | None, Callable[..., list[np.ndarray] | None]] = None, _decline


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

"""RuntimeModule: a model's subgraphs, with all that they share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from circlet import budget, limits
from circlet.errors import DeclarationError, ExecutionError, ModelError, UnsupportedError
from circlet.model import Model, Shape
from circlet.native.forking import RunLock
from circlet.native.thread_pool import ThreadPool
from circlet.runtime.calls import check_call_depth, entry_points, reachable_subgraphs
from circlet.runtime.interning import Interner
from circlet.runtime.observers import Observer
from circlet.runtime.registry import Kernel
from circlet.runtime.runner import SubgraphRunner
from circlet.runtime.state import State
from circlet.runtime.stopwatch import Stopwatch
from circlet.runtime.support import find_unsupported
from circlet.runtime.survey import Survey

Result = TypeVar("Result")


class RuntimeModule:
    def __init__(self, model: Model, kernels: Mapping[str, Kernel], threads: int) -> None:
        if lacks := find_unsupported(model, kernels):
            raise UnsupportedError("\n  ".join(["the model needs what circlet lacks:", *lacks]))
        check_call_depth(model, kernels)
        self.model = model
        self.kernels = kernels
        self.entry_points = entry_points(model)
        self.pool = ThreadPool(threads)
        self.lock = RunLock()  # held for a whole run
        self.state = State()
        self.observers: list[Observer] = []  # tapes hold this very list
        self.stopwatch: Stopwatch | None = None
        self.initializers: list[int] = []  # subgraphs that run at load, to make the first state
        self.runners: dict[int, SubgraphRunner] = {}
        self.budget = budget.Budget(self._free_memory)
        self.interner = Interner()
        self._remembered: dict[Hashable, Any] = {}
        self._unsurveyed: set[int] = set()
        self._iterations = 0
        self.budget.apply_to(self._load)

    @property
    def arena_bytes(self) -> int:
        return sum(part.arena_bytes for runner in self.runners.values() for part in runner.latest)

    def run(self, subgraph: int, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One run from outside. The results are views, as those of `SubgraphRunner.run`."""
        return self.budget.apply_to(self._run, subgraph, inputs)

    def count_iteration(self) -> None:
        """For each turn of a loop and each other call. They share a limit, since they nest."""
        self._iterations += 1
        if self._iterations > limits.LOOP_ITERATIONS:
            raise ExecutionError(
                f"the run has not ended after {limits.LOOP_ITERATIONS:,} loop iterations and "
                f"subgraph calls, which is the limit LOOP_ITERATIONS"
            )

    def survey(self, subgraph: int, shapes: Sequence[Shape] | None) -> None:
        """Check a subgraph for these input shapes: once, while the model is being loaded."""
        if subgraph in self._unsurveyed:
            self._unsurveyed.remove(subgraph)
            Survey(self.runners[subgraph], shapes).run()

    def set_observers(self, observers: Sequence[Observer]) -> None:
        self.observers[:] = observers
        for runner in self.runners.values():
            runner.make_schedule()

    def forget_plans(self) -> None:
        for runner in self.runners.values():
            runner.forget_plans()

    def remember(self, key: Hashable, prepare: Callable[[], Result]) -> Result:
        if key not in self._remembered:
            self._remembered[key] = prepare()
        return self._remembered[key]

    def _run(self, subgraph: int, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        self._iterations = 0
        results = self.runners[subgraph].run(inputs)
        # The caller copies each, and a file may list one tensor many times.
        budget.reserve(sum([result.nbytes for result in results]), "the results")
        return results

    def _free_memory(self) -> None:
        for runner in self.runners.values():
            runner.forget_plans()
            runner.latest = []

    def _load(self) -> None:
        for subgraph in reachable_subgraphs(self.model, self.kernels):
            self.runners[subgraph.index] = SubgraphRunner(self, subgraph)
        for runner in self.runners.values():
            runner.fold_constants()
            runner.declare()
            runner.make_schedule()
        self._run_initializers()
        self._unsurveyed = self.runners.keys() - self.initializers
        for index in self.entry_points:
            self._plan_declared_shapes(self.runners[index])
        for index in self.runners:
            self.survey(index, None)
        operators = (op for runner in self.runners.values() for op in runner.schedule)
        self.state.finish_loading(any(not self.kernels[op.name].is_pure for op in operators))

    def _run_initializers(self) -> None:
        if not self.initializers:
            return
        for index in self.initializers:
            self._run(index, [])
        for cell in self.state.cells.values():
            cell.settle()
        self._free_memory()

    def _plan_declared_shapes(self, runner: SubgraphRunner) -> None:
        specs = [runner.subgraph.tensors[index] for index in runner.subgraph.inputs]
        try:
            if runner.plan_declared_shapes().stop == len(runner.schedule):
                self._unsurveyed.discard(runner.subgraph.index)
            self.survey(runner.subgraph.index, [spec.shape for spec in specs])
        except DeclarationError:
            raise
        except ModelError:
            # The file stores a dynamic dimension as 1, which need not be a size that can run.
            if not any(-1 in spec.shape_signature for spec in specs):
                raise

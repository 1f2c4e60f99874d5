"""One run, as a chain of plans. Each ends where data decides a shape."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from circlet.budget import STEP_WORK
from circlet.graph import Graph
from circlet.native.memory import assign
from circlet.runtime.observers import Observer
from circlet.runtime.planner import Planner
from circlet.runtime.plans import Arrays, Plan

if TYPE_CHECKING:
    from circlet.runtime.stopwatch import Stopwatch


class Run:
    def __init__(
        self, planner: Planner, observers: Sequence[Observer], stopwatch: "Stopwatch | None"
    ) -> None:
        self.observers = observers
        self.plans: dict[int, list[Plan]] = {}  # of the last call of each subgraph
        self._planner, self._stopwatch = planner, stopwatch
        self._budget = planner.environment.budget

    def call(self, graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The results are views, which last until this graph runs again.

        So no input may be such a view. An output that is an input is that very array.
        """
        arrays = dict(zip(graph.inputs, inputs, strict=True))
        for observer in self.observers:
            for tensor, array in arrays.items():
                observer.after_tensor_write(tensor.spec, array.copy(), graph.subgraph)
        self._budget.spend(STEP_WORK)
        plans: list[Plan] = []
        position, has_ended = 0, False
        while not plans or (position < len(graph.nodes) and not has_ended):
            if position:
                self._budget.spend(STEP_WORK * (1 + len(arrays) // 8))
                reads = graph.last_reads
                arrays = {
                    key: each for key, each in arrays.items() if reads.get(key, -1) >= position
                }
            plans.append(self._planner.plan_for((graph, position), arrays, bool(self.observers)))
            position, has_ended = plans[-1].stop, self._replay(plans[-1], arrays)
        for plan in plans:
            if plan.held_outputs:
                plan.held_outputs.complete(arrays)
                break
        self.plans[graph.subgraph] = plans
        return [arrays[key] if key in arrays else key.read() for key in graph.outputs]

    def _replay(self, plan: Plan, arrays: Arrays) -> bool:
        """Adds the plan's outputs to `arrays`. Gives whether the run has ended."""
        for key, array in plan.inputs.items():
            self._budget.spend(array.size)
            assign(array, arrays[key])
        if self._stopwatch is None:
            has_ended = plan.tape.replay(self)
        else:
            has_ended = self._stopwatch.replay(plan, self)
        for key, tensor in plan.outputs.items():
            arrays[key] = tensor.array
        return has_ended

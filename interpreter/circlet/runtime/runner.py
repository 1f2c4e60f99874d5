"""Runs one subgraph, as a chain of segments that are planned when first needed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from circlet.model import ABSENT, Operator, Shape, Subgraph
from circlet.runtime import limits
from circlet.runtime.planner import Planner
from circlet.runtime.segment import Segment, Values
from circlet.runtime.state import ArrayCell, initial_value

if TYPE_CHECKING:
    from circlet.runtime.module import RuntimeModule

_KEPT_BYTES = 4096  # a larger folded constant is made again when needed, since it will be packed


class _Plans:
    """The recent segments that start at one place."""

    def __init__(self) -> None:
        self.deciding: list[int] = []  # tensors whose values, not just shapes, select a segment
        self.recent: dict[Hashable, Segment] = {}

    def key(self, values: Values) -> Hashable:
        contents = [values[index] for index in self.deciding]
        return (
            *[value.shape for value in values.values()],
            *[
                tuple(value.flat) if value.dtype == object else value.tobytes()
                for value in contents
            ],
        )

    def keep(self, key: Hashable, segment: Segment) -> None:
        self.recent[key] = segment
        if len(self.recent) > limits.PLANS_KEPT:
            del self.recent[next(iter(self.recent))]


class SubgraphRunner:
    def __init__(self, module: RuntimeModule, subgraph: Subgraph) -> None:
        self.module = module
        self.subgraph = subgraph
        # Tensors that are the same in every run: their shape, and a function for their values.
        self.constants: dict[int, tuple[Shape, Callable[[], np.ndarray]]] = {
            spec.index: (spec.shape, spec.read)
            for spec in subgraph.tensors
            if spec.read is not None and not spec.is_variable
        }
        self.schedule: Sequence[Operator] = ()
        self.last_read: dict[int, int] = {}  # by tensor: a place in the schedule
        self.latest: list[Segment] = []  # those of the last run
        self._folded: set[Operator] = set()
        self._plans: dict[int, _Plans] = {}

    def label(self, operator: Operator) -> str:
        place = f" of subgraph {self.subgraph.index}" if self.subgraph.index else ""
        return f"operator {operator.index}{place} ({operator.name})"

    def variable(self, index: int) -> ArrayCell:
        spec = self.subgraph.tensors[index]
        limits.check_array(f"variable {spec.name!r}", spec.shape, spec.dtype)
        key = "tensor", self.subgraph.index, index
        return self.module.state.cell(key, lambda: ArrayCell(spec.name, initial_value(spec)))

    def fold_constants(self) -> None:
        """Run the operators that depend on nothing but the file."""
        stored = {ABSENT, *self.constants}
        for operator in self.subgraph.operators:
            is_fixed = all(index == ABSENT or index in self.constants for index in operator.inputs)
            if is_fixed and self.module.kernels[operator.name].is_pure:
                self._fold(operator, is_repeatable=stored.issuperset(operator.inputs))

    def _fold(self, operator: Operator, is_repeatable: bool) -> None:
        def output(position: int) -> np.ndarray:
            return Planner(self, {}).configure(operator).outputs[position].array

        for position, tensor in enumerate(Planner(self, {}).configure(operator).outputs):
            is_kept = tensor.array.nbytes <= _KEPT_BYTES or not is_repeatable
            read = tensor.array.view if is_kept else partial(output, position)
            self.constants[tensor.spec.index] = tensor.shape, read
        self._folded.add(operator)

    def forget_plans(self) -> None:
        """Observers see every operator; otherwise the folded ones are left out."""
        skipped = () if self.module.observers else self._folded
        self.schedule = [op for op in self.subgraph.operators if op not in skipped]
        self.last_read = {i: place for place, op in enumerate(self.schedule) for i in op.inputs}
        self.last_read |= dict.fromkeys(self.subgraph.outputs, len(self.schedule))
        self._plans = {}

    def plan_declared_shapes(self) -> None:
        """Plan as far as can be done without data, so that a bad model fails when it is loaded."""
        shapes = {index: self.subgraph.tensors[index].shape for index in self.subgraph.inputs}
        segment = Planner(self, shapes).plan(0, {})
        if segment.stop:
            self._plans.setdefault(0, _Plans()).keep(tuple(shapes.values()), segment)
        self.latest = [segment]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The results are views, which last until this subgraph runs again."""
        values = dict(zip(self.subgraph.inputs, inputs, strict=True))
        for observer in self.module.observers:
            for index, value in values.items():
                spec = self.subgraph.tensors[index]
                observer.after_tensor_write(spec, value.copy(), self.subgraph.index)
        segments, position = [], 0
        while position < len(self.schedule):
            segments.append(self._run_segment(position, values))
            position = segments[-1].stop
            values = {i: v for i, v in values.items() if self.last_read.get(i, -1) >= position}
        self.latest = segments
        return [values[i] if i in values else self._stored(i) for i in self.subgraph.outputs]

    def _run_segment(self, start: int, values: Values) -> Segment:
        plans = self._plans.get(start) or self._plans.setdefault(start, _Plans())
        key = plans.key(values)
        segment = plans.recent.pop(key, None)
        if segment is None:
            planner = Planner(self, {index: value.shape for index, value in values.items()})
            segment = planner.plan(start, values)
            if not planner.graph.consulted.issubset(plans.deciding):
                plans.deciding = sorted(planner.graph.consulted.union(plans.deciding))
                plans.recent.clear()
                key = plans.key(values)
        segment.run(values)
        plans.keep(key, segment)
        return segment

    def _stored(self, index: int) -> np.ndarray:
        return self.constants[index][1]() if index in self.constants else self.variable(index).array

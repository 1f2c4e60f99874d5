"""Runs one subgraph, as a chain of segments that are planned when first needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from circlet import budget, limits
from circlet.errors import DeclarationError, ExecutionError, ModelError
from circlet.model import ABSENT, Operator, Shape, Subgraph
from circlet.model.checks import located
from circlet.native.entry import Entry
from circlet.runtime.graph import RuntimeGraph
from circlet.runtime.node import Node
from circlet.runtime.pause import Pause
from circlet.runtime.planner import Planner
from circlet.runtime.segment import Segment, Values
from circlet.runtime.state import ArrayCell, initial_value
from circlet.runtime.tensor import Tensor

if TYPE_CHECKING:
    from circlet.runtime.module import RuntimeModule

_KEPT_BYTES = 4096  # a larger folded constant is made again when needed, since it will be packed


class _Plans:
    """The recent segments that start at one place."""

    def __init__(self) -> None:
        self.deciding: list[int] = []  # tensors whose values, not just shapes, select a segment
        self.recent: dict[Hashable, Segment] = {}

    def key(self, values: Values, variables: Values) -> Hashable:
        parts: list[Hashable] = [value.shape for value in values.values()]
        for index in self.deciding:
            value = values[index] if index in values else variables[index]
            parts.append(tuple(value.flat) if value.dtype == object else value.tobytes())
        return tuple(parts)

    def trim(self, is_called: bool) -> None:
        """Drops the least recently used, which come first."""
        most = limits.CALLED_PLANS_KEPT if is_called else 0
        size = sum(segment.arena_bytes for segment in self.recent.values())
        while len(self.recent) > limits.PLANS_KEPT and (
            len(self.recent) > most or size > limits.CALLED_PLANS_BYTES
        ):
            size -= self.recent.pop(next(iter(self.recent))).arena_bytes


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
        self.settled: set[Operator] = set()  # their work was done at load
        self.schedule: Sequence[Operator] = ()
        self.last_read: dict[int, int] = {}  # by tensor: a place in the schedule
        self.latest: list[Segment] = []  # those of the last run
        self.entry: Entry | None = None  # runs the whole subgraph on the last run's shapes
        self.pause: Pause | None = None  # set by an operator that may end a run early
        # By whether they are observed, and where they start.
        self._plans: dict[tuple[bool, int], _Plans] = defaultdict(_Plans)
        written = {index for operator in subgraph.operators for index in operator.outputs}
        used = written.union(subgraph.outputs, *(op.inputs for op in subgraph.operators))
        self.variables: Values = {
            index: self._variable(index).array
            for index in sorted(used - {ABSENT, *subgraph.inputs})
            if subgraph.tensors[index].is_variable
        }
        self._overwritten = written.intersection(self.variables)

    def label(self, operator: Operator) -> str:
        place = f" of subgraph {self.subgraph.index}" if self.subgraph.index else ""
        return f"operator {operator.index}{place} ({operator.name})"

    def _variable(self, index: int) -> ArrayCell:
        spec = self.subgraph.tensors[index]
        if spec.type == "resource":
            raise DeclarationError(f"tensor {index} {spec.name!r} is a handle, but marked variable")
        budget.check_array(f"variable {spec.name!r}", spec.shape, spec.dtype)
        key = "tensor", self.subgraph.index, index
        return self.module.state.cell(key, lambda: ArrayCell(spec.name, initial_value(spec)))

    def ends_segment(self, operator: Operator) -> bool:
        """A subgraph may resize state, and a variable that is an output must be stored."""
        is_call = self.module.kernels[operator.name].runs_subgraphs
        return is_call or not self._overwritten.isdisjoint(operator.outputs)

    def fold_constants(self) -> None:
        """Run the operators that depend on nothing but the file."""
        stored = {ABSENT, *self.constants}
        for operator in self.subgraph.operators:
            is_fixed = all(index == ABSENT or index in self.constants for index in operator.inputs)
            is_pure = self.module.kernels[operator.name].is_pure
            if is_fixed and is_pure and not self.ends_segment(operator):
                self._fold(operator, is_repeatable=stored.issuperset(operator.inputs))

    def _fold(self, operator: Operator, is_repeatable: bool) -> None:
        def output(position: int) -> np.ndarray:
            return Planner(self, {}).configure(operator).outputs[position].array

        for position, tensor in enumerate(Planner(self, {}).configure(operator).outputs):
            is_kept = tensor.array.nbytes <= _KEPT_BYTES or not is_repeatable
            read = tensor.array.view if is_kept else partial(output, position)
            self.constants[tensor.spec.index] = tensor.shape, read
        self.settled.add(operator)

    def declare(self) -> None:
        specs = self.subgraph.tensors
        for operator in self.subgraph.operators:
            kernel = self.module.kernels[operator.name]
            if kernel.declare is not None:
                inputs = [None if i == ABSENT else Tensor(specs[i]) for i in operator.inputs]
                outputs = [Tensor(specs[index]) for index in operator.outputs]
                with located(self.label(operator)):
                    node = Node(operator, kernel, inputs, outputs)
                    kernel.declare(node, RuntimeGraph(self.module, self.subgraph))

    def make_schedule(self) -> None:
        """Observers see every operator; otherwise the settled ones are left out."""
        skipped = () if self.module.observers else self.settled
        self.schedule = [op for op in self.subgraph.operators if op not in skipped]
        reads = {i: place for place, op in enumerate(self.schedule) for i in op.inputs}
        reads |= dict.fromkeys([*self.subgraph.outputs, *self._overwritten], len(self.schedule))
        # A constant stays one in later segments, rather than being handed on as a value.
        self.last_read = {i: place for i, place in reads.items() if i not in self.constants}
        self.entry = None

    def forget_plans(self) -> None:
        """A segment that is being planned or run just now is used once more, and not kept."""
        for plans in self._plans.values():
            plans.recent.clear()  # a run under way still refers to it
        self._plans = defaultdict(_Plans)
        self.entry = None

    def plan_declared_shapes(self) -> Segment:
        """Plan as far as can be done without data, so that a bad model fails when it is loaded."""
        shapes = {index: self.subgraph.tensors[index].shape for index in self.subgraph.inputs}
        plans = self._plans[False, 0]
        segment = Planner(self, shapes).plan(0, {})
        if segment.stop:
            plans.recent[tuple(shapes.values())] = segment
        self._note_latest([segment])
        return segment

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The results are views, which last until this subgraph runs again.

        So no input may be such a view. An output that is an input is that very array.
        """
        values = dict(zip(self.subgraph.inputs, inputs, strict=True))
        for observer in self.module.observers:
            for index, value in values.items():
                spec = self.subgraph.tensors[index]
                observer.after_tensor_write(spec, value.copy(), self.subgraph.index)
        segments, position = [], 0
        while position < len(self.schedule):
            if position:
                budget.spend(budget.STEP_WORK * len(values) // 8)
                values = {i: v for i, v in values.items() if self.last_read.get(i, -1) >= position}
            segments.append(self._run_segment(position, values))
            position = segments[-1].stop
            if self._overwritten:
                self._store_variables(values)
            if self.pause and self.pause.ends_run.get(self.schedule[position - 1]):
                break
        if self.pause:
            self.pause.complete(values)
        self._note_latest(segments)
        return [values[i] if i in values else self.stored(i) for i in self.subgraph.outputs]

    def stored(self, index: int) -> np.ndarray:
        """The values of a constant or a variable."""
        if index in self.constants:
            return budget.hold(self.constants[index][1]())
        return self.variables[index]

    def _note_latest(self, segments: list[Segment]) -> None:
        self.latest = segments
        self.entry = segments[0].entry if segments and not self._overwritten else None

    def _run_segment(self, start: int, values: Values) -> Segment:
        plans = self._plans[bool(self.module.observers), start]
        key = plans.key(values, self.variables)
        segment = known = plans.recent.pop(key, None)
        if segment is None:
            segment = self._plan(start, values, plans)
            key = plans.key(values, self.variables)
        segment.run(values, self.module.stopwatch)
        plans.recent[key] = segment
        if known is None:
            plans.trim(is_called=self.subgraph.index not in self.module.entry_points)
        return segment

    def _plan(self, start: int, values: Values, plans: _Plans) -> Segment:
        planner = Planner(self, {index: value.shape for index, value in values.items()})
        try:
            segment = planner.plan(start, self.variables | values)
        except ModelError as error:
            if start == 0 or isinstance(error, DeclarationError):
                raise
            raise ExecutionError(str(error)) from None  # its shapes came from data
        if not planner.graph.consulted.issubset(plans.deciding):
            plans.deciding = sorted(planner.graph.consulted.union(plans.deciding))
            plans.recent.clear()
        return segment

    def _store_variables(self, values: Values) -> None:
        for index in self._overwritten.intersection(values):
            value, variable = values.pop(index), self.variables[index]
            if value.shape != variable.shape:
                raise ExecutionError(
                    f"variable {self.subgraph.tensors[index].name!r} is given the shape "
                    f"{list(value.shape)}, expected {list(variable.shape)}"
                )
            variable[...] = value

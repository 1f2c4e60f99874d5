"""Configures operators for as long as their shapes can be known, and records a Segment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from circlet import budget, limits
from circlet.errors import CircletError, ExecutionError, ModelError
from circlet.model import ABSENT, Operator, Shape
from circlet.runtime.fusion import fuse
from circlet.runtime.graph import RuntimeGraph, ValueNotKnown, new_array
from circlet.runtime.node import Node
from circlet.runtime.observers import report_after, report_before
from circlet.runtime.placement import Placement
from circlet.runtime.relocation import make_entry
from circlet.runtime.segment import Segment, Values
from circlet.runtime.stopwatch import Ledger
from circlet.runtime.tape import Tape
from circlet.runtime.tensor import Tensor

if TYPE_CHECKING:
    from circlet.runtime.runner import SubgraphRunner


class Planner:
    def __init__(self, runner: SubgraphRunner, shapes: Mapping[int, Shape]) -> None:
        """`shapes` are those of the tensors that exist when the segment starts."""
        self.runner = runner
        self.graph = RuntimeGraph(runner.module, runner.subgraph)
        self._shapes = shapes
        self._tensors: dict[int, Tensor] = {}
        self._inputs: list[Tensor] = []

    def plan(self, start: int, values: Values) -> Segment:
        nodes = self._configure_from(start, values)
        stop = start + len(nodes)
        produced = [tensor for node in nodes for tensor in node.outputs]
        outputs = [t for t in produced if self.runner.last_read.get(t.spec.index, -1) >= stop]
        is_observed = bool(self.runner.module.observers)
        if not is_observed:
            nodes = fuse([node for node in nodes if not _is_done(node)], outputs)
        placement = Placement(nodes, self._inputs, outputs, self.graph.aliases)
        authors = self._record(nodes, is_observed)
        tape = Tape(self.graph.steps, self.runner.module.pool)
        tape.cost += sum(tensor.size for tensor in self._inputs)  # they are copied in
        limits.check("WORK", tape.cost, "a run would take {} instructions")  # an entry counts none
        shapes = {index: t.shape for index, t in self._tensors.items() if not t.is_dynamic}
        ledger = Ledger(self.runner.subgraph.index, [node.covers for node in authors], shapes)
        segment = Segment(stop, self._inputs, outputs, tape, placement.arena_bytes, ledger)
        if start == 0 and stop == len(self.runner.schedule) and not self.graph.consulted:
            return segment._replace(entry=make_entry(self.runner, segment, placement, authors))
        return segment

    def configure(self, operator: Operator) -> Node:
        """Also folds the operator, if it can."""
        inputs = [None if index == ABSENT else self._input(index) for index in operator.inputs]
        outputs = [Tensor(self.runner.subgraph.tensors[index]) for index in operator.outputs]
        with self._blaming(operator):
            budget.spend(budget.PLANNING_WORK * (1 + len(inputs + outputs) // 16))
            node = Node(operator, self.runner.module.kernels[operator.name], inputs, outputs)
            node.kernel.configure(node, self.graph)
            _settle_empty_outputs(node)
            is_foldable = node.kernel.is_pure and all(tensor.is_constant for tensor in node.inputs)
            if is_foldable and not _is_done(node):
                self.graph.fold(node, self.runner.label(operator))
        self._tensors.update(zip(operator.outputs, outputs, strict=True))
        return node

    def _configure_from(self, start: int, values: Values) -> list[Node]:
        nodes: list[Node] = []
        for position in range(start, len(self.runner.schedule)):
            # An operator that depends on data gets a segment to itself, so that the others are
            # planned for shapes alone.
            self.graph.known = {} if nodes else values
            input_count = len(self._inputs)
            try:
                nodes.append(self.configure(self.runner.schedule[position]))
            except ValueNotKnown:
                del self._inputs[input_count:]
                break
            is_dynamic = any(tensor.is_dynamic for tensor in nodes[-1].outputs)
            if self.graph.consulted or is_dynamic or self.runner.ends_segment(nodes[-1].operator):
                break
        return nodes

    def _record(self, nodes: list[Node], is_observed: bool) -> list[Node]:
        """Gives the operator of each step."""
        authors: list[Node] = []
        last_readers = {tensor: node for node in nodes for tensor in node.inputs}
        for node in nodes:
            self._execute(node, is_observed)
            authors += [node] * (len(self.graph.steps) - len(authors))
            for tensor in node.inputs:
                if last_readers[tensor] is node:
                    tensor.release()
        return authors

    def _execute(self, node: Node, is_observed: bool) -> None:
        with self._blaming(node.operator):
            if is_observed:
                report_before(node, self.graph)
            if not _is_done(node):
                self.graph.execute(node, self.runner.label(node.operator))
            if is_observed:
                report_after(node, self.graph)

    def _input(self, index: int) -> Tensor:
        if index not in self._tensors:
            tensor = self._tensors[index] = Tensor(self.runner.subgraph.tensors[index])
            if index in self._shapes:
                tensor.shape = self._shapes[index]
                self._inputs.append(tensor)
            elif index in self.runner.constants:
                tensor.make_lazy_constant(*self.runner.constants[index])
            else:
                tensor.place(self.runner.variables[index])
        return self._tensors[index]

    @contextmanager
    def _blaming(self, operator: Operator) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # as in a run
                yield
        except CircletError as error:
            is_data_at_fault = self.graph.consulted and isinstance(error, ModelError)
            kind = ExecutionError if is_data_at_fault else type(error)
            raise kind(f"{self.runner.label(operator)}: {error}") from error.__cause__


def _settle_empty_outputs(node: Node) -> None:
    """With nothing to write there is nothing to do, and kernels need not think of that case."""
    if node.kernel.is_pure and all(not t.is_dynamic and t.size == 0 for t in node.outputs):
        for tensor in node.outputs:
            tensor.make_constant(new_array(tensor))


def _is_done(node: Node) -> bool:
    """Whether configure or folding has left nothing to do."""
    return node.kernel.is_pure and all(tensor.is_constant for tensor in node.outputs)

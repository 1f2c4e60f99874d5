"""A finished plan for a stretch of a graph, and the plans that are kept."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from circlet.graph import Graph, Tensor
from circlet.model import Shape
from circlet.native.entry import Entry
from circlet.runtime.early_exit import HeldOutputs
from circlet.runtime.tape import Tape

Arrays = dict[Tensor, np.ndarray]  # by the tensors of the graph without shapes
Start = tuple[Graph, int]  # with the position of a plan's first node


class Plan(NamedTuple):
    """The keys of its inputs and outputs are those of `Arrays`."""

    stop: int  # the position where the next plan starts
    inputs: Mapping[Tensor, np.ndarray]
    outputs: Mapping[Tensor, Tensor]  # what later plans or the caller need
    tape: Tape
    arena_bytes: int
    own_bytes: int  # roughly, without what plans share
    shapes: Mapping[tuple[int, int], Shape]  # by subgraph and tensor, unless only a run tells
    held_outputs: HeldOutputs | None  # if it can end the run
    entry: Entry | None  # if it is a whole graph, and needs nothing of the run
    # Instead, if the values of some inputs chose the plan: their places, and the entry for them.
    chosen_entry: tuple[tuple[int, ...], Entry] | None = None


class PlanCache:
    """Keeps the most recently used plans, up to so many bytes."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._bytes = most_bytes, 0
        self._plans: OrderedDict[Hashable, Plan] = OrderedDict()
        self._deciding: dict[Start, tuple[Tensor, ...]] = {}  # their values select a plan too

    def find(self, start: Start, shapes: tuple[Shape, ...], arrays: Arrays) -> Plan | None:
        key = self._key(start, shapes, arrays)
        if (plan := self._plans.get(key)) is not None:
            self._plans.move_to_end(key)
        return plan

    def add(
        self,
        start: Start,
        shapes: tuple[Shape, ...],
        arrays: Arrays,
        deciding: list[Tensor],
        plan: Plan,
    ) -> None:
        if deciding:
            self._deciding[start] = tuple(
                dict.fromkeys([*self._deciding.get(start, ()), *deciding])
            )
        while self._plans and self._bytes + plan.own_bytes > self._most_bytes:
            self._bytes -= self._plans.popitem(last=False)[1].own_bytes
        self._plans[self._key(start, shapes, arrays)] = plan
        self._bytes += plan.own_bytes

    def clear(self) -> None:
        self._plans, self._bytes = OrderedDict(), 0

    def _key(self, start: Start, shapes: tuple[Shape, ...], arrays: Arrays) -> Hashable:
        if start not in self._deciding:
            return start, shapes
        values = (each.array if each.is_state else arrays[each] for each in self._deciding[start])
        contents = [tuple(each.flat) if each.dtype.hasobject else each.tobytes() for each in values]
        return start, shapes, *contents

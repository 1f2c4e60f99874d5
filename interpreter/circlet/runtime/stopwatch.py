"""Times each step of the real tapes, in place."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from time import perf_counter_ns
from typing import NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.model import Operator, Shape
from circlet.native.program import Program, rows_of
from circlet.native.routine import Call
from circlet.native.routines.jumps import Jump
from circlet.runtime.plans import Plan
from circlet.runtime.steps import StepNode

_IDLE_ROWS = 8  # that do nothing, and so show what reading the clock costs


class Timing(NamedTuple):
    """Of an operator, or of fused ones, in one plan."""

    subgraph: int
    operators: tuple[Operator, ...]
    shapes: Mapping[int, Shape]
    calls: int
    nanoseconds: float  # of a typical call, without the operators of the subgraphs that it ran


class _Profile(NamedTuple):
    """Of one plan, which it does not keep alive."""

    nodes: Sequence[StepNode]  # of each row
    shapes: Mapping[tuple[int, int], Shape]
    replays: list[np.ndarray]  # nanoseconds and calls of each row


class Stopwatch:
    """Collects the times of any number of runs. See `Interpreter.profile`."""

    def __init__(self) -> None:
        self._profiles: dict[
            StepNode, _Profile
        ] = {}  # by the first node, which is in no other plan
        self._totals = np.zeros((0, 2), np.int64)  # of the innermost tape's replay
        self._nested = 0  # all the time spent in tapes, for the steps that run a subgraph
        self._idle: Program | None = None

    def timings(self) -> Iterator[Timing]:
        for nodes, shapes, replays in self._profiles.values():
            rows, totals = defaultdict(list), np.array(replays)
            for row, node in enumerate(nodes):
                rows[node].append(row)
            by_subgraph: dict[int, dict[int, Shape]] = defaultdict(dict)
            for (subgraph, index), shape in shapes.items():
                by_subgraph[subgraph][index] = shape
            for node, own in rows.items():
                times, calls = totals[:, own, 0].sum(1), totals[:, own[0], 1]
                if calls.any():
                    subgraph = node.origins[0].subgraph
                    operators = {each.operator for each in node.origins if each[0] == subgraph}
                    in_order = tuple(sorted(operators, key=lambda operator: operator.index))
                    typical = typical_time(times[calls > 0] / calls[calls > 0])
                    yield Timing(
                        subgraph, in_order, by_subgraph[subgraph], int(calls.sum()), typical
                    )

    def replay(self, plan: Plan, run: object) -> bool:
        """As `Tape.replay`."""
        start, nested, outer = perf_counter_ns(), self._nested, self._totals
        steps = plan.tape.steps
        self._totals = np.zeros((len(steps), 2), np.int64)
        try:
            has_ended = plan.tape.replay(run, self)
            if steps:
                self._keep(plan)
            return has_ended
        finally:
            self._totals, self._nested = outer, nested + perf_counter_ns() - start

    def walk(self, program: Program, first: int) -> int:
        return program.walk_timed(first, self._totals)

    def call(self, row: int, function: Callable[..., object], *arguments: object) -> object:
        nested, start = self._nested, perf_counter_ns()
        result = function(*arguments)
        self._totals[row] += perf_counter_ns() - start - (self._nested - nested), 1
        return result

    def _keep(self, plan: Plan) -> None:
        is_native = [row is not None for row in plan.tape.program.rows]
        if any(is_native):
            self._totals[is_native, 0] -= self._clock_cost() * self._totals[is_native, 1]
        nodes = [step.node for step in plan.tape.steps]
        profile = self._profiles.setdefault(nodes[0], _Profile(nodes, plan.shapes, []))
        profile.replays.append(self._totals)

    def _clock_cost(self) -> int:
        if self._idle is None:
            jumps = [Call(Jump(), Jump.Record(row + 1)) for row in range(_IDLE_ROWS)]
            self._idle = Program([row for call in jumps for row in rows_of(call)], Budget().meter)
        totals = np.zeros((_IDLE_ROWS, 2), np.int64)
        self._idle.walk_timed(0, totals)
        return round(typical_time(totals[1:, 0]))  # the first warms the clock's code


def typical_time(times: np.ndarray) -> float:
    """The mean of the middle: it ignores interruptions, and can fall between a clock's ticks."""
    spare = len(times) // 10
    return max(float(np.sort(times)[spare : len(times) - spare].mean()), 0.0)

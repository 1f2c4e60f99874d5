"""Times each step of the real tapes, in place."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from time import perf_counter_ns
from typing import NamedTuple

import numpy as np

from circlet.model import Operator, Shape
from circlet.native.program import Program
from circlet.native.timing import ProgramTimer
from circlet.runtime.tape import Tape


@dataclass(frozen=True, eq=False)
class Ledger:
    """What a tape's steps stand for."""

    subgraph: int
    authors: Sequence[tuple[Operator, ...]]  # of each step; several where they are fused
    shapes: Mapping[int, Shape]  # by tensor, except those that only a run shapes


class Timing(NamedTuple):
    """Of an operator, or of fused ones, in one plan."""

    subgraph: int
    operators: tuple[Operator, ...]
    shapes: Mapping[int, Shape]
    calls: int
    nanoseconds: float  # of a typical call, without the operators of the subgraphs that it ran


class Stopwatch:
    """Collects the times of any number of runs. See `Interpreter.profile`."""

    def __init__(self) -> None:
        self._samples: dict[Ledger, list[list[int]]] = defaultdict(list)
        self._timer = cache(ProgramTimer)
        self._current: list[int] = []  # the times of the steps so far, in the innermost tape
        self._nested = 0  # all the time spent in tapes, for the steps that run a subgraph

    def timings(self) -> Iterator[Timing]:
        for ledger, samples in self._samples.items():
            steps = zip(ledger.authors, np.array(samples).T, strict=True)
            for operators, own in groupby(steps, lambda step: step[0]):
                typical = typical_time(np.sum([times for _, times in own], axis=0))
                yield Timing(ledger.subgraph, operators, ledger.shapes, len(samples), typical)

    def replay(self, tape: Tape, ledger: Ledger) -> None:
        start, nested, outer = perf_counter_ns(), self._nested, self._current
        self._current = []
        try:
            tape.replay(self)
            self._samples[ledger].append(self._current)
        finally:
            self._current, self._nested = outer, nested + perf_counter_ns() - start

    def run_program(self, program: Program) -> int | None:
        timer = self._timer(len(program.calls))
        failed = timer.run(program)
        reading, *calls = (end - start for start, end in pairwise(timer.stamps()))
        self._current += [time - reading for time in calls]
        return failed

    def run_function(self, function: Callable[[], object]) -> None:
        nested, start = self._nested, perf_counter_ns()
        function()
        self._current.append(perf_counter_ns() - start - (self._nested - nested))


def typical_time(times: np.ndarray) -> float:
    """The mean of the middle: it ignores interruptions, and can fall between a clock's ticks."""
    spare = len(times) // 10
    return max(float(np.sort(times)[spare : len(times) - spare].mean()), 0.0)

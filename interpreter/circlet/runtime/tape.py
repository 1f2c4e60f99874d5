"""The recorded work of one plan. Neighbouring native calls are replayed as one."""

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from circlet import budget
from circlet.errors import CircletError, ExecutionError, ModelError
from circlet.native.program import Program
from circlet.native.routine import Call
from circlet.native.thread_pool import ThreadPool

if TYPE_CHECKING:
    from circlet.runtime.stopwatch import Stopwatch


class Step(NamedTuple):
    label: str  # names the operator in errors
    work: Call | Callable[[], object]
    explain: Callable[[], str] | None = None  # for a call that can fail: what is wrong
    cost: int = 0  # in the unit of `Call.cost`


class Tape:
    def __init__(self, steps: list[Step], pool: ThreadPool | None = None) -> None:
        self.steps = steps
        self.cost = budget.STEP_WORK + sum(step.cost for step in steps)
        self._stretches: list[tuple[Program | None, list[Step]]] = []
        for is_native, group in groupby(steps, lambda step: isinstance(step.work, Call)):
            stretch = list(group)
            calls = [cast(Call, step.work) for step in stretch]
            self._stretches.append((Program(calls, pool) if is_native else None, stretch))

    @property
    def whole_program(self) -> Program | None:
        """The tape as one program, if it is all native."""
        return self._stretches[0][0] if len(self._stretches) == 1 else None

    def replay(self, stopwatch: "Stopwatch | None" = None) -> None:
        budget.spend(self.cost)
        for program, steps in self._stretches:
            if program is None:
                _replay_python(steps, stopwatch)
                continue
            failed = program.run() if stopwatch is None else stopwatch.run_program(program)
            if failed is not None:
                label, _, explain, _ = steps[failed]
                raise ExecutionError(f"{label}: {explain() if explain else 'failed'}")


def _replay_python(steps: list[Step], stopwatch: "Stopwatch | None") -> None:
    with np.errstate(all="ignore"):  # NaN, infinity and wrapping are results, not events
        for label, work, _, _ in steps:
            function = cast("Callable[[], object]", work)
            try:
                function() if stopwatch is None else stopwatch.run_function(function)
            except CircletError as error:
                # A check shared with configure has failed on data, not on the file.
                kind = ExecutionError if isinstance(error, ModelError) else type(error)
                raise kind(f"{label}: {error}") from error.__cause__

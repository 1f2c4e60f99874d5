"""The recorded work of one plan, laid out as one program. Python does only its own steps."""

import ctypes
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.lib.array_utils import byte_bounds

from circlet.budget import Budget
from circlet.errors import CircletError, ExecutionError, ModelError
from circlet.native.program import Program, Row, rows_of, stop_of
from circlet.native.routine import Call
from circlet.native.routines.jumps import CountTest, Jump, LoopTest, Switch
from circlet.native.thread_pool import ThreadPool
from circlet.runtime.steps import Branch, Loop, NativeStep, PythonStep, Step, StepNode


class Timer(Protocol):
    def walk(self, program: Program, first: int) -> int: ...

    def call(self, row: int, function: Callable[..., object], *arguments: object) -> object: ...


class Tape:
    def __init__(
        self, steps: Sequence[Step], budget: Budget, pool: ThreadPool | None = None
    ) -> None:
        layout = _Layout(budget)
        layout.add(steps)
        self.tree = steps
        self.steps = layout.steps  # of each row; a jump is a native step
        self._rows = layout.rows
        if any(layout.rows):
            self.program = Program(layout.rows, budget.meter, pool)
        self.has_python = None in layout.rows
        self.steers = any(isinstance(step, PythonStep) and step.steers for step in self.steps)
        self._budget = budget

    @cached_property
    def program(self) -> Program:
        """Python's steps alone, as in folded arithmetic on shapes, seldom need one."""
        return Program(self._rows, self._budget.meter)

    def replay(self, run: object = None, timer: Timer | None = None) -> bool:
        """Gives whether a step has ended the run."""
        return self.resume(1, run, timer) if self.steps else False

    def resume(self, status: int, run: object = None, timer: Timer | None = None) -> bool:
        """Go on from where a walk has stopped."""
        if not self.has_python:
            return self._resume(status, run, timer)
        with np.errstate(all="ignore"):  # NaN, infinity and wrapping are results, not events
            return self._resume(status, run, timer)

    def _resume(self, status: int, run: object, timer: Timer | None) -> bool:
        while status:
            row, has_failed = stop_of(status)
            if has_failed:
                raise self._failure(row)
            if isinstance(step := self.steps[row], PythonStep):
                if self._call(row, step, run, timer):
                    return True
                status = 0 if row + 1 == len(self.steps) else status + 1
                continue
            self._begin_stint(step.node)
            program = self.program
            if timer is None:
                status = program.walk(program.record, row, program.length)
            else:
                status = timer.walk(program, row)
        return False

    def _begin_stint(self, node: StepNode) -> None:
        try:
            self._budget.begin_stint()
        except CircletError as error:
            raise type(error)(f"{node}: {error}") from None

    def _call(self, row: int, step: PythonStep, run: object, timer: Timer | None) -> bool:
        node, function, cost, steers = step
        arguments = (run,) if steers else ()
        try:
            self._budget.spend(cost)
            result = timer.call(row, function, *arguments) if timer else function(*arguments)
        except CircletError as error:
            # A check shared with configure has failed on data, not on the file.
            kind = ExecutionError if isinstance(error, ModelError) else type(error)
            raise kind(f"{node}: {error}") from error.__cause__
        except MemoryError:  # an entry has no Python around it to say so
            raise ExecutionError("there is not enough memory") from None
        return steers and bool(result)

    def _failure(self, row: int) -> ExecutionError:
        step = self.steps[row]
        if not isinstance(step, NativeStep) or step.explain is None:
            return ExecutionError(f"{step.node}: failed")
        self._fetch_operands(step.call)
        with np.errstate(all="ignore"):
            return ExecutionError(f"{step.node}: {step.explain()}")

    def _fetch_operands(self, call: Call) -> None:
        """Into the arena, where `explain` looks: an entry may have left them with the caller."""
        arrays = (field for field in call.record if isinstance(field, np.ndarray))
        for array, (word, resting) in zip(arrays, self.program.pointers(call), strict=True):
            if (shift := ctypes.c_int64.from_address(word).value - resting) and array.size:
                low, high = byte_bounds(array)
                ctypes.memmove(low, low + shift, high - low)


class _Layout:
    """Flattens the tree into rows, with jumps."""

    def __init__(self, budget: Budget) -> None:
        self.rows: list[Row | None] = []
        self.steps: list[NativeStep | PythonStep] = []
        self._budget = budget

    def add(self, steps: Sequence[Step]) -> None:
        for step in steps:
            if isinstance(step, NativeStep):
                self._add_call(step)
            elif isinstance(step, PythonStep):
                self.rows.append(None)
                self.steps.append(step)
            elif isinstance(step, Loop):
                self._add_loop(step)
            else:
                self._add_branch(step)

    def _add_call(self, step: NativeStep) -> None:
        rows = rows_of(step.call)
        self.rows += rows
        self.steps += [step] * len(rows)

    def _add_loop(self, loop: Loop) -> None:
        """The test comes last, so that a turn takes one jump."""
        node, budget, opening = loop.node, self._budget, self._reserve_jump(loop.node)
        self.add(loop.body)
        self._aim(opening, None if loop.turns is None else loop.verdict)
        self.add(loop.condition)
        if loop.turns is None:
            most = budget.limits.loop_iterations
            test = Call(LoopTest(), LoopTest.Record(opening + 1, loop.verdict, budget.meter, most))
            self._add_call(NativeStep(node, test, budget.explain_endless_run))
        else:
            test = Call(CountTest(), CountTest.Record(opening + 1, loop.verdict, loop.turns))
            self._add_call(NativeStep(node, test))

    def _add_branch(self, branch: Branch) -> None:
        starts, closings = np.zeros(len(branch.arms), np.int64), []
        routine = Switch(f"uint{8 * branch.selector.itemsize}")
        record = Switch.Record(branch.selector, starts, len(starts))
        self._add_call(NativeStep(branch.node, Call(routine, record)))
        for number, arm in enumerate(branch.arms):
            if number:
                closings.append(self._reserve_jump(branch.node))
            starts[number] = len(self.rows)
            self.add(arm)
        for closing in closings:
            self._aim(closing)

    def _reserve_jump(self, node: StepNode) -> int:
        self._add_call(NativeStep(node, Call(Jump(), None)))
        return len(self.rows) - 1

    def _aim(self, jump: int, turn: np.ndarray | None = None) -> None:
        """At the next row to be added."""
        call = Call(Jump(), Jump.Record(len(self.rows), turn))
        [self.rows[jump]] = rows_of(call)
        self.steps[jump] = NativeStep(self.steps[jump].node, call)

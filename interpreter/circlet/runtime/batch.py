"""Runs many samples, each from the first state, in a loop around their plan's own steps."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from circlet.budget import TURNS, Budget
from circlet.errors import CircletError, ExecutionError
from circlet.graph import Graph
from circlet.graph.state import ArrayCell
from circlet.native.routines.strided_copy import copy_call
from circlet.native.routines.window_copy import window_call
from circlet.runtime.executor import Executor
from circlet.runtime.plans import Plan
from circlet.runtime.steps import Loop, NativeStep, StepNode
from circlet.runtime.tape import Tape

Stacks = Sequence[np.ndarray]  # each with a leading axis of samples


def run_batch(lanes: Sequence[Executor], stacks: Stacks) -> list[np.ndarray]:
    """Each executor takes a share of the samples on a thread of its own, and loses its state."""
    count, cancellation = len(stacks[0]), threading.Event()
    first = _run_one(lanes[0], stacks, 0)
    results = [np.empty((count, *each.shape), each.dtype) for each in first]
    _store(results, first, 0)
    bounds = [1 + (count - 1) * share // len(lanes) for share in range(len(lanes) + 1)]
    shares = zip(lanes, pairwise(bounds), strict=True)
    jobs = [_Share(lane, stacks, results, range(*ends), cancellation) for lane, ends in shares]
    _side_by_side([job.run for job in jobs if job.samples], cancellation)
    return results


def _side_by_side(jobs: Sequence[Callable[[], None]], cancellation: threading.Event) -> None:
    """The error is that of the first job to have one, as if they had run in order."""
    errors: list[Exception | None] = [None] * len(jobs)

    def attempt(number: int) -> None:
        try:
            jobs[number]()
        except Exception as error:
            errors[number] = error

    threads = [threading.Thread(target=attempt, args=[n]) for n in range(1, len(jobs))]
    try:
        for thread in threads:
            thread.start()
        for job in jobs[:1]:
            job()
        for number, thread in enumerate(threads, 1):
            thread.join()
            if error := errors[number]:
                raise error
    finally:
        errors.clear()  # their tracebacks lead back here
        cancellation.set()


def _run_one(lane: Executor, stacks: Stacks, sample: int) -> list[np.ndarray]:
    lane.state.reset()
    try:
        return lane.run(0, [stack[sample, ...] for stack in stacks])
    except ExecutionError as error:
        raise ExecutionError(f"sample {sample}: {error}") from error.__cause__


def _store(results: Stacks, values: Sequence[np.ndarray], sample: int) -> None:
    for position, (stack, value) in enumerate(zip(results, values, strict=True)):
        if value.shape != stack.shape[1:]:
            raise ExecutionError(
                f"output {position} has shape {list(value.shape)} for sample {sample}, but "
                f"{list(stack.shape[1:])} for the first; run such samples one at a time"
            )
        stack[sample, ...] = value


class _Share:
    def __init__(
        self,
        lane: Executor,
        stacks: Stacks,
        results: Stacks,
        samples: range,
        cancellation: threading.Event,
    ) -> None:
        self.samples = samples
        self._lane, self._stacks, self._results = lane, stacks, results
        self._cancellation = cancellation

    def run(self) -> None:
        lane = self._lane
        lane.budget.cancellation = self._cancellation
        try:
            self._run()
        finally:
            lane.budget.cancellation = None

    def _run(self) -> None:
        lane, samples = self._lane, self.samples
        lane.state.reset()
        graph, plan = lane.first_plan(0, [stack[0, ...] for stack in self._stacks])
        is_fixed = all(cell.stays_in_place for cell in lane.state.cells.values())
        if plan.entry and not plan.tape.has_python and is_fixed:
            samples = self._run_natively(graph, plan)
        for sample in samples:
            if self._cancellation.is_set():
                return
            _store(self._results, _run_one(lane, self._stacks, sample), sample)

    def _run_natively(self, graph: Graph, plan: Plan) -> range:
        """Gives the samples that are left: from one that fails on, so that it says why."""
        lane, samples, turn = self._lane, self.samples, np.zeros(1, np.int64)
        limits = lane.budget.limits
        budget = Budget(replace(limits, work=min(limits.work * len(samples), 2**62)))
        budget.cancellation, node = self._cancellation, StepNode(())
        calls = self._calls(graph, plan, budget, turn)
        before, after = ([NativeStep(node, call) for call in each] for each in calls)
        loop = Loop(node, [*before, *plan.tape.tree, *after], turn, (), len(samples))
        try:
            Tape([loop], budget).replay()
        except CircletError:
            return samples[turn.item() :]
        return samples[:0]

    def _calls(self, graph: Graph, plan: Plan, budget: Budget, turn: np.ndarray) -> list[list]:
        """Those before a sample's steps, and those after them."""
        share = slice(self.samples.start, self.samples.stop)
        given = {key: stack[share] for key, stack in zip(graph.inputs, self._stacks, strict=True)}
        cells: list[ArrayCell] = list(self._lane.state.cells.values())
        firsts = [(cell.array, cell.initial) for cell in cells if cell.array.size]
        firsts.append((budget.meter[TURNS : TURNS + 1], np.zeros(1, np.int64)))
        before, after = [copy_call(budget, *pair) for pair in firsts], []
        for key, array in plan.inputs.items():
            before.append(window_call(budget, given[key], array[None], turn, "clamp", False))
        for key, stack in zip(graph.outputs, self._results, strict=True):
            if key in given:
                stack[share] = given[key]
            else:
                array = plan.outputs.get(key, key).read()
                after.append(window_call(budget, stack[share], array[None], turn, "clamp", True))
        return [before, after]

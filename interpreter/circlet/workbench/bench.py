"""How long a run takes, and where the time goes."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any

import numpy as np

from circlet.arguments import checked
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Model, Operator, TensorSpec
from circlet.native.codegen.backends import instruction_set
from circlet.runtime.stopwatch import Stopwatch, Timing, typical_time
from circlet.values import to_stored
from circlet.workbench.costs import Shapes, count_bytes, count_macs
from circlet.workbench.entry_point import EntryPoint, keeping_state
from circlet.workbench.progress import Report

_ROUNDS = 10  # whole and profiled runs take turns, so that a busy spell slows both alike
_LEAST_RUNS, _MOST_RUNS = 2, 100_000  # of a round; more would only take memory
_MOST_PROFILED_RUNS = 2_000
_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}


@dataclass(frozen=True)
class OperatorTime:
    """Of one operator, or of several that run as one. All figures are for a whole run."""

    subgraph: int
    indices: list[int]
    names: list[str]
    calls: float
    microseconds: float
    macs: float
    bytes: float
    gmacs_per_second: float | None
    gigabytes_per_second: float | None


@dataclass(frozen=True)
class Benchmark:
    instruction_set: str
    threads: int
    runs: int
    microseconds: dict[str, float]  # percentiles, the mean, and the typical time
    macs: float
    operators: list[OperatorTime]
    other_microseconds: float  # the typical time less the operators': the call, copies, planning

    def __repr__(self) -> str:
        return f"<Benchmark: {self.microseconds['typical']:.4g} µs a run, over {self.runs:,} runs>"


@checked
def benchmark(
    net: Interpreter,
    inputs: Sequence[Any],
    seconds: float = 2.0,
    signature: str | None = None,
    report: Report | None = None,
) -> Benchmark:
    """Times `net` on stored values, in the order of its inputs or the signature's.

    Its state is the same afterwards.
    """
    if not 0 < seconds < math.inf:
        raise InputError(f"the time is {seconds!r} seconds, expected a finite number above 0")
    entry = EntryPoint(net, signature)
    arrays = _converted(inputs, entry.inputs)
    run, stopwatch = entry.bind(arrays), Stopwatch()
    budget, latencies, profiled = seconds * 1e9 / (2 * _ROUNDS), [], 0
    with keeping_state(net) as state:
        entry.profile(Stopwatch(), arrays, 1)  # plans and compiles
        for done in range(_ROUNDS):
            if report:
                report(done, _ROUNDS)
            net.restore_state(state)
            latencies += (times := _time_runs(run, budget))
            net.restore_state(state)
            # As many as before, since the work of a run may depend on the runs before it.
            entry.profile(stopwatch, arrays, count := min(len(times), _MOST_PROFILED_RUNS))
            profiled += count
    operators = _operator_times(net.model, stopwatch, profiled)
    return _summarize(net, np.array(latencies) / 1000, operators)


def _converted(inputs: Sequence[Any], specs: Sequence[TensorSpec]) -> list[np.ndarray]:
    """Once, so that it is not timed."""
    if len(inputs) != len(specs):
        raise InputError(f"got {len(inputs)} inputs, expected {[spec.name for spec in specs]}")
    return [np.asarray(each, order="C") for each in map(to_stored, inputs, specs)]


def _time_runs(run: Callable[[], object], budget: float) -> list[int]:
    times: list[int] = []
    deadline = perf_counter_ns() + budget
    for count in range(1, _MOST_RUNS + 1):
        start = perf_counter_ns()
        run()
        end = perf_counter_ns()
        times.append(end - start)
        if end > deadline and count >= _LEAST_RUNS:
            break
    return times


def _operator_times(model: Model, stopwatch: Stopwatch, runs: int) -> list[OperatorTime]:
    plans: dict[tuple[int, tuple[Operator, ...]], list[Timing]] = defaultdict(list)
    for timing in stopwatch.timings():
        plans[timing.subgraph, timing.operators].append(timing)
    times = (_add_up(model, timings, runs) for timings in plans.values())
    return sorted(times, key=lambda time: (time.subgraph, max(time.indices)))


def _add_up(model: Model, timings: Sequence[Timing], runs: int) -> OperatorTime:
    """An operator has several plans where its shapes change from call to call."""
    subgraph, operators = timings[0].subgraph, timings[0].operators
    totals = np.zeros(4)
    for timing in timings:
        shapes = Shapes(model.subgraphs[subgraph], timing.shapes)
        macs = sum(count_macs(operator, shapes) for operator in operators)
        work = [1, timing.nanoseconds, macs, count_bytes(operators, shapes)]
        totals += np.array(work, float) * timing.calls
    calls, nanoseconds, macs, size = (totals / runs).tolist()
    return OperatorTime(
        *(subgraph, [each.index for each in operators], [each.name for each in operators]),
        *(calls, nanoseconds / 1000, macs, size),
        gmacs_per_second=macs / nanoseconds if macs and nanoseconds else None,
        gigabytes_per_second=size / nanoseconds if size and nanoseconds else None,
    )


def _summarize(net: Interpreter, latencies: np.ndarray, operators: list[OperatorTime]) -> Benchmark:
    figures = {name: float(np.percentile(latencies, rank)) for name, rank in _PERCENTILES.items()}
    figures |= {"mean": float(latencies.mean()), "typical": typical_time(latencies)}
    return Benchmark(
        instruction_set=instruction_set().name,
        threads=net.threads,
        runs=len(latencies),
        microseconds=figures,
        macs=sum(each.macs for each in operators),
        operators=operators,
        other_microseconds=figures["typical"] - sum(each.microseconds for each in operators),
    )

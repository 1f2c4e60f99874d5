"""The stopwatch on a clock that the test drives, or without regard to the times."""

import ctypes
import itertools

import numpy as np
import pytest

import circlet
from circlet.native import host
from circlet.runtime import stopwatch as stopwatch_module
from circlet.runtime.stopwatch import Stopwatch, typical_time
from graph_samples import accumulator_model, apply, counted_loop, floats
from model_builder import ModelBuilder


def profile(net, *inputs, runs=1):
    stopwatch = Stopwatch()
    net.profile(stopwatch, *inputs, runs=runs)
    return list(stopwatch.timings())


@pytest.mark.parametrize("takes_pointer", [False, True])
def test_native_steps_get_their_own_time_less_that_of_the_clock(monkeypatch, takes_pointer):
    monkeypatch.setattr(host, "CLOCK_TAKES_POINTER", takes_pointer)
    costs = [100, 2000, 30]
    steps, idle = [9999, *(7 + cost for cost in costs)], [9999, 50, *[7] * 7]
    readings = itertools.accumulate(itertools.cycle(steps + idle))

    def write(word):
        word[0] = next(readings)
        return 0

    if takes_pointer:
        clock = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_int64))(write)
    else:
        clock = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: next(readings))
    graph = ModelBuilder()
    value = graph.input([4, 4])
    for name in "SOFTMAX", "TRANSPOSE", "L2_NORMALIZATION":
        value = apply(graph, name, [value, graph.constant([1, 0])][: 1 + (name == "TRANSPOSE")])
    graph.outputs(value)
    net = circlet.Interpreter(graph.build())
    monkeypatch.setattr(host, "c_function", lambda _: ctypes.cast(clock, ctypes.c_void_p).value)
    timings = profile(net, np.ones((4, 4)), runs=3)
    assert [([op.name for op in t.operators], t.calls, t.nanoseconds) for t in timings] == [
        (["SOFTMAX"], 3, 100),
        (["TRANSPOSE"], 3, 2000),
        (["L2_NORMALIZATION"], 3, 30),
    ]


def test_a_loop_does_not_count_its_body(monkeypatch):
    now = [0]

    def slow(op, x):
        now[0] += 500
        return x

    monkeypatch.setattr(stopwatch_module, "perf_counter_ns", lambda: now[0])
    model = counted_loop([[2]], lambda body, x: [apply(body, "Slow", [x], [2])])
    net = circlet.Interpreter(model, custom_operators={"Slow": slow})
    found = {t.operators[0].name: t for t in profile(net, 4, floats(1, 2), runs=2)}
    assert (found["Slow"].subgraph, found["Slow"].calls, found["Slow"].nanoseconds) == (2, 8, 500)
    assert (found["WHILE"].calls, found["WHILE"].nanoseconds) == (2, 0)
    assert found["GREATER"].calls == 10


def test_profiled_runs_are_real_ones():
    net = circlet.Interpreter(accumulator_model())
    profile(net, floats(1, 2), runs=3)
    assert net.run(floats(0, 0))[0].tolist() == [13, 26]


def test_a_failing_step_is_named_and_timing_ends():
    graph = ModelBuilder()
    values, index = graph.input([3]), graph.input([1], "int32")
    graph.outputs(apply(graph, "GATHER", [values, index], [1], "float32", "GatherOptions"))
    net, stopwatch = circlet.Interpreter(graph.build(), resizable=True), Stopwatch()
    with pytest.raises(circlet.ExecutionError, match=r"operator 0 \(GATHER\)"):
        net.profile(stopwatch, floats(1, 2, 3), [7])
    assert net.run(floats(1, 2), [1])[0].tolist() == [2]
    assert not list(stopwatch.timings())


def test_typical_time_ignores_interruptions_but_not_ticks():
    assert typical_time(np.array([0, 100] * 9 + [0, 10**9])) == 50

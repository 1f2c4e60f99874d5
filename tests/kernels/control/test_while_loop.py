import signal

import numpy as np
import pytest

import circlet
from comparison import assert_like_litert, assert_results, random_values
from graph_samples import add, apply, counted_loop, floats, join, loop, multiply
from model_builder import ModelBuilder


def fibonacci_model():
    return counted_loop([[1], [1]], lambda body, a, b: [b, add(body, a, b, [1])])


@pytest.mark.parametrize("seed", range(5))
def test_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5, rng.integers(1, 4)).tolist()

    def step(body, a, b):
        return [add(body, a, b, shape), apply(body, "TANH", [multiply(body, a, b, shape)], shape)]

    values = [random_values(rng, shape, "float32") for _ in range(2)]
    runs = [[np.int32(count), *values] for count in (3, 0, 1, 6)]
    assert_like_litert(counted_loop([shape, shape], step), *runs)


@pytest.mark.parametrize("seed", range(30))
def test_values_may_swap_places_repeat_or_be_replaced(seed):
    rng = np.random.default_rng(seed)
    choices = rng.integers(0, 8, 3)

    def step(body, a, b, c):
        reshaped = apply(body, "RESHAPE", [a, body.constant([2])], [2])
        made = [add(body, a, b, [2]), add(body, b, c, [2]), add(body, c, c, [2])]
        candidates = [a, b, c, reshaped, *made, body.constant([5.0, 6.0])]
        return [candidates[choice] for choice in choices]

    expected = inputs = [floats(1, 2), floats(10, 20), floats(100, 200)]
    net = circlet.Interpreter(counted_loop([[2]] * 3, step))
    for count in range(6):
        assert_results(net.run(count, *inputs), expected, 0)
        a, b, c = expected
        expected = [[a, b, c, a, a + b, b + c, c + c, floats(5, 6)][choice] for choice in choices]


def test_a_value_may_grow():
    net = circlet.Interpreter(counted_loop([[1], [1]], lambda body, a, b: [join(body, [a, b]), b]))
    for count in (20, 0, 3):
        assert_results(net.run(count, [1], [2]), [floats(1, *[2] * count), floats(2)])


def test_iterations_are_limited_in_each_run():
    net = circlet.Interpreter(fibonacci_model(), limits=circlet.Limits(loop_iterations=10))
    with pytest.raises(circlet.ExecutionError, match=r"\(WHILE\).* after 10 .*loop_iterations"):
        net.run(11, [0], [1])
    for _ in range(2):
        assert_results(net.run(10, [0], [1]), [floats(55), floats(89)])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer that sends a signal")
@pytest.mark.unguarded("a callback from native code swallows the interrupt")
def test_an_interrupt_stops_the_loop_and_leaves_the_interpreter_usable():
    net = circlet.Interpreter(fibonacci_model(), limits=circlet.Limits(loop_iterations=2**31))
    net.run(1, [0], [1])
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            net.run(2**31 - 1, [0], [1])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert_results(net.run(10, [0], [1]), [floats(55), floats(89)])


def test_a_body_is_checked_at_load():
    with pytest.raises(circlet.ModelError, match=r"subgraph 2 \(ADD\): the shapes \[2\] and \[3\]"):
        circlet.Interpreter(counted_loop([[2], [3]], lambda body, a, b: [add(body, a, b), b]))
    with pytest.raises(circlet.ModelError, match=r"gives \[int32\], expected \[int32, float32\]"):
        circlet.Interpreter(counted_loop([[2]], lambda body, a: []))


def test_a_condition_is_one_value():
    graph = ModelBuilder()
    same = graph.subgraph()
    same.outputs(same.input([2], "bool"))
    result = graph.tensor([2], "bool")
    loop(graph, [graph.input([2], "bool")], [result], same, same)
    graph.outputs(result)
    with pytest.raises(circlet.ExecutionError, match=r"condition has shape \[2\], expected one"):
        circlet.Interpreter(graph.build()).run([True, False])

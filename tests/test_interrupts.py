"""Ctrl-C stops any run, and leaves the interpreter and the process in order."""

import signal
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import circlet
from circlet.budget import STINT_WORK, WORK
from comparison import assert_results
from graph_samples import accumulator_model, apply, floats
from locations import run_python
from model_builder import ModelBuilder
from tapes import only_plan

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal"),
    pytest.mark.unguarded("a callback from native code swallows the interrupt"),
]


@contextmanager
def interrupted(handler=signal.default_int_handler):
    """After 20 ms of processor time."""
    previous = signal.signal(signal.SIGVTALRM, handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def long_layer():
    """One operator that takes many seconds. It sums a window of the image."""
    graph = ModelBuilder()
    image = graph.input([1, 2048, 2048, 1], signature=[1, -1, -1, 1])
    operands = [image, graph.constant(np.ones((1, 256, 256, 1), np.float32))]
    graph.outputs(
        apply(graph, "CONV_2D", operands, [], "float32", "Conv2DOptions", stride_w=1, stride_h=1)
    )
    return graph.build(), np.ones((1, 2048, 2048, 1), np.float32)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("order", ["as planned", "strided"])
def test_one_long_call_is_left_after_a_few_stints(threads, order):
    model, image = long_layer()
    net = circlet.Interpreter(model, threads)
    whole = sum(row.cost for row in only_plan(net).tape.program.rows)
    with interrupted():
        net.run(image if order == "as planned" else image[:, ::-1])
    done = net.with_executor(lambda executor: executor.budget.meter[WORK])
    assert done < 8 * STINT_WORK < whole / 4
    assert_results(net.run(image[:, :2, :2]), [4 * image[:, :2, :2]])


def test_a_batch_is_stopped_too():
    model, image = long_layer()
    net = circlet.Interpreter(model, 2)
    with interrupted():
        net.run_many(image.repeat(3, 0))
    assert_results(net.run_many(image[:, :2, :2].repeat(3, 0)), [np.full((3, 2, 2, 1), 4, "f")])


def test_a_handler_cannot_start_a_second_run_inside_the_first():
    model, image = long_layer()
    net = circlet.Interpreter(model)

    def handler(*_):
        with pytest.raises(circlet.ExecutionError, match="inside its own run"):
            net.run(image)
        raise KeyboardInterrupt

    with interrupted(handler):
        net.run(image)


def is_interrupted_at(moment, job):
    """Raises where Python looks for signals: as a function starts, and after one of C's."""

    def count(frame, event, _):
        nonlocal moment
        if event in ("call", "c_return") and (moment := moment - 1) == 0:
            raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        job()
        return False
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("job", ["trace", "run", "reset"])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_at_any_moment_leaves_nothing_behind(job):
    model, x = accumulator_model(), floats(1, 2)
    circlet.Interpreter(model).trace(x)  # compiles
    for moment in range(1, 10_000, 1 if job != "trace" else 7):
        net = circlet.Interpreter(model)
        arguments = [] if job == "reset" else [[1, 2]]
        if not is_interrupted_at(moment, lambda: getattr(net, job)(*arguments)):  # noqa: B023
            break
        net.reset()
        assert_results([*net.run(x), *net.run(x)], [floats(11, 22), floats(12, 24)])
        assert net._entry[0] == 0, "a tracer is still attached"
    assert 3 < moment < 9000


FIRST_IMPORT = """
import os, signal, sys, time
import circlet

class Interrupting:
    def find_spec(self, name, path, target=None):
        if name == "numba.core.dispatcher":
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.1)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupting())
for _ in range(2):
    try:
        print(circlet.Interpreter(sys.argv[1]).run([1, 2, 3])[0])
    except KeyboardInterrupt:
        print("interrupted")
"""


def test_an_interrupt_while_numba_is_first_imported(tmp_path):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "REVERSE_V2", [graph.input([3]), graph.constant([0])]))
    (tmp_path / "model.tflite").write_bytes(graph.build())
    result = run_python(
        "-c", FIRST_IMPORT, str(tmp_path / "model.tflite"), CIRCLET_CACHE_DIR=str(tmp_path)
    )
    assert result.stdout.split("\n")[:2] == ["interrupted", "[3. 2. 1.]"], result.stderr

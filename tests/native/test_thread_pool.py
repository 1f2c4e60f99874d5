"""threads=N: the same integers, and workers that rest, leave and survive a fork."""

import gc
import multiprocessing
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import circlet
from circlet.native.thread_pool import ThreadPool
from comparison import Constant, Input, Output, random_values, single_operator

pytestmark = pytest.mark.skipif(ThreadPool(2).size < 2, reason="there is only one processor")


@pytest.fixture(scope="module")
def layer():
    """A large pointwise layer, an input, and the result by plain arithmetic."""
    rng = np.random.default_rng(0)
    values = random_values(rng, [1, 61, 47, 96], "int8")
    weights = rng.integers(-1, 2, [80, 1, 1, 96]).astype(np.int8)
    inputs = [Input(values, scale=1.0), Constant(weights, scale=1.0)]
    output = Output([1, 61, 47, 80], "int8", scale=1.0)
    model = single_operator("CONV_2D", inputs, [output], "Conv2DOptions", stride_w=1, stride_h=1)
    return model, values, np.clip(values.astype(int) @ weights[:, 0, 0].T, -128, 127)


def open_with_worker(model):
    before = set(threading.enumerate())
    net = circlet.Interpreter(model, threads=2)
    [worker] = set(threading.enumerate()) - before
    return net, worker


def test_results_are_the_same_whether_the_worker_is_awake_or_not(layer):
    model, values, expected = layer
    net, _ = open_with_worker(model)
    for run in range(400):
        time.sleep(0.005 * (run % 20 == 0))
        np.testing.assert_array_equal(net.run(values)[0], expected)


def test_a_small_model_starts_no_worker():
    before = set(threading.enumerate())
    model = single_operator("RELU", [Input(np.float32([-1, 2]))], [Output([2])])
    assert circlet.Interpreter(model, threads=2).run([-1, 2])[0].tolist() == [0, 2]
    assert set(threading.enumerate()) <= before


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's thread states")
def test_an_idle_worker_sleeps(layer):
    net, worker = open_with_worker(layer[0])
    net.run(layer[1])
    status = Path(f"/proc/self/task/{worker.native_id}/status")
    deadline = time.monotonic() + 30
    while "S (sleeping)" not in status.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_worker_leaves_with_its_interpreter(layer):
    net, worker = open_with_worker(layer[0])
    net.run(layer[1])
    gc.disable()
    try:
        del net
        worker.join(30)
    finally:
        gc.enable()
    assert not worker.is_alive()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_workers_and_right_results(layer):
    model, values, expected = layer
    net, _ = open_with_worker(model)
    net.run(values)

    def check():
        assert any(thread.name == "circlet" for thread in threading.enumerate())
        np.testing.assert_array_equal(net.run(values)[0], expected)

    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(60)
    assert child.exitcode == 0

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

from circlet import ExecutionError, InputError, Interpreter
from circlet.workbench import diff_models, evaluate
from circlet.workbench.parallel import workers
from graph_samples import accumulator_model, apply
from locations import ROOT
from model_builder import ModelBuilder
from quality_samples import FLOAT, HELD_OUT, INT8, ON_LOOPBACK, echo, save, save_pictures


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=2, **ON_LOOPBACK) as started:
        yield started.scheduler_address


@pytest.fixture(params=["jobs", "dask"])
def spread(request):
    return {"jobs": 2} if request.param == "jobs" else {"dask": request.getfixturevalue("cluster")}


def exactly(result):
    return json.dumps(asdict(result), default=np.ndarray.tolist)


def custom_model(function):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "Own", [graph.input([2], name="x")], [2]))
    return Interpreter(graph.build(), custom_operators={"Own": function})


def test_float_sums_of_a_stateful_model_are_identical(tmp_path, spread):
    x, y = np.random.default_rng(0).normal(size=(2, 5000, 2))
    net, data = Interpreter(accumulator_model()), save(tmp_path, x=x, y=y)
    assert exactly(evaluate(net, data, **spread)) == exactly(evaluate(net, data))


def test_pictures_are_identical(tmp_path, monkeypatch, spread):
    save_pictures(tmp_path / "data", "0123456789", 300)
    monkeypatch.chdir(tmp_path)
    net = Interpreter(INT8)
    assert exactly(evaluate(net, "data", **spread)) == exactly(evaluate(net, "data"))


def test_diff_is_identical(spread):
    arguments = Interpreter(FLOAT), Interpreter(INT8), [HELD_OUT]
    here = diff_models(*arguments, limit=200)
    assert exactly(diff_models(*arguments, limit=200, **spread)) == exactly(here)


def test_errors_and_warnings_come_back(tmp_path, spread, caplog):
    net, x = echo([1, 3], "int8", scale=1), np.tile([1000.0, 1, 2], (500, 1))
    evaluate(net, save(tmp_path, x=x, y=[0] * 500), **spread)
    assert caplog.text.count("were clamped") == caplog.text.count("500 of 1500 values") == 1
    x[[300, 400]] = np.nan
    with pytest.raises(InputError, match=r"^sample 300: "):
        evaluate(net, save(tmp_path, x=x, y=[0] * 500), **spread)


def test_local_functions_reach_a_cluster_but_no_process(tmp_path, cluster):
    net, data = custom_model(lambda op, x: 2 * x), save(tmp_path, x=[[1.0, 2.0]], y=[[2.0, 5.0]])
    assert evaluate(net, data, dask=cluster).outputs[0].errors.mae == 0.5
    with pytest.raises(InputError, match="custom operators that can be pickled"):
        evaluate(net, data, jobs=2)


def test_bad_address():
    with pytest.raises(ExecutionError, match="the dask cluster at nonsense://"):
        evaluate(Interpreter(INT8), HELD_OUT, dask="nonsense://")


def test_a_worker_that_dies_is_an_error():
    before = multiprocessing.active_children()
    with pytest.raises(ExecutionError, match="a worker process has ended"):
        list(workers.map_batches(os._exit, [1, 1, 1], jobs=2))
    assert set(multiprocessing.active_children()) <= set(before)


SLEEPERS = """
import multiprocessing, time
from circlet.workbench.parallel.workers import map_batches

def naps():
    yield from (0, 0, 600, 600)
    print(flush=True)
    yield 600

try:
    list(map_batches(time.sleep, naps(), jobs=2))
except KeyboardInterrupt:
    print("stopped", multiprocessing.active_children())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no process groups")
def test_interrupt_ends_busy_workers_quietly():
    with subprocess.Popen(
        [sys.executable, "-c", SLEEPERS],
        env=os.environ | {"PYTHONPATH": f"{ROOT / 'interpreter'}:{ROOT / 'generated'}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        try:
            assert process.communicate(timeout=60) == (b"stopped []\n", b"")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise

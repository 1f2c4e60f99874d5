"""Clusters that are not as they should be. Each runs in a process of its own, on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client

from circlet import ExecutionError, Interpreter
from circlet.workbench import evaluate
from circlet.workbench.parallel import cluster
from locations import ROOT
from quality_samples import HELD_OUT, INT8, ON_LOOPBACK, micro_confusion

# The scheduler can never import circlet. Its one worker, a process under a nanny, can.
CLUSTER = f"""
import sys
from distributed import LocalCluster

sys.modules["circlet"] = None
with LocalCluster(n_workers=1, threads_per_worker=1, **{ON_LOOPBACK}) as started:
    print(started.scheduler_address, flush=True)
    sys.stdin.read()
"""


@contextmanager
def started_cluster():
    sources = os.pathsep.join(str(ROOT / name) for name in ("interpreter", "generated"))
    with (
        subprocess.Popen(
            [sys.executable, "-c", CLUSTER],
            env=os.environ | {"PYTHONPATH": sources},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
        Client(process.stdout.readline().strip(), set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with started_cluster() as connected:
        yield connected


def confusion(client, report=None):
    result = evaluate(Interpreter(INT8), HELD_OUT, dask=client.scheduler.address, report=report)
    return result.accuracy.confusion.tolist()


def test_the_scheduler_needs_no_circlet(client):
    assert client.run_on_scheduler(eval, "__import__('sys').modules['circlet']") is None
    assert confusion(client) == micro_confusion()


def test_the_only_worker_is_replaced(client):
    def replace_worker(done, total):
        if done == 64:
            client.restart_workers(list(client.nthreads()))

    before = set(client.nthreads())
    assert confusion(client, replace_worker) == micro_confusion()
    assert before.isdisjoint(client.nthreads())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("patch.dict(sys.modules, {'circlet.workbench.parallel': None})", "cannot import it"),
        ("patch('circlet.workbench.parallel.tasks.version', lambda: ('9.9', ''))", r"has 9\.9"),
        ("patch('circlet.workbench.parallel.tasks.version', lambda: ('', 'other'))", "has  other"),
    ],
)
def test_a_worker_without_this_circlet(client, spoil, message, monkeypatch):
    monkeypatch.setattr(cluster, "version", lambda: ("1.0", "ours"))  # even if not installed
    client.run(exec, f"import sys; from unittest.mock import patch; {spoil}.start()", {})
    try:
        with pytest.raises(ExecutionError, match=f"workers need circlet .*, but one {message}"):
            confusion(client)
    finally:
        client.run(exec, "from unittest.mock import patch; patch.stopall()", {})


def test_the_last_worker_leaves_for_good(monkeypatch):
    async def dismiss(dask_scheduler):
        for address in list(dask_scheduler.workers):
            await dask_scheduler.remove_worker(address, stimulus_id="test")

    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.2)
    with started_cluster() as client, pytest.raises(ExecutionError, match="has had no worker for"):
        confusion(client, lambda *_: client.run_on_scheduler(dismiss))

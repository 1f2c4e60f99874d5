"""Interpreters beside other threads and processes, and beside changes to their file."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest

import circlet
from circlet import kernels, litert
from circlet.kernels import all_kernels
from circlet.native.jit import linker
from circlet.native.routine import Address, Call, Integer, Routine
from comparison import Input, Output, assert_results, single_operator
from graph_samples import affine_model, floats
from locations import DIGITS

X = floats(1, 2, 3, 4)
PATIENCE = 60  # seconds, which only a failure takes
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")


class Meet(Routine):
    """Sets its own flag, and waits in native code for the other one. Fails if that never comes."""

    class Record(NamedTuple):
        flags: Address
        side: Integer

    def emit(self, code, record, begin, end):
        flags = record.flags.of(np.int64)
        code.write_shared(flags + record.side, 1)
        with code.loop(0, code.spin_count * 5000 * PATIENCE):
            with code.when(code.read_shared(flags + (record.side ^ 1)).differs(0)):
                code.finish(0)
            code.pause()
        code.finish(1)


def meeting(monkeypatch, flags, side, kind=circlet.Interpreter):
    """An interpreter whose NEG is a copy, after a Meet."""

    def execute(op, graph):
        graph.launch(Call(Meet(), Meet.Record(flags, side)))
        graph.copy(op.output.array, op.inputs[0].array)

    with monkeypatch.context() as patch:
        patch.setitem(all_kernels(), "NEG", all_kernels()["NEG"]._replace(execute=execute))
        return kind(single_operator("NEG", [Input(X)], [Output([4])]))


def run_natively(net):
    return net.run(X)


def run_from_python(net):
    return net.run(X.repeat(2)[::2])


@pytest.mark.parametrize("run", [run_natively, run_from_python])
def test_separate_interpreters_run_at_the_same_time(monkeypatch, run):
    """Neither run can end before the other has begun, so one that held the GIL would fail."""
    flags = np.zeros(2, np.int64)
    nets = [meeting(monkeypatch, flags, side) for side in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        for results in pool.map(run, nets):
            assert_results(results, [X])


@pytest.mark.parametrize("method", [pytest.param("fork", marks=forks), "spawn"])
def test_workers_of_a_pool(method):
    net, inputs = circlet.Interpreter(affine_model()), [X + offset for offset in range(4)]
    net.run(X)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        for x, results in zip(inputs, pool.map(net.run, inputs, timeout=PATIENCE), strict=True):
            assert_results(results, [3 * x + 2])


def assert_passes_in_a_fork(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(PATIENCE)
    status = child.exitcode
    child.kill()
    assert status == 0


@contextmanager
def inside_a_run(flags, run):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        while not flags[0] and not running.done():
            os.sched_yield()
        try:
            yield running
        finally:
            flags[1] = 1


@forks
@pytest.mark.parametrize("run", [run_natively, run_from_python])
def test_a_fork_during_another_threads_run_spoils_only_that_interpreter(monkeypatch, run):
    flags = np.zeros(2, np.int64)
    busy, idle = meeting(monkeypatch, flags, 0), circlet.Interpreter(affine_model())

    def check():
        for use in (lambda: busy.run(X), busy.reset, lambda: busy.run(X)):
            with pytest.raises(circlet.ExecutionError, match="forked while another thread"):
                use()
        assert_results([*idle.run(X), *circlet.Interpreter(affine_model()).run(X)], [3 * X + 2] * 2)

    with inside_a_run(flags, lambda: run(busy)) as running:
        assert_passes_in_a_fork(check)
    assert_results(running.result(), [X])


def open_drop_in(model):
    net = litert.Interpreter(model_content=model)
    net.allocate_tensors()
    return net


@forks
def test_a_fork_during_an_invoke_of_the_drop_in(monkeypatch):
    flags = np.zeros(2, np.int64)
    net = meeting(monkeypatch, flags, 0, open_drop_in)

    def check():
        with pytest.raises(RuntimeError, match="forked while another thread"):
            net.invoke()

    with inside_a_run(flags, net.invoke):
        assert_passes_in_a_fork(check)


class Nothing(Routine):
    name: str

    class Record(NamedTuple):
        pass

    def emit(self, code, record, begin, end):
        pass


@contextmanager
def stalling(monkeypatch, owner, name):
    """The function's first call waits until a fork begins. Gives an event for that call's start."""
    original, has_begun, is_forking = getattr(owner, name), threading.Event(), threading.Event()
    in_progress = threading.Lock()  # stands for the locks of LLVM, numba and importlib

    def stalled(*arguments):
        with in_progress:
            has_begun.set()
            is_forking.wait(PATIENCE)
            return original(*arguments)

    monkeypatch.setattr(owner, name, stalled)
    os.register_at_fork(before=is_forking.set)
    yield has_begun


@forks
def test_a_fork_during_another_threads_compilation(monkeypatch):
    monkeypatch.setattr(linker.cache, "read", lambda key: None)
    with stalling(monkeypatch, linker.logger, "info") as has_begun, ThreadPoolExecutor(1) as pool:
        compiling = pool.submit(linker.address_of, Nothing("parent"))
        assert has_begun.wait(PATIENCE)
        assert_passes_in_a_fork(lambda: linker.address_of(Nothing("child")))
        assert compiling.result()


@forks
def test_a_fork_during_another_threads_import_of_kernels(monkeypatch):
    with (
        stalling(monkeypatch, kernels.importlib, "import_module") as has_begun,
        ThreadPoolExecutor(1) as pool,
    ):
        importing = pool.submit(all_kernels)
        assert has_begun.wait(PATIENCE)
        assert_passes_in_a_fork(all_kernels)
        assert "NEG" in importing.result()


@pytest.mark.parametrize("change", ["truncate", "overwrite", "replace", "delete"])
def test_changing_the_file_after_loading_changes_no_result(tmp_path, change):
    path, other = tmp_path / "digits.tflite", tmp_path / "other"
    size = path.write_bytes((DIGITS / path.name).read_bytes())
    other.write_bytes(affine_model())
    net = circlet.Interpreter(path)
    with open(path, "r+b") as file:
        if change == "truncate":
            file.truncate(0)
        elif change == "overwrite":
            file.write(b"\x55" * size)
    if change == "replace":
        other.replace(path)
    elif change == "delete":
        path.unlink()
    with np.load(DIGITS / "held_out.npz") as held_out:
        image, scores = held_out["pixels"][:1].astype(int) - 128, held_out["scores"][:1]
    assert_results(net.run(image), [scores])
    # A trace makes a new plan, which reads the constants again.
    assert_results([*net.trace(image, tensors=[net.outputs[0].index]).values()], [scores])

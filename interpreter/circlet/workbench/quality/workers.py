"""A job on each batch: here, in local processes, or on a dask cluster. Results come in order."""

import itertools
import multiprocessing
import pickle
import secrets
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any, NamedTuple

from circlet.errors import CircletError, ExecutionError, InputError
from circlet.files.extras import import_extra

Job = Callable[[Any], Any]

_TASK_SECONDS = 0.1  # long enough to pay for the trip, short enough to stop at once
_TASK_BATCHES = 64
_CONNECT_SECONDS = 10

_thread = threading.local()  # a dask worker's threads must not share an interpreter's state


class _Outcome(NamedTuple):
    results: list[Any]
    seconds: float


class _Crew(NamedTuple):
    capacity: int  # tasks that may be under way
    submit: Callable[[Sequence[Any]], Callable[[], _Outcome]]  # gives a function that waits


def map_batches(
    job: Job, batches: Iterable[Any], jobs: int = 1, dask: str | None = None
) -> Generator[Any, None, None]:
    """Closing the generator ends the workers."""
    if not isinstance(jobs, int) or jobs < 1:
        raise InputError(f"jobs is {jobs!r}, expected a whole number from 1")
    if jobs > 1 and dask:
        raise InputError("give either --jobs or --dask")
    if jobs == 1 and not dask:
        yield from map(job, batches)
        return
    with _cluster(job, dask) if dask else _processes(job, jobs) as crew:
        yield from _share_out(crew, iter(batches))


def _share_out(crew: _Crew, batches: Iterator[Any]) -> Iterator[Any]:
    """Reads only as far ahead as the workers are, so that memory stays bounded."""
    pending: deque[Callable[[], _Outcome]] = deque()
    count = 1
    while task := list(itertools.islice(batches, count)):
        outcome = pending.popleft()() if len(pending) == crew.capacity else None
        pending.append(crew.submit(task))
        if outcome:
            pace = len(outcome.results) / max(outcome.seconds, 1e-6)
            count = max(1, min(int(_TASK_SECONDS * pace), _TASK_BATCHES))
            yield from outcome.results
    for wait in pending:
        yield from wait().results


def _work(token: str, packed_job: bytes, task: Sequence[Any]) -> _Outcome:
    if getattr(_thread, "token", None) != token:
        _thread.job, _thread.token = pickle.loads(packed_job), token
    start = time.perf_counter()
    return _Outcome(list(map(_thread.job, task)), time.perf_counter() - start)


def _pack(job: Job, pickler: ModuleType) -> bytes:
    try:
        return pickler.dumps(job)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"workers need custom operators that can be pickled: {error}") from None


@contextmanager
def _processes(job: Job, count: int) -> Iterator[_Crew]:
    """The standard pools cannot both end busy workers at once and notice one that has died."""
    packed = _pack(job, pickle)
    context = multiprocessing.get_context("spawn")  # a fork would copy locks that threads hold
    pipes = [context.Pipe() for _ in range(count)]
    workers = [context.Process(target=_serve, args=(far,), daemon=True) for _, far in pipes]
    turns = itertools.cycle(near for near, _ in pipes)

    def submit(task: Sequence[Any]) -> Callable[[], _Outcome]:
        with _noticing_death():
            (pipe := next(turns)).send(task)
        return partial(_receive, pipe)

    try:
        for worker, (_, far) in zip(workers, pipes, strict=True):
            with _deaf_children(), far:
                worker.start()
        with _noticing_death():
            for near, _ in pipes:
                near.send_bytes(packed)
        yield _Crew(count, submit)
    finally:
        for worker in (started := [worker for worker in workers if worker.pid]):
            worker.kill()
        for worker in started:
            worker.join()
        for near, _ in pipes:
            near.close()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, but only the parent should act on it."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it would clear the mask
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # a new process inherits it
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):  # the parent is gone
        packed = pipe.recv_bytes()
        while True:
            task = pipe.recv()
            try:
                reply: _Outcome | Exception = _work("", packed, task)
            except Exception as error:
                reply = error
            pipe.send(reply)


def _receive(pipe: Any) -> _Outcome:
    with _noticing_death():
        reply = pipe.recv()
    if isinstance(reply, Exception):
        raise reply
    return reply


@contextmanager
def _noticing_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise ExecutionError(
            "a worker process has ended: memory may be short, or a script lacks the guard "
            "`if __name__ == '__main__'`"
        ) from None


@contextmanager
def _cluster(job: Job, address: str) -> Iterator[_Crew]:
    distributed = import_extra("distributed", "dask", "--dask")
    packed = _pack(job, import_extra("cloudpickle", "dask", "--dask"))
    token = secrets.token_hex(16)
    try:
        # Closing the client cancels its tasks.
        with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, _CONNECT_SECONDS)
            stored = client.scatter(packed, hash=False, broadcast=True)
            submit = partial(client.submit, _work, token, stored, pure=False)
            capacity = 2 * sum(client.nthreads().values()) + 1
            yield _Crew(capacity, lambda task: submit(task).result)
    except CircletError:
        raise
    except Exception as error:  # a cluster fails in many ways
        raise ExecutionError(f"the dask cluster at {address} failed: {error}") from error

"""A job on each batch: here, in local processes, or on a dask cluster. Results come in order."""

import itertools
import multiprocessing
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

from circlet.errors import ExecutionError, InputError
from circlet.workbench.parallel.cluster import cluster_crew
from circlet.workbench.parallel.tasks import Crew, Job, Outcome, pack_job, unpack_reply, work

_TASK_SECONDS = 0.1  # long enough to pay for the trip, short enough to stop at once
_TASK_BATCHES = 64


def map_batches(
    job: Job, batches: Iterable[Any], jobs: int = 1, dask: str | None = None
) -> Generator[Any, None, None]:
    """Closing the generator ends the workers."""
    if jobs < 1:
        raise InputError(f"jobs is {jobs!r}, expected a whole number from 1")
    if jobs > 1 and dask:
        raise InputError("give either --jobs or --dask")
    if jobs == 1 and not dask:
        yield from map(job, batches)
        return
    with cluster_crew(job, dask) if dask else _processes(job, jobs) as crew:
        yield from _share_out(crew, iter(batches))


def _share_out(crew: Crew, batches: Iterator[Any]) -> Iterator[Any]:
    """Reads only as far ahead as the workers are, so that memory stays bounded."""
    pending: deque[Callable[[], Outcome]] = deque()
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


@contextmanager
def _processes(job: Job, count: int) -> Iterator[Crew]:
    """The standard pools cannot both end busy workers at once and notice one that has died."""
    packed = pack_job(job, pickle)
    context = multiprocessing.get_context("spawn")  # a fork would copy locks that threads hold
    pipes = [context.Pipe() for _ in range(count)]
    workers = [context.Process(target=_serve, args=(far,), daemon=True) for _, far in pipes]
    turns = itertools.cycle(near for near, _ in pipes)

    def submit(task: Sequence[Any]) -> Callable[[], Outcome]:
        with _noticing_death():
            (pipe := next(turns)).send_bytes(pickle.dumps(task))
        return partial(_receive, pipe)

    try:
        for worker, (_, far) in zip(workers, pipes, strict=True):
            with _deaf_children(), far:
                worker.start()
        with _noticing_death():
            for near, _ in pipes:
                near.send_bytes(packed)
        yield Crew(count, submit)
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
            pipe.send_bytes(work("", packed, pipe.recv_bytes()))


def _receive(pipe: Any) -> Outcome:
    with _noticing_death():
        reply = pipe.recv_bytes()
    return unpack_reply(reply)


@contextmanager
def _noticing_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise ExecutionError(
            "a worker process has ended: memory may be short, or a script lacks the guard "
            "`if __name__ == '__main__'`"
        ) from None

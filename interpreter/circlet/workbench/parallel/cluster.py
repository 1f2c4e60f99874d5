"""Workers on a dask cluster."""

import pickle
import secrets
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from circlet.data.formats.extras import import_extra
from circlet.errors import CircletError, ExecutionError
from circlet.workbench.parallel.tasks import Crew, Job, Outcome, pack_job, unpack_reply, version

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 30  # to wait for a first worker, or for one to replace the last
_POLL_SECONDS = 1


@contextmanager
def cluster_crew(job: Job, address: str) -> Iterator[Crew]:
    distributed = import_extra("distributed", "dask", "--dask")
    packed = pack_job(job, import_extra("cloudpickle", "dask", "--dask"))
    try:
        # Closing the client cancels its tasks.
        with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            yield _crew(client, packed)
    except CircletError:
        raise
    except Exception as error:  # a cluster fails in many ways
        raise ExecutionError(f"the dask cluster at {address} failed: {error}") from error


def _crew(client: Any, packed_job: bytes) -> Crew:
    _await_worker(client)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Not scattered, as that warning advises: scattered data dies with the workers that hold it.
        job = client.submit(bytes, packed_job, pure=False)
    work = _portable_work(version(), secrets.token_hex(16))

    def submit(task: Sequence[Any]) -> Callable[[], Outcome]:
        return partial(_receive, client, client.submit(work, job, pickle.dumps(task), pure=False))

    return Crew(2 * sum(client.nthreads().values()) + 1, submit)


def _portable_work(wanted: tuple[str, str], token: str) -> Callable[[bytes, bytes], bytes | str]:
    """A local function that uses no global is pickled whole, so a scheduler needs no circlet."""

    def circlet_task(packed_job: bytes, task: bytes) -> bytes | str:
        try:
            from circlet.workbench.parallel import tasks
        except ImportError as error:
            return f"cannot import it ({error})"
        found = tasks.version()
        if any(all(pair) and pair[0] != pair[1] for pair in zip(wanted, found, strict=True)):
            return f"has {' '.join(found)}"
        return tasks.work(token, packed_job, task)

    return circlet_task


def _receive(client: Any, future: Any) -> Outcome:
    while True:
        with suppress(TimeoutError):
            reply = future.result(_POLL_SECONDS)
            break
        _await_worker(client)
    if isinstance(reply, str):
        raise ExecutionError(
            f"the dask workers need circlet {' '.join(version())}, but one {reply}"
        )
    return unpack_reply(reply)


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, _WORKER_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise ExecutionError(
            f"the dask cluster at {address} has had no worker for {_WORKER_SECONDS} s"
        ) from None

"""What passes between a job and its workers. It travels as bytes, which any carrier can hold."""

import functools
import hashlib
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import circlet
from circlet.errors import InputError

Job = Callable[[Any], Any]

_thread = threading.local()  # a dask worker's threads must not share an interpreter's state


class Outcome(NamedTuple):
    results: list[Any]
    seconds: float


class Crew(NamedTuple):
    capacity: int  # tasks that may be under way
    submit: Callable[[Sequence[Any]], Callable[[], Outcome]]  # gives a function that waits


def pack_job(job: Job, pickler: ModuleType) -> bytes:
    try:
        return pickler.dumps(job)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"workers need custom operators that can be pickled: {error}") from None


def work(token: str, packed_job: bytes, task: bytes) -> bytes:
    """In a worker. The job is unpacked once for each token."""
    try:
        if getattr(_thread, "token", None) != token:
            _thread.job, _thread.token = pickle.loads(packed_job), token
        start = time.perf_counter()
        results = list(map(_thread.job, pickle.loads(task)))
        return pickle.dumps(Outcome(results, time.perf_counter() - start))
    except Exception as error:
        return pickle.dumps(error)


def unpack_reply(packed: bytes) -> Outcome:
    reply = pickle.loads(packed)
    if isinstance(reply, Exception):
        raise reply
    return reply


@functools.cache
def version() -> tuple[str, str]:
    """The number, if circlet is installed, and a digest of the source: commits share a number."""
    from importlib import metadata

    digest = hashlib.sha256()
    for path in sorted(Path(circlet.__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_text("utf-8").encode())  # whatever the platform's line ends
    numbers = (each.version for each in metadata.distributions(name="circlet"))
    return next(numbers, ""), f"(source {digest.hexdigest()[:8]})"

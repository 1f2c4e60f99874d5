"""Runs a model on a few inputs: here, or in a process with another back end or another circlet.

It uses only what every release has, since an older checkout may be the one that it imports.
"""

import signal
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import circlet

Results = list[np.ndarray] | str  # of one run, or else its error


class Job(NamedTuple):
    content: bytes
    options: dict[str, Any]  # of the Interpreter
    runs: Sequence[Sequence[np.ndarray]]  # the inputs of each


def run_job(job: Job, is_observed: bool = False) -> list[Results]:
    try:
        net = circlet.Interpreter(job.content, **job.options)
    except circlet.CircletError as error:
        return [_explained(error)] * len(job.runs)
    if is_observed:
        net.attach(circlet.Observer())
    return run_each(net, job.runs)


def run_each(net: circlet.Interpreter, runs: Sequence[Sequence[np.ndarray]]) -> list[Results]:
    results: list[Results] = []
    for inputs in runs:
        try:
            results.append(net.run(*inputs))
        except circlet.CircletError as error:
            results.append(_explained(error))
            net.reset()  # how far a failed run got depends on the plan
    return results


def _explained(error: circlet.CircletError) -> str:
    if isinstance(error.__context__, MemoryError):  # a limit should have come first
        raise error.__context__ from None
    return f"{type(error).__name__}: {error}"


def run_capped(job: Job) -> list[Results]:
    """For a child process, which a hang ends. It may have to compile, under an emulator."""
    signal.setitimer(signal.ITIMER_PROF, 120)
    return run_job(job)

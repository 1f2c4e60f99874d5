"""Runs a model on a few inputs: here, or in a process with another back end or another circlet.

It uses only what every release has, since an older checkout may be the one that it imports.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import circlet

Results = list[np.ndarray] | str  # of one run, or else its error


class Job(NamedTuple):
    content: bytes
    options: dict[str, Any]  # of the Interpreter
    runs: Sequence[Sequence[np.ndarray]]  # the inputs of each


class WitnessDied(Exception):
    pass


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


class Witness:
    """A process with these environment variables. It works only while its caller waits."""

    def __init__(self, name: str, variables: Mapping[str, str]) -> None:
        self.name, self._variables = name, variables
        self._process: subprocess.Popen | None = None

    def run(self, job: Job) -> list[Results]:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **self._variables},
        )
        try:
            pickle.dump(tuple(job), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            self._process = None
            process.communicate()
            raise WitnessDied(f"{self.name} ended with status {process.returncode}") from None


def _serve() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    while sys.stdin.buffer.peek(1):
        job = Job(*pickle.load(sys.stdin.buffer))
        signal.setitimer(signal.ITIMER_PROF, 20)
        pickle.dump(run_job(job), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()

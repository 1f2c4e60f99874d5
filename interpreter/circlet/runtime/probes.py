"""Runs a model with steps of the caller's own behind each operator, native ones too."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from circlet.graph import Node, Tensor
from circlet.graph.context import Environment
from circlet.runtime.executor import Executor
from circlet.runtime.observers import Observer
from circlet.runtime.recorder import Recorder
from circlet.runtime.scratch import Scratch


class Probe(Observer):
    """As an observer it is told only of each graph's inputs."""

    def record(self, tensor: Tensor, subgraph: int, recorder: Recorder) -> None:
        """Adds the steps that follow the writing of an operator's output. They may change it."""


class ProbedRuns:
    """On a copy of an executor, with the graphs as written."""

    def __init__(self, executor: Executor, probe: Probe) -> None:
        self._executor, self._probe = executor.twin(partial(_ProbingRecorder, probe)), probe

    def run(self, inputs: Sequence[np.ndarray]) -> None:
        """From the first state."""
        with self._executor.lock:
            self._executor.state.reset()
            self._executor.run(0, inputs, [self._probe])


class _ProbingRecorder(Recorder):
    def __init__(self, probe: Probe, environment: Environment, scratch: Scratch) -> None:
        super().__init__(environment, scratch)
        self._probe = probe

    def _execute(self, node: Node) -> None:
        super()._execute(node)
        if not node.kernel.is_internal:
            for tensor in node.outputs:
                self._probe.record(tensor, node.subgraph, self)

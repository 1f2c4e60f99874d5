"""Watching a run, operator by operator."""

from typing import Any

import numpy as np

from circlet.graph import Node
from circlet.model import Operator, TensorSpec
from circlet.runtime.recorder import Recorder


class Observer:
    """Override what you need. `subgraph` is the index of the subgraph that is running."""

    def before_operator(self, operator: Operator, subgraph: int) -> None:
        pass

    def after_operator(self, operator: Operator, subgraph: int) -> None:
        pass

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        """Called for each input of a graph, then for each output of an operator, with a copy."""


class ReportingRecorder(Recorder):
    """Puts a step before and after each of the file's operators, to tell the run's observers."""

    def _execute(self, node: Node) -> None:
        subgraph, operator, outputs = node.subgraph, node.operator, node.outputs

        def report_before(run: Any) -> None:
            for observer in run.observers:
                observer.before_operator(operator, subgraph)

        def report_after(run: Any) -> None:
            self.budget.spend(sum(tensor.size for tensor in outputs))
            for observer in run.observers:
                observer.after_operator(operator, subgraph)
                for tensor in outputs:
                    observer.after_tensor_write(tensor.spec, tensor.array.copy(), subgraph)

        if node.kernel.is_internal:
            super()._execute(node)
            return
        self.steer(report_before)
        super()._execute(node)
        self.steer(report_after)

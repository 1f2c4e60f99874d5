"""Runs a node whose inputs are all constants, while a graph is being planned."""

from circlet.graph import Node, Tensor
from circlet.graph.context import Environment
from circlet.native.memory import aligned_zeros
from circlet.runtime.arena import SharedBlock
from circlet.runtime.recorder import Recorder
from circlet.runtime.scratch import Scratch
from circlet.runtime.tape import Tape


def evaluate(environment: Environment, node: Node) -> None:
    """Leaves the results in the arrays of its outputs."""
    budget = environment.budget
    for tensor in node.outputs:
        if tensor.dtype.hasobject and not tensor.is_dynamic:
            tensor.place(budget.allocate(tensor.shape, object, str(tensor)))
        elif not tensor.is_dynamic:
            budget.spend(tensor.nbytes)
            tensor.place(budget.hold(aligned_zeros(tensor.shape, tensor.dtype)))
    _Evaluator(environment, node).run()


class _Evaluator(Recorder):
    _copies_in_numpy = True  # a copy that runs once is not worth a routine

    def __init__(self, environment: Environment, node: Node) -> None:
        # Scratch of its own: a constant may be read in the middle of another operator's steps.
        budget = environment.budget
        super().__init__(environment, Scratch(budget, SharedBlock(budget, "working memory")))
        self._node, self._tensors = node, (*node.inputs, *node.outputs)

    def run(self) -> None:
        self._execute(self._node)
        steps, _ = self.finish()
        Tape(steps, self.budget).replay()

    def _is_passed_over(self, tensor: Tensor) -> bool:
        return True

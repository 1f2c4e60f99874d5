"""Checks, at load, the operators that only a run would plan: branches, bodies, later segments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from circlet.errors import CircletError, DeclarationError
from circlet.model import Operator, Shape
from circlet.runtime.graph import ValueNotKnown
from circlet.runtime.planner import Planner

if TYPE_CHECKING:
    from circlet.runtime.runner import SubgraphRunner


class Survey:
    """Configures each operator. Where data decides a shape, the declared one is taken as a guess.

    On a guess, only faults that no shape can cure count.
    """

    def __init__(self, runner: SubgraphRunner, shapes: Sequence[Shape] | None) -> None:
        self._runner = runner
        self._shapes: dict[int, Shape] = {}
        self._guessed: set[int] = set()
        self._planner = Planner(runner, self._shapes)
        if shapes is None:
            self._guess(runner.subgraph.inputs)
        else:
            self._shapes.update(zip(runner.subgraph.inputs, shapes, strict=True))

    def run(self) -> None:
        for operator in self._runner.schedule:
            if self._guessed.isdisjoint(operator.inputs):
                self._configure(operator)
            else:
                self._try_guess(operator)
                self._guess(operator.outputs)

    def _configure(self, operator: Operator) -> None:
        try:
            outputs = self._planner.configure(operator).outputs
        except ValueNotKnown:
            self._guess(operator.outputs)
            return
        for tensor in outputs:
            if tensor.is_dynamic:
                tensor.shape = tensor.spec.shape
                self._guessed.add(tensor.spec.index)

    def _try_guess(self, operator: Operator) -> None:
        tensors = self._runner.subgraph.tensors
        # No shape may stand for any rank, and an impure operator would size its state by a guess.
        has_ranks = all(tensors[i].shape for i in self._guessed.intersection(operator.inputs))
        if has_ranks and self._runner.module.kernels[operator.name].is_pure:
            try:
                self._configure(operator)
            except DeclarationError:
                raise
            except CircletError:
                return

    def _guess(self, indices: Sequence[int]) -> None:
        self._guessed.update(indices)
        self._shapes.update({i: self._runner.subgraph.tensors[i].shape for i in indices})

"""What a tape is made of: a tree of calls, Python steps, loops and branches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from circlet.graph.ir import Origin
from circlet.native.routine import Call


@dataclass(eq=False, slots=True)
class StepNode:
    """The node that recorded a step. The node itself, with all that it prepared, is let go."""

    origins: tuple[Origin, ...]

    def __str__(self) -> str:
        return str(self.origins[0]) if self.origins else "on its constant inputs"


class NativeStep(NamedTuple):
    node: StepNode
    call: Call
    explain: Callable[[], str] | None = None  # for a call that can fail: what is wrong


class PythonStep(NamedTuple):
    node: StepNode
    function: Callable[..., object]
    cost: int  # in the unit of `Call.cost`
    # Such a function is given the run. If it returns true, the run ends there.
    steers: bool = False


class Loop(NamedTuple):
    """Either `condition` writes the verdict, one bool, or the verdict counts so many `turns`."""

    node: StepNode
    body: Sequence["Step"]
    verdict: np.ndarray
    condition: Sequence["Step"] = ()
    turns: int | None = None


class Branch(NamedTuple):
    """Takes the arm that the selector, one bool or integer, picks; the last if there is none."""

    node: StepNode
    selector: np.ndarray
    arms: Sequence[Sequence["Step"]]


Step = NativeStep | PythonStep | Loop | Branch


def cost_of(steps: Sequence[Step]) -> int:
    """The work that a run cannot avoid."""
    total = 0
    for step in steps:
        if isinstance(step, NativeStep):
            total += step.call.cost
        elif isinstance(step, PythonStep):
            total += step.cost
        elif isinstance(step, Loop):
            total += step.turns * cost_of(step.body) if step.turns else cost_of(step.condition)
        else:
            total += min(map(cost_of, step.arms))
    return total

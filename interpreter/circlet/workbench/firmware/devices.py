"""A model on the device that it is prepared for."""

import os

from circlet.errors import InputError, UnsupportedError
from circlet.interpreter import Interpreter
from circlet.workbench.costs import Shapes
from circlet.workbench.micro.builds import TARGETS_WITH_ARENA, find_build
from circlet.workbench.verdict import Issue, judge


class Deployment:
    """Refuses a model that the target cannot run."""

    def __init__(self, model: str | os.PathLike[str] | bytes, target: str, cpu: str) -> None:
        if (build := find_build(target, cpu)) is None:
            raise InputError(
                f"the target is {target!r}, expected {' or '.join(TARGETS_WITH_ARENA)}"
            )
        self.build, net = build, Interpreter(model)
        self.model = net.model
        self.shapes = [Shapes(each, net.planned_shapes(each.index)) for each in net.model.subgraphs]
        self.verdict = judge(self.model, self.shapes, target, cpu)
        if not self.verdict.can_run:
            lines = [f"{target} cannot run the model:", *map(describe, self.verdict.obstacles)]
            raise UnsupportedError("\n  ".join(lines))


def describe(issue: Issue) -> str:
    return f"operator {issue.index} ({issue.operator}): {issue.reason}; {issue.remedy}"

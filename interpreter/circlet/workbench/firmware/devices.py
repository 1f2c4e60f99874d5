"""A model on the device that it is prepared for."""

import os
from dataclasses import replace

from circlet.errors import InputError, UnsupportedError
from circlet.interpreter import Interpreter
from circlet.model import Model
from circlet.workbench.costs import Shapes
from circlet.workbench.micro.builds import TARGETS_WITH_ARENA, find_build
from circlet.workbench.micro.lifetimes import OFFLINE_PLAN
from circlet.workbench.verdict import Issue, judge


class Deployment:
    """Refuses a model that the target cannot run. A plan that is not kept cannot be at fault."""

    def __init__(
        self, model: str | os.PathLike[str] | bytes, target: str, cpu: str, keeps_plan: bool
    ) -> None:
        if (build := find_build(target, cpu)) is None:
            raise InputError(
                f"the target is {target!r}, expected {' or '.join(TARGETS_WITH_ARENA)}"
            )
        self.build, net = build, Interpreter(model)
        self.model = net.model if keeps_plan else _without_plan(net.model)
        self.shapes = [Shapes(each, net.planned_shapes(each.index)) for each in net.model.subgraphs]
        self.verdict = judge(self.model, self.shapes, target, cpu)
        if not self.verdict.can_run:
            lines = [f"{target} cannot run the model:", *map(describe, self.verdict.obstacles)]
            raise UnsupportedError("\n  ".join(lines))


def describe(issue: Issue) -> str:
    subgraph = f"subgraph {issue.subgraph}: " if issue.subgraph else ""
    operator = "" if issue.index is None else f"operator {issue.index} ({issue.operator}): "
    return f"{subgraph}{operator}{issue.reason}; {issue.remedy}"


def _without_plan(model: Model) -> Model:
    others = {name: data for name, data in model.metadata.items() if name != OFFLINE_PLAN}
    return replace(model, metadata=others)

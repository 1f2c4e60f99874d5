"""Whether another runtime can run a model, where its results differ, and in how much memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from circlet.errors import ModelError, UnsupportedError
from circlet.model import Model
from circlet.targets import find_target
from circlet.targets.forms import Form, Operand, forms_of
from circlet.targets.rules import MALFORMED, Finding
from circlet.targets.tflite_micro.tensors import FIXED_SIZES
from circlet.workbench.costs import Shapes
from circlet.workbench.micro.builds import Build, find_build
from circlet.workbench.micro.lifetimes import Lifetimes
from circlet.workbench.micro.overruns import fatal_overruns
from circlet.workbench.micro.scratch import scratch_sizes
from circlet.workbench.micro.tail import Need, whole_arena
from circlet.workbench.micro.tensors import Declared

_OVERRUN = Finding(
    "writes past its output, whose size data decides, over a counter or an index",
    FIXED_SIZES,
    "SLICE with a shape that data decides",
    stops=True,
)


@dataclass(frozen=True)
class Issue:
    subgraph: int
    index: int | None  # these two are None for the file as a whole
    operator: str | None
    reason: str
    remedy: str


@dataclass(frozen=True)
class TargetInfo:
    name: str
    source: str
    can_run: bool
    obstacles: list[Issue]
    differences: list[Issue]  # where its results are not circlet's
    lacks: dict[str, list[tuple[int, int]]]  # the forms that it does not have, with their places
    cpu: str | None  # these three only for a runtime with an arena
    arena_bytes: int | None
    arena_peak_bytes: int | None  # also enough for AllocateTensors() to work in


def judge(
    model: Model, shapes: Sequence[Shapes], name: str, cpu: str, flaw: str = ""
) -> TargetInfo:
    """A `flaw` says why the model is invalid. The rules take a valid one for granted."""
    target, build = find_target(name), find_build(name, cpu)
    lifetimes, obstacles = _try_lifetimes(model, shapes, build) if build else (None, [])
    overruns = set(fatal_overruns(lifetimes)) if lifetimes else set()
    differences: list[Issue] = []
    lacks: dict[str, list[tuple[int, int]]] = {}
    for subgraph, op in _forms(model, shapes, build):
        for finding in [_OVERRUN] if op.operator in overruns else target.examine(op):
            place = subgraph, op.operator.index
            issue = Issue(*place, op.name, finding.reason, finding.remedy)
            (obstacles if finding.stops else differences).append(issue)
            if finding.lack:
                lacks.setdefault(finding.lack, []).append(place)
    if flaw and not obstacles:
        obstacles.append(Issue(0, None, None, f"the model is invalid: {flaw}", "export it again"))
    need = _try_arena(lifetimes, build) if lifetimes and build else None
    return TargetInfo(
        *(name, target.source, not obstacles, obstacles, differences, lacks),
        cpu=cpu if build else None,
        arena_bytes=need.used if need else None,
        arena_peak_bytes=need.peak if need else None,
    )


def _forms(
    model: Model, shapes: Sequence[Shapes], build: Build | None
) -> Iterator[tuple[int, Form]]:
    """A runtime with an arena keeps the file's shapes. The others work them out."""
    requests = 0
    for own in shapes:
        if build:
            for op in Declared(model, own).forms:
                yield own.subgraph.index, replace(op, earlier_scratch=requests)
                requests += len(scratch_sizes(op, build) or ())
        else:
            operands = [Operand(spec, own[spec.index]) for spec in own.subgraph.tensors]
            yield from ((own.subgraph.index, op) for op in forms_of(model, own.subgraph, operands))


def _try_lifetimes(
    model: Model, shapes: Sequence[Shapes], build: Build
) -> tuple[Lifetimes | None, list[Issue]]:
    """Also gives what is wrong with the file's offline plan."""
    try:
        lifetimes = Lifetimes(model, shapes, build)
    except ModelError as error:
        return None, [Issue(0, None, None, str(error), "plan it again, or remove that metadata")]
    except UnsupportedError:  # too many calls to follow
        return None, []
    return None if lifetimes.unknown else lifetimes, []


def _try_arena(lifetimes: Lifetimes, build: Build) -> Need | None:
    try:
        return whole_arena(lifetimes, build)
    except MALFORMED:
        return None

"""Which subgraphs can run, and how deeply they nest."""

from collections.abc import Mapping

from circlet import limits
from circlet.model import Model, Subgraph
from circlet.model.flow import called_subgraphs
from circlet.runtime.registry import Kernel


def entry_points(model: Model) -> list[int]:
    """The subgraphs that a caller can start."""
    return sorted({0, *(signature.subgraph for signature in model.signatures)})


def reachable_subgraphs(model: Model, kernels: Mapping[str, Kernel]) -> list[Subgraph]:
    reached, level = set(), set(entry_points(model))
    while level:
        reached |= level
        level = _callees(model, kernels, level) - reached
    return [model.subgraphs[index] for index in sorted(reached)]


def check_call_depth(model: Model, kernels: Mapping[str, Kernel]) -> None:
    level = set(entry_points(model))
    for _ in range(limits.CALL_DEPTH + 1):
        level = _callees(model, kernels, level)
    if level:
        fact = f"subgraph {min(level)} is nested {limits.CALL_DEPTH + 1} calls deep"
        raise limits.refusal("CALL_DEPTH", fact)


def _callees(model: Model, kernels: Mapping[str, Kernel], callers: set[int]) -> set[int]:
    return {
        callee
        for caller in callers
        for operator in model.subgraphs[caller].operators
        if operator.name not in kernels or kernels[operator.name].runs_subgraphs
        for callee in called_subgraphs(operator)
    }

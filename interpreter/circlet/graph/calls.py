"""Which subgraphs can run, how deeply they nest, and how large they are with their callees."""

from collections.abc import Collection, Mapping
from graphlib import TopologicalSorter

from circlet.graph.kernel import Kernel
from circlet.model import Model, Operator, Subgraph
from circlet.model.flow import called_subgraphs
from circlet.settings import Limits


def entry_points(model: Model) -> list[int]:
    """The subgraphs that a caller can start."""
    return sorted({0, *(signature.subgraph for signature in model.signatures)})


def callees_of(operator: Operator, kernels: Mapping[str, Kernel]) -> list[int]:
    is_call = operator.name not in kernels or kernels[operator.name].runs_subgraphs
    return called_subgraphs(operator) if is_call else []


def reachable_subgraphs(
    model: Model, kernels: Mapping[str, Kernel], entries: Collection[int]
) -> list[Subgraph]:
    reached, level = set(), set(entries)
    while level:
        reached |= level
        level = _next_level(model, kernels, level) - reached
    return [model.subgraphs[index] for index in sorted(reached)]


def check_call_depth(
    model: Model, kernels: Mapping[str, Kernel], entries: Collection[int], limits: Limits
) -> None:
    level = set(entries)
    for _ in range(limits.call_depth + 1):
        level = _next_level(model, kernels, level)
    if level:
        fact = f"subgraph {min(level)} is nested {limits.call_depth + 1} calls deep"
        raise limits.refusal("call_depth", fact)


def expanded_sizes(
    subgraphs: Collection[Subgraph], kernels: Mapping[str, Kernel]
) -> dict[int, int]:
    """The operators of each subgraph if every call were copied in. Callees come first."""
    own = {subgraph.index: len(subgraph.operators) for subgraph in subgraphs}
    calls = {
        subgraph.index: [index for op in subgraph.operators for index in callees_of(op, kernels)]
        for subgraph in subgraphs
    }
    sizes: dict[int, int] = {}
    for index in TopologicalSorter(calls).static_order():
        sizes[index] = own[index] + sum(1 + sizes[callee] for callee in calls[index])
    return sizes


def _next_level(model: Model, kernels: Mapping[str, Kernel], callers: set[int]) -> set[int]:
    operators = (op for caller in callers for op in model.subgraphs[caller].operators)
    return {callee for operator in operators for callee in callees_of(operator, kernels)}

"""Everything that a model needs and the registry lacks, found in one pass."""

from collections.abc import Iterator, Mapping

from circlet.model import ABSENT, UNSUPPORTED_TYPES, Model, Operator, Subgraph
from circlet.runtime.registry import Kernel

REFUSED: dict[str, str] = {}  # operators that are left out on purpose, and why


def find_unsupported(model: Model, kernels: Mapping[str, Kernel]) -> list[str]:
    """One line for each missing operator or type, with the places that need it."""
    places: dict[str, list[str]] = {}
    for subgraph in model.subgraphs:
        prefix = f"{subgraph.index}:" if subgraph.index else ""
        for operator in subgraph.operators:
            for lack in dict.fromkeys(_lacks(operator, subgraph, kernels)):
                places.setdefault(lack, []).append(f"{prefix}{operator.index}")
        for index in (*subgraph.inputs, *subgraph.outputs):
            for lack in _type_lacks(subgraph, index):
                places.setdefault(lack, [])
    return [f"{lack}{_describe(where)}" for lack, where in places.items()]


def _lacks(operator: Operator, subgraph: Subgraph, kernels: Mapping[str, Kernel]) -> Iterator[str]:
    for index in (*operator.inputs, *operator.outputs):
        yield from _type_lacks(subgraph, index)
    kernel = kernels.get(operator.name)
    if kernel is None:
        name = f"custom operator {operator.name!r}" if operator.is_custom else operator.name
        yield f"{name}: {REFUSED[operator.name]}" if operator.name in REFUSED else name
        return
    position = kernel.typed_by
    for index in operator.outputs[:1] if position is None else operator.inputs[position:][:1]:
        if index != ABSENT and (kind := subgraph.tensors[index].type) not in kernel.types:
            yield f"{operator.name} on {kind}; it takes {', '.join(kernel.types)}"


def _type_lacks(subgraph: Subgraph, index: int) -> Iterator[str]:
    if index != ABSENT and (kind := subgraph.tensors[index].type) in UNSUPPORTED_TYPES:
        yield f"{kind} tensors: {UNSUPPORTED_TYPES[kind]}"


def _describe(places: list[str]) -> str:
    if len(places) <= 1:
        return "".join(f" (operator {place})" for place in places)
    more = f" and {len(places) - 3} more" if len(places) > 3 else ""
    return f" (operators {', '.join(places[:3])}{more})"

"""Checks that values flow forwards: within a subgraph, and from one subgraph to another."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from circlet.errors import ModelError
from circlet.model.checks import check_indices
from circlet.model.operators import describe_operator
from circlet.model.structure import ABSENT, Operator, Subgraph, TensorSpec
from circlet.model.tensors import describe_tensor

_SUBGRAPH_LISTS = ("branch_subgraph_indices", "called_computations")


def check_data_flow(subgraph: Subgraph) -> None:
    """Each tensor gets its value once, before it is read. Only variables are written again."""
    tensors = subgraph.tensors
    sources = {tensor.index: "a constant" for tensor in tensors if tensor.read}
    for index in subgraph.inputs:
        if index in sources:
            raise ModelError(f"{_describe(tensors[index])} is an input, and {sources[index]}")
        sources[index] = "already an input"

    def has_value(index: int) -> bool:
        return index == ABSENT or index in sources or tensors[index].is_variable

    for operator in subgraph.operators:
        place = describe_operator(operator.index, operator.name)
        for index in operator.inputs:
            if not has_value(index):
                raise ModelError(
                    f"{place} reads {_describe(tensors[index])}, which is no input, no constant "
                    f"and no earlier operator's output"
                )
        for index in operator.outputs:
            if index in sources and not tensors[index].is_variable:
                raise ModelError(
                    f"{place} writes {_describe(tensors[index])}, which is {sources[index]}"
                )
            sources[index] = f"already an output of operator {operator.index}"
    for index in subgraph.outputs:
        if not has_value(index):
            raise ModelError(f"the output {_describe(tensors[index])} is never written")


def check_calls(subgraphs: Sequence[Subgraph]) -> None:
    """Every subgraph that an operator names exists, and none reaches itself."""
    calls: dict[int, list[int]] = {subgraph.index: [] for subgraph in subgraphs}
    for subgraph in subgraphs:
        for operator in subgraph.operators:
            if called := called_subgraphs(operator):
                place = describe_operator(operator.index, operator.name)
                role = f"subgraph {subgraph.index}: a target of {place}"
                check_indices(called, len(subgraphs), role, "subgraph")
                calls[subgraph.index] += called
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        cycle = " -> ".join(map(str, reversed(error.args[1])))
        raise ModelError(f"a subgraph calls itself: {cycle}") from None


def called_subgraphs(operator: Operator) -> list[int]:
    called = []
    for name, value in vars(operator.options).items() if operator.options else ():
        if name in _SUBGRAPH_LISTS:
            called.extend(value)
        elif name.endswith(("subgraph", "subgraph_index")):
            called.append(value)
    return called


def _describe(tensor: TensorSpec) -> str:
    return describe_tensor(tensor.index, tensor.name)

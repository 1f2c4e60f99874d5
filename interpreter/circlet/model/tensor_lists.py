"""Gives TensorFlow's tensor lists the type of their items, so that each can be one dense tensor.

A file calls them all `variant`. A list keeps that type, and so is refused, if anything meets it but
the operators here, a loop or a branch.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from circlet.model.element_types import numpy_dtype
from circlet.model.flow import called_subgraphs
from circlet.model.structure import ABSENT, Operator, Subgraph, TensorSpec

Place = tuple[int, int]  # a subgraph and a tensor

# What each input and each output is: a list, one or more items, or something else.
_ROLES = {
    "FlexEmptyTensorList": ("..", "L"),
    "FlexTensorListFromTensor": ("i.", "L"),
    "FlexTensorListGather": ("L..", "i"),
    "FlexTensorListGetItem": ("L..", "i"),
    "FlexTensorListLength": ("L", "."),
    "FlexTensorListPopBack": ("L.", "Li"),
    "FlexTensorListPushBack": ("Li", "L"),
    "FlexTensorListReserve": ("..", "L"),
    "FlexTensorListResize": ("L.", "L"),
    "FlexTensorListSetItem": ("L.i", "L"),
    "FlexTensorListStack": ("L.", "i"),
}


def type_lists(subgraphs: Sequence[Subgraph], entry_points: Container[int]) -> list[Subgraph]:
    if not any(tensor.type == "variant" for each in subgraphs for tensor in each.tensors):
        return list(subgraphs)
    links: dict[Place, list[Place]] = defaultdict(list)
    types: dict[Place, set[str]] = defaultdict(set)
    for subgraph in subgraphs:
        for lists, item_types in _uses(subgraph, subgraphs, subgraph.index in entry_points):
            for place in lists:
                links[place].append(lists[0])
                links[lists[0]].append(place)
                types[place].update(item_types)
    decided: dict[Place, str] = {}
    for family in _families(links):
        found = set().union(*(types[place] for place in family)) or {"float32"}
        decided |= dict.fromkeys(family, found.pop() if len(found) == 1 else "variant")
    return [
        replace(
            each, tensors=tuple(_typed(t, decided.get((each.index, t.index))) for t in each.tensors)
        )
        for each in subgraphs
    ]


def _uses(
    subgraph: Subgraph, subgraphs: Sequence[Subgraph], is_entry: bool
) -> Iterator[tuple[list[Place], list[str]]]:
    """Variants that must have one type, each time with what that use shows of it."""
    if is_entry:
        yield _variants(subgraph, (*subgraph.inputs, *subgraph.outputs)), ["variant"]
    for operator in subgraph.operators:
        operands, roles = (*operator.inputs, *operator.outputs), _ROLES.get(operator.name, ("", ""))
        if operator.name in ("WHILE", "IF") and not operator.is_custom:
            yield from ((lists, []) for lists in _passed(operator, subgraph, subgraphs))
        elif (len(operator.inputs), len(operator.outputs)) == tuple(map(len, roles)):
            marked = list(zip(operands, "".join(roles), strict=True))
            items = [subgraph.tensors[i].type for i, role in marked if role == "i" and i != ABSENT]
            yield _variants(subgraph, [i for i, role in marked if role == "L"]), items
            yield _variants(subgraph, [i for i, role in marked if role != "L"]), ["variant"]
        else:
            yield _variants(subgraph, operands), ["variant"]


def _passed(
    operator: Operator, caller: Subgraph, subgraphs: Sequence[Subgraph]
) -> Iterator[list[Place]]:
    is_loop = operator.name == "WHILE"
    arguments = operator.inputs if is_loop else operator.inputs[1:]
    sides = [(arguments, caller, operator.outputs)] if is_loop else []
    for callee in (subgraphs[index] for index in called_subgraphs(operator)):
        sides += [(arguments, callee, callee.inputs), (operator.outputs, callee, callee.outputs)]
    for own, other, others in sides:
        for first, second in zip(own, others, strict=False):  # the kernel checks the counts
            yield _variants(caller, [first]) + _variants(other, [second])


def _variants(subgraph: Subgraph, indices: Sequence[int]) -> list[Place]:
    present = (index for index in indices if index != ABSENT)
    return [(subgraph.index, i) for i in present if subgraph.tensors[i].type == "variant"]


def _families(links: dict[Place, list[Place]]) -> Iterator[set[Place]]:
    """The connected parts. It empties `links`."""
    while links:
        first, waiting = links.popitem()
        family = {first}
        while waiting:
            family.add(place := waiting.pop())
            waiting += links.pop(place, ())
        yield family


def _typed(tensor: TensorSpec, item_type: str | None) -> TensorSpec:
    if item_type in (None, "variant") or tensor.read or tensor.is_variable:
        return tensor
    return replace(tensor, type=item_type, dtype=numpy_dtype(item_type), is_list=True)

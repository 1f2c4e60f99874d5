"""Lets an all-native plan read the caller's arrays and write the results, with no copies."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from circlet.native.entry import Entry, Relocation
from circlet.native.memory import address_of_array
from circlet.runtime.node import Node
from circlet.runtime.placement import Placement
from circlet.runtime.segment import Segment
from circlet.runtime.tensor import Tensor

if TYPE_CHECKING:
    from circlet.runtime.runner import SubgraphRunner


def make_entry(
    runner: SubgraphRunner, segment: Segment, placement: Placement, authors: Sequence[Node]
) -> Entry | None:
    """`authors` has the operator of each step. None if the plan needs Python."""
    program, subgraph = segment.tape.whole_program, runner.subgraph
    indices = (*subgraph.inputs, *subgraph.outputs)
    tensors = {tensor.spec.index: tensor for tensor in (*segment.inputs, *segment.outputs)}
    if program is None or len(set(indices)) != len(indices):
        return None
    can_fail = any(step.explain for step in segment.tape.steps)
    if can_fail and not all(node.kernel.is_pure for node in authors):
        return None  # a failed run is repeated to find its message, which would advance the state
    if not all(tensors.get(index) in placement.owners for index in indices):
        return None
    ports = {placement.owners[tensors[index]]: port for port, index in enumerate(indices)}
    relocations: list[Relocation] = []
    for node, steps in groupby(enumerate(authors), itemgetter(1)):
        # Only the operator's own tensors count: at other times the same bytes are another's.
        owners = {placement.owners.get(tensor) for tensor in (*node.inputs, *node.outputs)}
        if own := {owner: ports[owner] for owner in owners if owner and owner in ports}:
            pointers = (pointer for position, _ in steps for pointer in program.pointers(position))
            relocations += _relocations(pointers, own)
    arrays = [tensors[index].array for index in indices]
    count = len(subgraph.inputs)
    return Entry(program, arrays[:count], arrays[count:], relocations, runner.module.lock)


def _relocations(
    pointers: Iterable[tuple[int, int]], ports: Mapping[Tensor, int]
) -> Iterator[Relocation]:
    """By bisection, since an operator may have as many steps as it has tensors."""
    spans = sorted((address_of_array(t.array), t.array.nbytes, port) for t, port in ports.items())
    spans = [span for span in spans if span[1]]
    for field, address in pointers:
        if place := bisect_right(spans, address, key=itemgetter(0)):
            start, size, port = spans[place - 1]
            if address < start + size:
                yield Relocation(field, port, address - start, address)

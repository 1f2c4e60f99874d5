"""Lets an all-native plan read the caller's arrays and write the results, with no copies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from circlet.native.entry import Entry, Relocation
from circlet.native.memory import address_of_array
from circlet.runtime.node import Node
from circlet.runtime.placement import Placement
from circlet.runtime.segment import Segment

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
    relocations = []
    for position, node in enumerate(authors):
        # Only the operator's own tensors count: at other times the same bytes are another's.
        for owner in {placement.owners.get(tensor) for tensor in (*node.inputs, *node.outputs)}:
            if owner is not None and owner in ports:
                start = address_of_array(owner.array)
                relocations += [
                    Relocation(field, ports[owner], address - start, address)
                    for field, address in program.pointers(position)
                    if start <= address < start + owner.array.nbytes
                ]
    arrays = [tensors[index].array for index in indices]
    count = len(subgraph.inputs)
    return Entry(program, arrays[:count], arrays[count:], relocations, runner.module.lock)

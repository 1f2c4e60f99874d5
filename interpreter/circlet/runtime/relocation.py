"""Lets a plan read the caller's arrays and write the results, with few copies or none."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from circlet.budget import Budget
from circlet.graph import Tensor
from circlet.graph.tensor import root_of
from circlet.native import host
from circlet.native.entry import Entry, Port, Relocation
from circlet.native.forking import RunLock
from circlet.native.host import address_of_array
from circlet.runtime.steps import NativeStep, StepNode
from circlet.runtime.tape import Tape

_MOST_COPIED_BYTES = 2**27  # an entry does not see Ctrl-C while it copies


def make_entry(
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    tape: Tape,
    touched: Mapping[StepNode, Sequence[Tensor]],
    lock: RunLock,
    budget: Budget,
) -> Entry | None:
    """`touched` has the tensors of each node's steps. None if only Python can run the plan."""
    tensors = [*inputs, *outputs]
    if tape.steers or not host.HAS_KNOWN_LAYOUT:
        return None
    if any(tensor.is_dynamic or tensor.dtype.hasobject for tensor in tensors):
        return None
    if any(tensor.type != tensor.dtype.name for tensor in inputs):
        return None  # not every int8 is an int4, so the values need a check
    if not budget.has_room(sum(tensor.nbytes for tensor in outputs)):
        return None
    roots = {node: {_root(tensor) for tensor in own} for node, own in touched.items()}
    # A Python step holds the arena's own arrays.
    in_python = {step.node for step in tape.steps if not isinstance(step, NativeStep)}
    pinned = {root for node in in_python for root in roots[node]}
    moved: dict[Tensor, int] = {}  # the port of each root that lies in the caller's memory
    ports, given = [], {tensor: number for number, tensor in enumerate(inputs)}
    for number, tensor in enumerate(tensors):
        root = _root(tensor)
        if given.get(tensor, number) != number:  # the arena keeps no input past its last reader
            ports.append(Port(tensor.array, is_copied=True, repeats=given[tensor]))
        elif not root.is_activation or root in pinned or root.nbytes != tensor.nbytes:
            ports.append(Port(tensor.array, is_copied=True))
        elif root in moved:
            ports.append(Port(tensor.array, is_copied=True, repeats=moved[root]))
        else:
            moved[root] = number
            ports.append(Port(tensor.array))
    if sum(port.array.nbytes for port in ports if port.is_copied) > _MOST_COPIED_BYTES:
        return None
    relocations = list(_relocations(tape, roots, moved))
    count = len(inputs)
    return Entry(tape.program, tape.resume, ports[:count], ports[count:], relocations, lock, budget)


def _root(tensor: Tensor) -> Tensor:
    return root_of(tensor).base if tensor.view else tensor


def _relocations(
    tape: Tape, roots: Mapping[StepNode, set[Tensor]], moved: Mapping[Tensor, int]
) -> Iterator[Relocation]:
    # Only a step's own tensors count: at other times the same bytes are another's.
    spans = {
        node: sorted((address_of_array(root.array), root.nbytes, moved[root]) for root in ports)
        for node, own in roots.items()
        if (ports := [root for root in own if root in moved and root.nbytes])
    }
    for row, step in zip(tape.program.rows, tape.steps, strict=True):
        if row and not row.begin and step.node in spans:
            yield from _within(tape.program.pointers(row.call), spans[step.node])


def _within(
    pointers: Iterable[tuple[int, int]], spans: Sequence[tuple[int, int, int]]
) -> Iterator[Relocation]:
    """By bisection, since an operator may have as many steps as it has tensors."""
    for field, address in pointers:
        if place := bisect_right(spans, address, key=itemgetter(0)):
            start, size, port = spans[place - 1]
            if address < start + size:
                yield Relocation(field, port, address - start, address)

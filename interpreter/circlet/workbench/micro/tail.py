"""The whole arena on a Cortex-M: the head, and the tail that grows towards it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from circlet.targets.forms import Form, Operand
from circlet.workbench.micro.arena import simulate_arena
from circlet.workbench.micro.builds import ALIGNMENT, WORD, Build, align
from circlet.workbench.micro.kernel_data import EVAL_TENSOR, array_sizes, options_size, struct_size
from circlet.workbench.micro.lifetimes import Lifetimes
from circlet.workbench.micro.tensors import size_in_bytes

# sizeof() of upstream's structs, as in kernel_data.py
_ALLOCATORS = 36 + 44 + 36 + 8  # the arena's, the planner, the model's and that of the options
_SUBGRAPH, _NODE, _TENSOR, _QUANTIZATION = 8, 32, 32, 12
_REQUEST, _SPARE_REQUESTS = 12, 12  # for scratch
_PLANNED_TENSOR, _PLANNED_BUFFER = 24, 40


class Need(NamedTuple):
    used: int  # as arena_used_bytes() gives it
    peak: int  # with what AllocateTensors() needs only while it works


def whole_arena(lifetimes: Lifetimes, build: Build) -> Need:
    early_tail, tail = _tail(lifetimes, build)
    used = simulate_arena(lifetimes).size + tail
    return Need(used, align(max(used, align(early_tail) + _notes(lifetimes))))


def _tail(lifetimes: Lifetimes, build: Build) -> tuple[int, int]:
    """When the head is planned, and in the end."""
    forms = [op for graph in lifetimes.graphs for op in graph.forms]
    tail = _ALLOCATORS + sum(
        _SUBGRAPH + EVAL_TENSOR * len(graph.operands) + _NODE * len(graph.forms)
        for graph in lifetimes.graphs
    )
    for size in map(options_size, forms):
        tail = align(tail + size, WORD if size and size % WORD == 0 else 1)
    structs = (struct_size(op, build) for op in forms)
    arrays = (size for op in forms for size in array_sizes(op, build))
    tail = _grow(tail, filter(None, (*structs, *arrays, *_resources(lifetimes))))
    tail = align(tail + WORD * lifetimes.scratch_count, WORD)
    planning = tail = _grow(tail, map(size_in_bytes, lifetimes.variables))
    main = lifetimes.graphs[0]
    for indices in (main.subgraph.inputs, main.subgraph.outputs):
        tail = _grow(tail, [WORD * len(indices)])
        tail += sum(_description(main.operands[index]) for index in indices)
    return planning, tail


def _notes(lifetimes: Lifetimes) -> int:
    """The allocator works in the head, first to prepare each operator and then to plan."""
    requests = _REQUEST * (lifetimes.scratch_count + _SPARE_REQUESTS)
    tensors = sum(len(graph.operands) for graph in lifetimes.graphs) + lifetimes.scratch_count
    plan = align(requests + WORD * len(lifetimes.graphs) + _PLANNED_TENSOR * tensors)
    plan += _PLANNED_BUFFER * len(lifetimes.buffers)
    forms = (op for graph in lifetimes.graphs for op in graph.forms)
    return max(plan, requests + max(map(_descriptions, forms), default=0))


def _grow(tail: int, sizes: Iterable[int]) -> int:
    for size in sizes:
        tail = align(tail + size, ALIGNMENT)
    return tail


def _description(tensor: Operand) -> int:
    scales = len(tensor.spec.raw.scales)
    return _TENSOR + (_QUANTIZATION + WORD * (scales + 1)) * bool(scales)


def _descriptions(op: Form) -> int:
    return sum(map(_description, op.operands))


def _resources(lifetimes: Lifetimes) -> Iterator[int]:
    """A resource variable gets the size of the first value that is assigned to it."""
    sizes: dict[object, int] = {}
    for graph in lifetimes.graphs:
        names = {
            op.output: (op.option("container"), op.option("shared_name"))
            for op in graph.forms
            if op.name == "VAR_HANDLE"
        }
        for op in graph.forms:
            if op.name == "ASSIGN_VARIABLE" and op[0] in names:
                sizes.setdefault(names[op[0]], size_in_bytes(op[1]))
    return iter(sizes.values())

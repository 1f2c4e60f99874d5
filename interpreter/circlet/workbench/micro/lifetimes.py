"""The buffers that tflite-micro plans, and when each is in use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from circlet.errors import ModelError, UnsupportedError
from circlet.model import Model, Operator, Subgraph
from circlet.model.flow import called_subgraphs
from circlet.model.lookup_tables import COMPRESSION_ENTRY
from circlet.settings import DEFAULT_LIMITS
from circlet.targets.forms import Form, Operand
from circlet.workbench.costs import Shapes
from circlet.workbench.micro.builds import Build, align
from circlet.workbench.micro.scratch import scratch_sizes
from circlet.workbench.micro.tensors import Declared, outputs_of, size_in_bytes, width

NEVER = -1  # tensors that nothing uses get memory too, and are all alive at this time
_MOST_MOMENTS = 100_000  # a subgraph is walked anew for each call, which can multiply
OFFLINE_PLAN = "OfflineMemoryAllocation"
_CALLERS = ("IF", "WHILE", "CALL_ONCE")


@dataclass(eq=False)
class Buffer:
    size: int
    offset: int | None = None  # at first only where the file has an offline plan
    first: int = NEVER
    last: int = NEVER


class Lifetimes:
    """Time counts moments: the start of a subgraph, or an operator."""

    def __init__(self, model: Model, shapes: Sequence[Shapes], build: Build) -> None:
        self.moments: list[tuple[int, Operator | None]] = []  # with their subgraphs
        self.unknown: dict[str, None] = {}  # what needs memory that is not modelled, in order
        if COMPRESSION_ENTRY in model.metadata:  # each kernel expands its weights into scratch
            self.unknown["compressed weights"] = None
        self._model = model
        self.graphs = [Declared(model, each) for each in shapes]
        self.variables: list[Operand] = []  # those in the tail
        self.tensors = self._tensor_buffers()
        self._scratch = {
            op.operator: self._scratch_buffers(op, build)
            for graph in self.graphs
            for op in graph.forms
        }
        self.scratch_count = sum(map(len, self._scratch.values()))
        self._walk(model.subgraphs[0], 0)

    @property
    def buffers(self) -> list[Buffer]:
        """In tflite-micro's order, which decides between equal sizes."""
        scratch = (buffer for own in self._scratch.values() for buffer in own)
        return [*self.tensors.values(), *(each for each in scratch if each.first != NEVER)]

    def _tensor_buffers(self) -> dict[tuple[int, int], Buffer]:
        housed = list(map(_housed, self._model.subgraphs))
        specs = [(graph.index, spec) for graph in self._model.subgraphs for spec in graph.tensors]
        buffers = {}
        for (graph, spec), offset in zip(
            specs, _offline_plan(self._model, len(specs)), strict=True
        ):
            operand = self.graphs[graph].operands[spec.index]
            if not width(operand):
                self.unknown[f"{spec.type} tensors"] = None
            # Variables lie in the arena's persistent part, unless an offline plan places them.
            is_planned = offset is not None if spec.is_variable else spec.index not in housed[graph]
            if spec.is_variable and not is_planned:
                self.variables.append(operand)
            if is_planned and (size := size_in_bytes(operand)):
                buffers[graph, spec.index] = Buffer(align(size), offset)
        return buffers

    def _scratch_buffers(self, op: Form, build: Build) -> list[Buffer]:
        sizes = scratch_sizes(op, build)
        if sizes is None:
            self.unknown[op.name] = None
        return [Buffer(align(max(size, 0))) for size in sizes or ()]

    def _walk(self, subgraph: Subgraph, depth: int) -> None:
        def buffers(indices: Iterable[int]) -> list[Buffer]:
            return list(filter(None, (self.tensors.get((subgraph.index, i)) for i in indices)))

        if depth > DEFAULT_LIMITS.call_depth or len(self.moments) > _MOST_MOMENTS:
            raise UnsupportedError("the subgraphs call each other too deeply or too often")
        self.moments.append((subgraph.index, None))
        self._create(buffers(subgraph.inputs))
        for operator in subgraph.operators:
            self.moments.append((subgraph.index, operator))
            made = [*buffers(operator.outputs), *self._scratch[operator]]
            self._create(made)
            for callee in called_subgraphs(operator) if operator.name in _CALLERS else ():
                self._walk(self._model.subgraphs[callee], depth + 1)
            self._use([*buffers(operator.inputs), *made])
        self._create(buffers(subgraph.outputs))

    def _create(self, buffers: Sequence[Buffer]) -> None:
        self._use(buffers)
        for buffer in buffers:
            if buffer.first == NEVER:
                buffer.first = buffer.last

    def _use(self, buffers: Sequence[Buffer]) -> None:
        for buffer in buffers:
            buffer.last = len(self.moments) - 1


def _housed(subgraph: Subgraph) -> set[int]:
    """The tensors with memory elsewhere: constants that tflite-micro can find, and handles."""
    constants = {
        spec.index for spec in subgraph.tensors if spec.stored and not spec.stored.is_appended
    }
    return constants | outputs_of(subgraph, ["VAR_HANDLE"])


def _offline_plan(model: Model, count: int) -> list[int | None]:
    """An offset for each tensor of every subgraph, after a version, a subgraph and a count."""
    if OFFLINE_PLAN not in model.metadata:
        return [None] * count
    data = model.metadata[OFFLINE_PLAN]
    words = np.frombuffer(data, "<i4", len(data) // 4).tolist()
    offsets = words[3 : 3 + count]
    if words[2:3] != [count] or len(offsets) < count or min(offsets, default=0) < -1:
        raise ModelError(f"{OFFLINE_PLAN} does not hold an offset for each of {count} tensors")
    return [None if offset == -1 else offset for offset in offsets]

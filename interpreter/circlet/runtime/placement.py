"""Gives the tensors of a plan their memory."""

from collections.abc import Mapping, Sequence

from circlet import budget
from circlet.native.memory import aligned_zeros
from circlet.runtime.arena import Lifetime, plan_offsets
from circlet.runtime.graph import new_array
from circlet.runtime.node import Node
from circlet.runtime.tensor import Tensor


class Placement:
    """`owners` maps each tensor in the arena to the one whose bytes it uses, usually itself."""

    def __init__(
        self,
        nodes: Sequence[Node],
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        aliases: Mapping[Tensor, Tensor],
    ) -> None:
        self.owners: dict[Tensor, Tensor] = {}
        self._lifetimes: dict[Tensor, Lifetime] = {}
        for tensor in inputs:
            self._add(tensor, None, 0)
        self._trace(nodes, set(inputs), set(outputs), aliases)
        for tensor in outputs:
            self._use(tensor, len(nodes))
        self.arena_bytes = self._allocate()

    def _trace(
        self,
        nodes: Sequence[Node],
        inputs: set[Tensor],
        outputs: set[Tensor],
        aliases: Mapping[Tensor, Tensor],
    ) -> None:
        # Each input and output has bytes of its own, so that a run can put it somewhere else.
        claimed = set(inputs)
        for time, node in enumerate(nodes):
            for tensor in node.inputs:
                self._use(tensor, time)
            for tensor in node.outputs:
                owner = self.owners.get(aliases[tensor]) if tensor in aliases else None
                self._add(tensor, None if tensor in outputs and owner in claimed else owner, time)
                if tensor in outputs and tensor in self.owners:
                    claimed.add(self.owners[tensor])

    def _add(self, tensor: Tensor, owner: Tensor | None, time: int) -> None:
        if tensor.is_dynamic or tensor.is_constant:
            return
        if tensor.dtype == object:
            tensor.place(new_array(tensor))
        elif owner is None:
            self.owners[tensor] = tensor
            self._lifetimes[tensor] = Lifetime(tensor.size * tensor.dtype.itemsize, time, time)
        else:
            self.owners[tensor] = owner

    def _use(self, tensor: Tensor, time: int) -> None:
        if owner := self.owners.get(tensor):
            self._lifetimes[owner] = self._lifetimes[owner]._replace(last=time)

    def _allocate(self) -> int:
        offsets, size = plan_offsets(list(self._lifetimes.values()))
        budget.reserve(size, "the activations")
        arena = aligned_zeros(size)
        starts = dict(zip(self._lifetimes, offsets, strict=True))
        for tensor, owner in self.owners.items():
            memory = arena[starts[owner] :][: self._lifetimes[owner].size]
            tensor.place(memory.view(tensor.dtype).reshape(tensor.shape))
        return size

"""Takes the kernels' offers to share memory, wherever no value that is still needed is lost."""

from collections.abc import Iterator

import numpy as np

from circlet.graph import Context, Graph, Tensor
from circlet.graph.ir import Offer
from circlet.graph.tensor import View


def share_memory(graph: Graph, context: Context) -> None:
    offers = [(time, offer) for time, node in enumerate(graph.nodes) for offer in node.offers]
    if not offers and not graph.destinations:
        return
    memory = _Memory(graph)
    offers = [
        pair for pair in offers if pair[1].tensor.is_activation and pair[1].base.is_activation
    ]
    wholes = [offer for _, offer in offers if offer.kind == "alias" and _is_whole(offer)]
    for offer in wholes:
        memory.alias(offer)
    memory.join_pieces([o for _, o in offers if o.kind == "embed" or not _is_whole(o)])
    # Only now is it known what else reads the bytes.
    for time, offer in offers:
        if offer.kind == "overwrite":
            memory.overwrite(offer, time)
    for result, destination in zip(graph.outputs, graph.destinations, strict=False):
        if destination and result.is_activation:
            memory.deliver(result, destination)


def _is_whole(offer: Offer) -> bool:
    return offer.tensor.nbytes == offer.base.nbytes


class _Buffer:
    """The bytes of one tensor, and of all the views of it."""

    def __init__(self, owner: Tensor, first: int, last: int) -> None:
        self.owner, self.size, self.first, self.last = owner, owner.nbytes, first, last
        self.is_input = self.is_read_only = False
        # An output has bytes to itself, so that a run can write it straight to where it must go.
        self.is_claimed = False
        self.joined: _Buffer | None = None


class _Memory:
    """Of one graph. Time counts its nodes."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._buffers = graph, {}
        reads, carried = graph.last_reads, set(graph.destinations)
        for tensor in graph.inputs:
            if not tensor.is_constant:
                buffer = self._buffers[tensor] = _Buffer(tensor, 0, reads.get(tensor, 0))
                is_carried = bool(tensor.view and tensor.view.base in carried)
                buffer.is_input = True
                buffer.is_read_only = buffer.is_claimed = not is_carried
        for time, node in enumerate(graph.nodes):
            for tensor in node.outputs:
                if tensor.is_activation:
                    buffer = self._buffers[tensor] = _Buffer(tensor, time, reads.get(tensor, time))
                    buffer.is_claimed = graph.is_output(tensor)

    def alias(self, offer: Offer) -> None:
        own, base = self._buffer(offer.tensor), self._buffer(offer.base)
        if not (own.is_claimed and base.is_claimed):
            self._join(own, base, offer)

    def join_pieces(self, offers: list[Offer]) -> None:
        """A piece keeps all of its buffer alive, so the peak of memory must not grow by it."""
        if not offers:
            return
        live = np.zeros(len(self._graph.nodes) + 1, np.int64)
        for buffer in self._remaining():
            live[buffer.first : buffer.last + 1] += buffer.size
        peak = live.max()
        for offer in offers:
            piece, whole = self._buffer(offer.tensor), self._buffer(offer.base)
            is_free = not (piece.is_claimed or piece.is_input) and piece is not whole
            if not is_free or piece.size != offer.tensor.nbytes:
                continue
            first, last = min(piece.first, whole.first), max(piece.last, whole.last)
            trial = live[first : last + 1] + whole.size
            for buffer in piece, whole:
                trial[buffer.first - first : buffer.last + 1 - first] -= buffer.size
            if trial.max() <= peak:
                live[first : last + 1] = trial
                self._join(piece, whole, offer)

    def overwrite(self, offer: Offer, time: int) -> None:
        own, base = self._buffer(offer.tensor), self._buffer(offer.base)
        if base.is_read_only or base.last > time or not own.size == base.size == offer.base.nbytes:
            return
        operands = (each for each in self._graph.nodes[time].inputs if each in self._buffers)
        if sum(self._buffer(each) is base for each in operands) == 1 and own.first == time:
            self._join(own, base, offer)

    def deliver(self, result: Tensor, destination: Tensor) -> None:
        """Write a region's result where it is wanted, if what lies there has been read by then."""
        own = self._buffer(result)
        if own.is_input or own.owner.view or own.size != result.nbytes:
            return
        occupants = (t for t in self._graph.inputs if t.view and t.view.base is destination)
        if all(self._buffer(each).last < own.first for each in occupants):
            own.owner.view = View(destination)

    def _buffer(self, tensor: Tensor) -> _Buffer:
        buffer = self._buffers[tensor]
        while buffer.joined:
            buffer = self._buffers[tensor] = buffer.joined
        return buffer

    def _remaining(self) -> Iterator[_Buffer]:
        return (
            each
            for tensor, each in self._buffers.items()
            if each.owner is tensor and not each.joined
        )

    def _join(self, part: _Buffer, whole: _Buffer, offer: Offer) -> None:
        part.owner.view, part.joined = View(offer.base, offer.offset), whole
        whole.first, whole.last = min(whole.first, part.first), max(whole.last, part.last)
        whole.is_claimed |= part.is_claimed

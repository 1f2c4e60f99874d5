"""Takes the kernels' offers to share memory, wherever no value that is still needed is lost."""

from functools import cached_property

import numpy as np

from circlet.graph import Context, Graph, Tensor
from circlet.graph.ir import Offer
from circlet.graph.tensor import View


def share_memory(graph: Graph, context: Context) -> None:
    offers = {
        time: usable
        for time, node in enumerate(graph.nodes)
        if (usable := [o for o in node.offers if o.tensor.is_activation and o.base.is_activation])
    }
    if not offers and not graph.destinations:
        return
    memory = _Memory(graph)
    for own in offers.values():
        for offer in own:
            if offer.kind == "alias" and _is_whole(offer):
                memory.alias(offer)
    for own in offers.values():
        memory.join_pieces([o for o in own if o.kind == "embed" or not _is_whole(o)])
    # Only now is it known what else reads the bytes.
    for time, own in offers.items():
        for offer in own:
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
        """Those of one whole. A piece keeps it all alive, which must not raise the peak."""
        if not offers:
            return
        whole, pieces = self._buffer(offers[0].base), {}
        for offer in offers:
            piece = self._buffer(offer.tensor)
            is_free = not (piece.is_claimed or piece.is_input or piece is whole)
            if is_free and piece.size == offer.tensor.nbytes:
                pieces[piece] = offer
        buffers, (live, peak) = [whole, *pieces], self._live_bytes
        first, last = min(each.first for each in buffers), max(each.last for each in buffers)
        trial = live[first : last + 1] + whole.size
        for buffer in buffers:
            trial[buffer.first - first : buffer.last + 1 - first] -= buffer.size
        if trial.max() <= peak:
            live[first : last + 1] = trial
            for piece, offer in pieces.items():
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

    @cached_property
    def _live_bytes(self) -> tuple[np.ndarray, int]:
        """At each time, which `join_pieces` keeps current; and their peak before any piece."""
        changes = [0] * (len(self._graph.nodes) + 2)
        for buffer in set(map(self._buffer, list(self._buffers))):
            changes[buffer.first] += buffer.size
            changes[buffer.last + 1] -= buffer.size
        live = np.cumsum(changes)
        return live, live.max()

    def _join(self, part: _Buffer, whole: _Buffer, offer: Offer) -> None:
        part.owner.view, part.joined = View(offer.base, offer.offset), whole
        whole.first, whole.last = min(whole.first, part.first), max(whole.last, part.last)
        whole.is_claimed |= part.is_claimed

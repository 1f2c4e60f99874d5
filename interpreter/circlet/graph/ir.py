"""Nodes and graphs. A graph has no shapes as it is built; `infer` makes a copy that has them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from circlet.errors import DeclarationError
from circlet.graph.kernel import MANY, Kernel
from circlet.graph.tensor import Tensor, are_constant
from circlet.model import Operator, Options, default_options
from circlet.native.routines.elementwise import Formula


class Origin(NamedTuple):
    """An operator of the file."""

    subgraph: int
    operator: Operator

    def __str__(self) -> str:
        place = f" of subgraph {self.subgraph}" if self.subgraph else ""
        return f"operator {self.operator.index}{place} ({self.operator.name})"


class Offer(NamedTuple):
    """A kernel's word that `tensor` may lie in the bytes of `base`. See `Context.alias`."""

    kind: Literal["alias", "embed", "overwrite"]
    tensor: Tensor
    base: Tensor
    offset: int = 0


class Node:
    """An operator in a graph: what kernels call `op`."""

    attributes: Mapping[str, Any] = MappingProxyType({})  # what passes tell the kernel
    callees: Sequence[Graph] = ()  # the subgraphs that it runs
    is_settled = False  # its work was done at load
    awaits_data = False  # inference went past it, though only a run can plan it or what follows
    # Set by configure:
    prepared: Any = None  # for the kernel's own execute, and nobody else
    formula: Formula | None = None  # if its output is just this of its inputs, broadcast
    regions: Sequence[Graph] = ()  # its callees with shapes, if they run on this graph's tape
    offers: tuple[Offer, ...] = ()
    view: Callable[[Any], Any] | None = None  # if the output has the values of `view(input)`
    accepts: frozenset[str] = frozenset()  # the attributes that execute would honour

    def __init__(
        self,
        kernel: Kernel,
        slots: Sequence[Tensor | None],
        outputs: Sequence[Tensor],
        origins: tuple[Origin, ...],
    ) -> None:
        """`origins` are the operators that it stands for. The first names it in errors."""
        self.kernel = kernel
        self.name = kernel.name
        self.slots = slots  # the inputs, with None for one that is left out
        self.inputs = list(filter(None, slots))
        self.outputs = list(outputs)
        self.origins = origins
        self.subgraph, self.operator = origins[0]
        if outputs:
            self.output = outputs[0]

    @property
    def label(self) -> str:
        return str(self.origins[0])

    def optional_input(self, position: int) -> Tensor | None:
        """By its place in the file's list, which counts those left out too."""
        return self.slots[position] if position < len(self.slots) else None

    def required_input(self, position: int) -> Tensor:
        """For an input that only some forms of the operator may leave out."""
        if (tensor := self.optional_input(position)) is None:
            raise DeclarationError(f"input {position} is left out, but is not optional")
        return tensor

    @property
    def options(self) -> Options:
        """With every default filled in, even if the file has no table."""
        options, expected = self.operator.options, self.kernel.options
        if expected is None:
            raise RuntimeError(f"{self.name} was registered without options")
        if options is None:
            return default_options(expected)
        if options.table != expected:
            raise DeclarationError(f"its options are {options.table}, expected {expected}")
        return options

    @property
    def is_done(self) -> bool:
        """Whether loading, configure or folding has left nothing to execute."""
        if not self.kernel.is_pure:
            return self.is_settled
        return are_constant(self.outputs)

    def check_operands(self) -> None:
        _check_count("inputs", len(self.slots), self.kernel.inputs)
        _check_count("outputs", len(self.outputs), self.kernel.outputs)
        if len(self.inputs) < len(self.slots):
            for position in range(len(self.slots)):
                if position not in self.kernel.optional:
                    self.required_input(position)

    def on(self, slots: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> Node:
        """The same operator on other tensors, not yet configured."""
        node = Node(self.kernel, slots, outputs, self.origins)
        node.attributes, node.callees = self.attributes, self.callees
        node.is_settled = self.is_settled
        return node

    def renamed(self, substitutes: Mapping[Tensor, Tensor]) -> Node:
        slots = [slot and substitutes.get(slot, slot) for slot in self.slots]
        return self.on(slots, [substitutes.get(tensor, tensor) for tensor in self.outputs])

    def absorbing(
        self,
        others: Sequence[Node],
        slots: Sequence[Tensor | None],
        outputs: Sequence[Tensor],
        **attributes: Any,
    ) -> Node:
        """This configured node, told by `attributes` to do the work of `others` too."""
        origins = tuple(origin for each in (self, *others) for origin in each.origins)
        node = Node(self.kernel, slots, outputs, origins)
        node.attributes = {**self.attributes, **attributes}
        node.prepared, node.accepts = self.prepared, self.accepts
        return node


class Graph:
    """Nodes in the order in which they run. Each tensor is written once, except variables."""

    # For a region: the tensor of the enclosing node that each output is then copied to.
    destinations: Sequence[Tensor | None] = ()
    expands_calls = True  # false where its callees, with theirs, would be too many to copy in

    def __init__(
        self,
        subgraph: int,
        inputs: Sequence[Tensor],
        nodes: Sequence[Node],
        outputs: Sequence[Tensor],
    ) -> None:
        self.subgraph = subgraph
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self._nodes: list[Node] | None = list(nodes)  # None while `_index` is newer

    @property
    def nodes(self) -> list[Node]:
        """As they are now: `replace` does not change a list that was given out."""
        if self._nodes is None:
            self._nodes = [node for stretch in self._index.stretches for node in stretch]
        return self._nodes

    @property
    def is_static(self) -> bool:
        """Whether shapes alone decide its plan."""
        return not any(node.awaits_data for node in self.nodes)

    @cached_property
    def last_reads(self) -> dict[Tensor, int]:
        """The position in `nodes` of each tensor's last reader. The caller comes after them all."""
        reads = {tensor: place for place, node in enumerate(self.nodes) for tensor in node.inputs}
        return reads | dict.fromkeys(self.outputs, len(self.nodes))

    def __contains__(self, node: Node) -> bool:
        return node in self._index.places

    def producer(self, tensor: Tensor) -> Node | None:
        return self._index.producers.get(tensor)

    def consumers(self, tensor: Tensor) -> Sequence[Node]:
        """Each of them once."""
        return list(self._index.consumers.get(tensor, ()))

    def is_output(self, tensor: Tensor) -> bool:
        return tensor in self._index.outputs

    def only_consumer(self, tensor: Tensor) -> Node | None:
        """The node that reads it, if nothing else needs it."""
        consumers = self._index.consumers.get(tensor, ())
        is_alone = len(consumers) == 1 and tensor not in self._index.outputs
        return next(iter(consumers)) if is_alone else None

    def position(self, node: Node) -> tuple[int, int]:
        """Orders the nodes as they run."""
        place = self._index.places[node]
        return place, self._index.stretches[place].index(node)

    def runs_just_before(self, first: Node, second: Node) -> bool:
        stretches = self._index.stretches
        (start, skipped), (stop, _) = self.position(first), self.position(second)
        later = (node for place in range(start, stop + 1) for node in stretches[place])
        return next(islice(later, skipped + 1, None), None) is second

    def replace(
        self,
        old: Sequence[Node],
        new: Sequence[Node],
        renamed: Mapping[Tensor, Tensor] | None = None,
    ) -> None:
        """Put `new` where the last of `old` ran. The only way to change a graph.

        `new` writes what is still needed of the outputs of `old`, unless `renamed` has another
        tensor for its readers. That is for graphs without shapes: a kernel may keep its operands.
        """
        if new or renamed or "_index" in vars(self):
            self._index.replace(old, new)
            self._nodes = None
        else:  # spares the index what is only removed
            gone = set(old)
            self._nodes = [node for node in self.nodes if node not in gone]
        vars(self).pop("last_reads", None)
        for tensor, substitute in (renamed or {}).items():
            substitute.places += tensor.places
            for reader in self.consumers(tensor):
                self._index.replace([reader], [reader.renamed({tensor: substitute})])
            if tensor in self._index.outputs:
                self.outputs = [substitute if each is tensor else each for each in self.outputs]
                self._index.outputs = set(self.outputs)

    def remove_unused(self, tensors: Sequence[Tensor]) -> None:
        """Remove the pure nodes that ran only to make these, if nothing needs them any more."""
        waiting = list(tensors)
        while waiting:
            node = self.producer(waiting.pop())
            if node and node.kernel.is_pure and not any(map(self._is_needed, node.outputs)):
                self.replace([node], [])
                waiting += node.inputs

    def with_regions(self) -> Iterator[Graph]:
        """All the regions inside it, the innermost first, and then itself."""
        for node in self.nodes:
            for region in node.regions:
                yield from region.with_regions()
        yield self

    def _is_needed(self, tensor: Tensor) -> bool:
        return bool(self._index.consumers.get(tensor)) or tensor in self._index.outputs

    @cached_property
    def _index(self) -> _Index:
        return _Index(self.nodes, self.outputs)


class _Index:
    """Who writes and reads each tensor, and where each node is, so that a change is quick."""

    def __init__(self, nodes: Sequence[Node], outputs: Sequence[Tensor]) -> None:
        self.stretches = [[node] for node in nodes]  # what has become of each first node
        self.outputs = set(outputs)
        self.places: dict[Node, int] = {}
        self.producers: dict[Tensor, Node] = {}
        self.consumers: dict[Tensor, dict[Node, None]] = defaultdict(dict)
        for place, node in enumerate(nodes):
            self._add(node, place)

    def replace(self, old: Sequence[Node], new: Sequence[Node]) -> None:
        place = max(self.places[node] for node in old)
        stretch = self.stretches[place]
        after = 1 + max(stretch.index(node) for node in old if self.places[node] == place)
        stretch[after:after] = new
        for node in old:
            self._remove(node)
        for node in new:
            self._add(node, place)

    def _add(self, node: Node, place: int) -> None:
        self.places[node] = place
        for tensor in node.inputs:
            self.consumers[tensor][node] = None
        for tensor in node.outputs:
            self.producers[tensor] = node

    def _remove(self, node: Node) -> None:
        self.stretches[self.places.pop(node)].remove(node)
        for tensor in node.inputs:
            self.consumers[tensor].pop(node, None)
        for tensor in node.outputs:
            del self.producers[tensor]


def _check_count(what: str, count: int, arity: tuple[int, int]) -> None:
    least, most = arity
    if not least <= count <= most:
        expected = {least: f"{least}", MANY: f"at least {least}"}.get(most, f"{least} to {most}")
        raise DeclarationError(f"the number of {what} is {count}, expected {expected}")

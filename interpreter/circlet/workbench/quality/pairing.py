"""Which tensors of two versions of a model hold the same values.

Converters rename tensors, insert conversions, and fuse an operator with the activation or constant
arithmetic behind it. So a graph is first cut into blocks that no fusion crosses. Blocks are then
matched by their weights, by what feeds them, and last by name.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from circlet.data.shapes import long_axes
from circlet.errors import InputError
from circlet.model import Model, Operator, Subgraph
from circlet.model.structure import ABSENT
from circlet.values import dequantize

_CONVERSIONS = {"QUANTIZE", "DEQUANTIZE", "FAKE_QUANT", "DENSIFY"}
_ACTIVATIONS = {"RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "TANH"}
_FOLDABLE = {"ADD", "SUB", "MUL", "DIV", "MINIMUM", "MAXIMUM"}  # if one operand is constant
_FINGERPRINT_VALUES = 512
_LEAST_WEIGHTS = 16
_SAME_WEIGHTS = 0.9  # a cosine

Pairs = dict[int, int]  # from the second model's tensors to the first's
_Origin = tuple[frozenset[int], int]  # the nearest paired tensors upstream; weights passed since


@dataclass(eq=False)
class _Block:
    graph: "_Graph"
    chain: list[Operator]

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.chain[-1].outputs

    @cached_property
    def kind(self) -> Hashable:
        shapes = (self.graph.tensors[index].shape for index in self.outputs)
        return self.chain[0].name, *map(long_axes, shapes)

    @cached_property
    def names(self) -> list[str]:
        return [self.graph.tensors[index].name for index in self.outputs]

    @cached_property
    def constants(self) -> list[np.ndarray]:
        specs = (
            self.graph.tensors[self.graph.root(k)] for k in self.chain[0].inputs if k != ABSENT
        )
        return [dequantize(spec.read(), spec) for spec in specs if spec.read]

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Some of the largest real constant's values, scaled to length 1."""
        reals = [array for array in self.constants if array.dtype.kind == "f"]
        largest = max(reals, key=np.size, default=np.empty(0))
        if largest.size < _LEAST_WEIGHTS:
            return None
        places = np.linspace(0, largest.size - 1, min(largest.size, _FINGERPRINT_VALUES))
        some = np.nan_to_num(largest.flat[places.astype(int)]).astype(np.float64)
        return some / (np.linalg.norm(some) or 1)

    @cached_property
    def settings(self) -> object:
        """What tells operators without weights apart, such as the bounds of slices."""
        integers = [array.tolist() for array in self.constants if array.dtype.kind == "i"]
        return integers, self.chain[0].options and vars(self.chain[0].options)

    def resembles(self, other: "_Block") -> bool:
        mine, theirs = self.weights, other.weights
        if mine is None or theirs is None or mine.size != theirs.size:
            return False
        return bool(mine @ theirs > _SAME_WEIGHTS)


class _Graph:
    def __init__(self, subgraph: Subgraph) -> None:
        self.tensors = subgraph.tensors
        self.operators = layer_operators(subgraph)
        converters = [op for op in subgraph.operators if op.name in _CONVERSIONS]
        self._converted = {op.outputs[0]: op.inputs[0] for op in converters}
        self._varying = {*subgraph.inputs, *(k for op in self.operators for k in op.outputs)}
        computing = [op for op in self.operators if op.name not in _CONVERSIONS]
        self._uses = Counter(k for op in computing for k in self.sources(op))
        self._uses.update(map(self.root, subgraph.outputs))
        self.blocks: list[_Block] = []
        ends: dict[int, _Block] = {}
        for op in computing:
            block = ends.get(self.sources(op)[0]) if self._is_fusable(op) else None
            if block is None or len(block.outputs) != 1:
                self.blocks.append(block := _Block(self, []))
            block.chain.append(op)
            ends.update(dict.fromkeys(op.outputs, block))

    def root(self, index: int) -> int:
        """The tensor of which this one is a mere conversion, or else itself."""
        while index in self._converted:
            index = self._converted[index]
        return index

    def sources(self, op: Operator) -> list[int]:
        return [self.root(index) for index in op.inputs if index in self._varying]

    def origins(self, paired: Pairs) -> dict[_Block, _Origin]:
        """Looks through what is unpaired, so that an inserted operator breaks nothing behind it."""
        known: dict[int, _Origin] = {k: (frozenset([shared]), 0) for k, shared in paired.items()}
        found = {}
        for block in self.blocks:
            feeds = [known[k] for k in self.sources(block.chain[0]) if k in known]
            tensors = frozenset[int]().union(*(feed[0] for feed in feeds))
            depth = max((feed[1] for feed in feeds), default=0)
            found[block] = tensors, depth
            for index in block.outputs:
                known.setdefault(index, (tensors, depth + (block.weights is not None)))
        return found

    def _is_fusable(self, op: Operator) -> bool:
        if op.name not in _ACTIVATIONS | _FOLDABLE or len(sources := self.sources(op)) != 1:
            return False
        source, result = self.tensors[sources[0]], self.tensors[op.outputs[0]]
        return self._uses[source.index] == 1 and source.shape == result.shape


def layer_operators(subgraph: Subgraph) -> list[Operator]:
    """All but those that only prepare constants."""
    constant = {spec.index for spec in subgraph.tensors if spec.read and not spec.is_variable}
    constant.add(ABSENT)
    layers = []
    for op in subgraph.operators:
        if op.inputs and constant.issuperset(op.inputs):
            constant.update(op.outputs)
        elif any(subgraph.tensors[index].type != "resource" for index in op.outputs):
            layers.append(op)
    return layers


def pair_inputs(first: Model, second: Model) -> list[int]:
    """For each of the first model's inputs, the position of the second's."""
    counts = [len(model.subgraphs[0].inputs) for model in (first, second)]
    if counts[0] != counts[1]:
        raise InputError("the first model has {} inputs, but the second has {}".format(*counts))
    return _by_names(first, second, "inputs") or list(range(counts[0]))


def pair_outputs(first: Model, second: Model, tensors: Pairs) -> list[tuple[int, int]]:
    """The tensors of the outputs that both have: by name, else by structure, else in order."""
    ours, theirs = first.subgraphs[0], second.subgraphs[0]
    if order := _by_names(first, second, "outputs"):
        return [(index, theirs.outputs[k]) for index, k in zip(ours.outputs, order, strict=True)]
    root = _Graph(ours).root
    partners = {root(tensors[index]): index for index in theirs.outputs if index in tensors}
    found = {index: partners[root(index)] for index in ours.outputs if root(index) in partners}
    if len(ours.outputs) == len(theirs.outputs):
        rest = [index for index in theirs.outputs if index not in found.values()]
        found |= zip((index for index in ours.outputs if index not in found), rest, strict=False)
    return [(index, found[index]) for index in ours.outputs if index in found]


def pair_tensors(first: Model, second: Model) -> Pairs:
    """Of the inputs and the layers' results in subgraph 0."""
    ours, theirs = first.subgraphs[0], second.subgraphs[0]
    order = pair_inputs(first, second)
    inputs = {theirs.inputs[k]: index for index, k in zip(ours.inputs, order, strict=True)}
    return _Matcher(_Graph(ours), _Graph(theirs), inputs).match()


def _by_names(first: Model, second: Model, side: str) -> list[int] | None:
    """Converters reorder inputs and outputs, but keep the names in the signature."""
    for ours, theirs in zip(_namings(first, side), _namings(second, side), strict=True):
        if len(set(ours)) == len(ours) and sorted(ours) == sorted(theirs) and all(ours):
            return [theirs.index(name) for name in ours]
    return None


def _namings(model: Model, side: str) -> tuple[list[str], list[str]]:
    graph = model.subgraphs[0]
    signatures = (getattr(each, side) for each in model.signatures if each.subgraph == 0)
    keys = {index: key for key, index in next(signatures, {}).items()}
    indices = getattr(graph, side)
    return [keys.get(k, "") for k in indices], [graph.tensors[k].name for k in indices]


class _Matcher:
    def __init__(self, first: _Graph, second: _Graph, inputs: Pairs) -> None:
        self._first, self._second, self._pairs = first, second, dict(inputs)
        self._free: defaultdict[Hashable, list[_Block]] = defaultdict(list)
        for block in first.blocks:
            self._free[block.kind].append(block)

    def match(self) -> Pairs:
        self._match_weights()
        for block in self._unmatched():
            self._match_feeds(block)
        for block in self._unmatched():
            named = [other for other in self._free[block.kind] if other.names == block.names]
            if len(named) == 1:
                self._join(named[0], block)
            else:
                self._match_feeds(block)
        self._match_conversions()
        return self._pairs

    def _unmatched(self) -> list[_Block]:
        return [block for block in self._second.blocks if block.outputs[0] not in self._pairs]

    def _match_weights(self) -> None:
        """Only where there is no doubt: unrolled loops use the same weights many times."""
        alike = {
            block: [other for other in self._free[block.kind] if block.resembles(other)]
            for block in self._unmatched()
        }
        claims = Counter(other for others in alike.values() for other in others)
        for block, others in alike.items():
            if len(others) == 1 and claims[others[0]] == 1:
                self._join(others[0], block)

    def _match_feeds(self, block: _Block) -> None:
        if not self._free[block.kind]:
            return
        ours = self._first.origins({index: index for index in self._pairs.values()})
        origin = self._second.origins(self._pairs)[block]
        candidates = [other for other in self._free[block.kind] if ours[other] == origin]

        def likeness(other: _Block) -> tuple[bool, ...]:
            sources = [self._pairs.get(k) for k in self._second.sources(block.chain[0])]
            return (
                block.resembles(other),
                sources == self._first.sources(other.chain[0]),
                block.settings == other.settings,
                block.names == other.names,
            )

        if candidates:
            self._join(max(candidates, key=likeness), block)

    def _join(self, ours: _Block, theirs: _Block) -> None:
        """Inside blocks that are fused differently, only the ends hold the same values."""
        self._free[ours.kind].remove(ours)
        is_alike = list(map(_step, ours.chain)) == list(map(_step, theirs.chain))
        start = 0 if is_alike else -1
        for first, second in zip(ours.chain[start:], theirs.chain[start:], strict=True):
            self._pairs.update(zip(second.outputs, first.outputs, strict=True))

    def _match_conversions(self) -> None:
        """With the same conversion in the first model, or else with what was converted."""
        ours = {(op.name, op.inputs[:1]): op.outputs[0] for op in self._first.operators}
        for op in self._second.operators:
            if op.name in _CONVERSIONS and op.inputs[0] in self._pairs:
                source = self._pairs[op.inputs[0]]
                self._pairs[op.outputs[0]] = ours.get((op.name, (source,)), source)


def _step(op: Operator) -> tuple[str, str]:
    return op.name, getattr(op.options, "fused_activation_function", "NONE")

"""Joins element-wise operators into one CHAIN, which stores nothing between them.

A MEAN over the last axes joins too. So the layer, RMS and instance norms that exporters spell out
each become one operator, however they are spelled, and a group norm becomes a few.

A chain grows backwards from its last node, and takes each node whose result only it reads.
"""

import functools
import math
from collections.abc import Iterable

from circlet.graph import Context, Graph, Node, Tensor
from circlet.kernels.elementwise.steps import Steps
from circlet.model import Shape
from circlet.passes.composition import (
    RESHAPES,
    FormulaQuota,
    compose_nodes,
    is_light,
    is_scalar,
    names_of,
    operands_of,
)

_MOST_STEPS, _MOST_OPERANDS = 20, 8
# Operands live until the chain runs. Large ones may take only so many times the bytes of one.
_SMALL_BYTES, _MOST_LARGE = 2**18, 3
_ROW_LENGTHS = range(8, 2**22)  # shorter and longer rows suit the reductions' routines
_CHEAP = 4  # the cost of a step that may be computed again in each pass over a row


def join_chains(graph: Graph, context: Context) -> None:
    quota = FormulaQuota()
    for chain in _find_chains(graph):
        if chain.step_count < 2:
            continue
        nodes, operands = chain.nodes[::-1], list(chain.operands)
        formula = compose_nodes(nodes, operands)
        if not quota.admits(formula):
            return
        steps = Steps(names_of(nodes), formula, chain.shapes(), chain.row_axes > 0)
        node = context.create("CHAIN", operands, nodes[-1].outputs, nodes, steps=steps)
        graph.replace(nodes, [node])


def _find_chains(graph: Graph) -> list["_Chain"]:
    chains: list[_Chain] = []
    # The one chain that reads a tensor, or None if something else does too.
    readers: dict[Tensor, _Chain | None] = dict.fromkeys(graph.outputs)
    for node in reversed(graph.nodes):
        chain, is_step = None, is_light(node) or _row_length(node) > 0
        if is_step or node.name in RESHAPES:
            chain = readers.get(node.output)
            if not (chain and chain.take(node, graph)):
                chain = _Chain(node) if is_step else None
                chains += [chain] if chain else []
        for tensor in node.inputs:
            readers[tensor] = chain if readers.get(tensor, chain) is chain else None
    return chains


class _Chain:
    """It walks the shape of its result, and one more axis for a row whose mean the result takes.

    A tensor's *view* is that shape, with 1 for each axis along which the tensor is repeated.
    """

    def __init__(self, last: Node) -> None:
        self.nodes: list[Node] = []  # the last first
        self.step_count = self.row_axes = 0
        self.shape = self._result = (*last.output.shape, 1)
        self.operands: dict[Tensor, Shape] = {last.output: self.shape}
        self._is_float = True
        self._add(last)

    def take(self, node: Node, graph: Graph) -> bool:
        """Make the node that writes one of the operands a step, if that is possible and pays."""
        output = node.output
        if output not in self.operands or any(tensor.is_state for tensor in node.inputs):
            return False
        if node.name not in RESHAPES and self.step_count >= _MOST_STEPS:
            return False
        repeats = math.prod(self.shape) // output.size
        if node.formula and repeats > 1 and _mean_length_before(graph, node) != repeats:
            return False
        if node.formula and repeats == 1 and self.row_axes and node.formula.function.cost > _CHEAP:
            return False
        return self._add(node)

    def shapes(self) -> list[Shape]:
        """Of the result, then of each operand, as they broadcast. A row is one axis."""
        views, axes = (self._result, *self.operands.values()), self.row_axes
        return [(*x[:-axes], math.prod(x[-axes:])) if axes else x[:-1] for x in views]

    def _add(self, node: Node) -> bool:
        operands, shape, row_axes = dict(self.operands), self.shape, self.row_axes
        view = operands.pop(node.output)
        if not node.formula and node.name not in RESHAPES:
            shape, row_axes = self._with_row(view, _row_length(node))
            if not row_axes:
                return False
            view = view[:-row_axes] + shape[-row_axes:]
        is_float = self._is_float and node.output.type == "float32"
        for tensor in operands_of(node):
            is_float &= tensor.type == "float32"
            if not is_scalar(tensor):
                own = _narrowed(view, node.output.shape, tensor.shape) if node.formula else view
                if own is None or operands.setdefault(tensor, own) != own:
                    return False
        if self.nodes and not _are_few(operands):
            return False
        if row_axes and not (is_float and _have_whole_rows(operands.values(), shape[-row_axes:])):
            return False
        self.operands, self.shape, self.row_axes = operands, shape, row_axes
        self.step_count += node.name not in RESHAPES
        self._is_float = is_float
        self.nodes.append(node)
        return True

    def _with_row(self, view: Shape, length: int) -> tuple[Shape, int]:
        """The shape to walk, and how many of its last axes are the row of a mean; 0 if none are."""
        shape = self.shape
        if view == shape and not self.row_axes:
            return (*shape[:-1], length), 1
        for axes in [self.row_axes] if self.row_axes else range(1, len(shape) + 1):
            if math.prod(shape[-axes:]) == length and view == shape[:-axes] + (1,) * axes:
                return shape, axes
        return shape, 0


def _are_few(operands: dict[Tensor, Shape]) -> bool:
    if len(operands) <= _MOST_LARGE:
        return True
    large = [each for each in operands if not each.is_constant and each.nbytes > _SMALL_BYTES]
    return len(operands) <= _MOST_OPERANDS and len(large) <= _MOST_LARGE


def _have_whole_rows(views: Iterable[Shape], row: Shape) -> bool:
    forms = row, (1,) * len(row)
    return all(view[-len(row) :] in forms for view in views)


@functools.lru_cache(1024)
def _narrowed(view: Shape, output: Shape, operand: Shape) -> Shape | None:
    """The view of an operand that broadcasts to an output. None if an axis is partly repeated."""
    runs: list[list[int]] = []  # of neighbouring axes: the length, and whether the operand has them
    for length, own in zip(output, (1,) * (len(output) - len(operand)) + operand, strict=True):
        if length > 1 and runs and runs[-1][1] == (own > 1):
            runs[-1][0] *= length
        elif length > 1:
            runs.append([length, own > 1])
    lengths = []
    for length in reversed(view):
        if length > 1 and runs[-1][0] % length:
            return None
        lengths.append(length if length > 1 and runs[-1][1] else 1)
        if length > 1:
            runs[-1][0] //= length
            runs = runs[:-1] if runs[-1][0] == 1 else runs
    return tuple(reversed(lengths))


def _row_length(node: Node) -> int:
    """For a float32 MEAN over the last axes; 0 for any other node."""
    if node.name != "MEAN" or node.output.type != "float32" or not node.inputs[1].is_constant:
        return 0
    shape, length = node.inputs[0].shape, node.inputs[0].size // node.output.size
    if length not in _ROW_LENGTHS:
        return 0
    axes = {axis % len(shape) for axis in node.inputs[1].array.ravel().tolist()}
    first = min(axis for axis in axes if shape[axis] > 1)
    return length if math.prod(shape[first:]) == length else 0


def _mean_length_before(graph: Graph, node: Node) -> int:
    """The length of the rows whose means the node's result is made from, if it is."""
    size, seen = node.output.size, [node]
    for each in seen:
        if each.name == "MEAN":
            return _row_length(each)
        if (each.formula or each.name in RESHAPES) and len(seen) < _MOST_STEPS:
            producers = (graph.producer(x) for x in operands_of(each) if x.size == size)
            seen += [producer for producer in producers if producer]
    return 0

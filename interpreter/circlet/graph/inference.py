"""The one walker of shapes. It configures a copy of each node, and folds what it can."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from circlet.budget import PLANNING_WORK
from circlet.errors import CircletError, DeclarationError, ExecutionError, ModelError
from circlet.graph.context import Context, Environment, ValueNotKnown
from circlet.graph.ir import Graph, Node
from circlet.graph.tensor import Tensor, View, are_constant
from circlet.model import Shape
from circlet.settings import DEFAULT_TARGET

Evaluate = Callable[[Environment, Node], None]  # runs a node now, and places its outputs

_SHAPE_VALUES = 32  # the most in a tensor that describes a shape


class Inference(Context):
    """Tensors of the graph without shapes are the keys; their copies have the shapes."""

    def __init__(
        self,
        environment: Environment,
        evaluate: Evaluate,
        shapes: Mapping[Tensor, Shape],
        *,
        infers_regions: bool = True,
        unchecked: set[int] | None = None,
    ) -> None:
        """`shapes` are those of the tensors that exist already.

        A fault in a callee only keeps it from being a region, since a run need not go there.
        In one of the subgraphs `unchecked` it is an error, and a checked one leaves that set.
        """
        super().__init__(environment)
        self.copies: dict[Tensor, Tensor] = {}
        self.inputs: list[Tensor] = []  # the keys of `shapes` that were read
        self.deciding: list[Tensor] = []  # those whose values were
        self.guessed: set[Tensor] = set()  # copies with the file's shape for want of a true one
        self._evaluate, self._shapes = evaluate, shapes
        self._infers_regions, self._unchecked = infers_regions, unchecked
        self._values: Mapping[Tensor, np.ndarray] = {}
        self._node: Node | None = None
        self._folded: dict[Hashable, list[Tensor]] = {}
        self._inner_shapes: dict[tuple[int, int], Shape] = {}

    def stretch(
        self, graph: Graph, start: int, values: Mapping[Tensor, np.ndarray] | None
    ) -> list[Node]:
        """The nodes from `start` on, for as long as no data decides a shape.

        A node that needs `values` is a stretch by itself, so the others depend on shapes alone.
        """
        self._infers_regions &= graph.expands_calls
        self._values = values or {}
        nodes: list[Node] = []
        for position in range(start, len(graph.nodes)):
            may_consult, count = values is not None and not nodes, len(self.inputs)
            try:
                nodes.append(self.infer(graph.nodes[position], may_consult))
            except ValueNotKnown:
                for tensor in self.inputs[count:]:
                    del self.copies[tensor]
                del self.inputs[count:]
                break
            if self.deciding or _ends_stretch(nodes[-1]):
                break
        return nodes

    def whole(self, graph: Graph) -> Graph:
        """Every node that can be configured without data; outputs that cannot are dynamic.

        Where data decides a shape, the declared one is taken as a guess. On a guess, only faults
        that no shape can cure count.
        """
        self._infers_regions &= graph.expands_calls
        inputs = list(map(self.copy_of, graph.inputs))
        nodes = list(map(self._infer_or_guess, graph.nodes))
        outputs = list(map(self.copy_of, graph.outputs))
        for tensor in self.guessed:
            tensor.forget_shape()
        return Graph(graph.subgraph, inputs, nodes, outputs)

    def infer(self, template: Node, may_consult: bool = False) -> Node:
        known = self.copies.get
        slots = [tensor and (known(tensor) or self.copy_of(tensor)) for tensor in template.slots]
        node = template.on(slots, list(map(Tensor.blank, template.outputs)))
        self._node = template if may_consult else None
        try:
            self.budget.spend(PLANNING_WORK * (1 + (len(slots) + len(node.outputs)) // 16))
            if node.kernel.is_pure and are_constant(node.inputs):
                self._fold(node)
            elif not node.is_settled:
                self._configure(node)
        except CircletError as error:
            is_data_at_fault = self.deciding and isinstance(error, ModelError)
            kind = ExecutionError if is_data_at_fault else type(error)
            raise kind(f"{node.label}: {error}") from error.__cause__
        for position, tensor in enumerate(template.outputs):
            self.copies[tensor] = node.outputs[position]
        return node

    def copy_of(self, tensor: Tensor) -> Tensor:
        if (copy := self.copies.get(tensor)) is None:
            copy = tensor.blank()
            if tensor in self._shapes:
                copy.shape = self._shapes[tensor]
                self.inputs.append(tensor)
            else:
                copy.take_values(tensor)
            self.copies[tensor] = copy
        return copy

    def guess(self, tensors: Sequence[Tensor]) -> None:
        for tensor in tensors:
            copy = self.copies[tensor] = tensor.blank()
            copy.assume_shape(tensor.spec.shape)
            self.guessed.add(copy)

    def shapes_by_place(self) -> dict[tuple[int, int], Shape]:
        """By subgraph and index in the file, for the tensors so far whose shapes are certain."""
        tensors = [each for each in self.copies.values() if each.has_shape and not each.is_dynamic]
        return self._inner_shapes | {place: each.shape for each in tensors for place in each.places}

    def value_of(self, tensor: Tensor) -> np.ndarray:
        if tensor.is_constant or self._node is None:
            return super().value_of(tensor)
        key = next(each for each in self._node.inputs if self.copies[each] is tensor)
        if not (key.is_state or key in self._values):
            raise ValueNotKnown
        self.deciding.append(key)
        return (key.array if key.is_state else self._values[key]).copy()

    def infer_region(self, callee: Graph, arguments: Sequence[Tensor]) -> Graph | None:
        if not self._infers_regions:
            return None
        try:
            region = self._walk_callee(callee, arguments)
        except DeclarationError:
            raise
        except CircletError:
            region = None
        if (unchecked := self._unchecked) and callee.subgraph in unchecked:
            unchecked.remove(callee.subgraph)
            if region and region.is_static:
                unchecked.difference_update(each.subgraph for each in region.with_regions())
            else:
                self._walk_callee(callee, arguments, unchecked)
        return region

    def _refuse_faults(self, node: Node) -> None:
        if self.settings.target != DEFAULT_TARGET:
            from circlet.graph.faults import refuse_faults  # a default run imports no table

            refuse_faults(node, self.settings.target)

    def _walk_callee(
        self, callee: Graph, arguments: Sequence[Tensor], unchecked: set[int] | None = None
    ) -> Graph:
        """A check goes by shapes alone, since a branch may guard against a constant's value."""
        inner = Inference(self.environment, self._evaluate, {}, unchecked=unchecked)
        for tensor, argument in zip(callee.inputs, arguments, strict=True):
            copy = inner.copies[tensor] = tensor.blank()
            if argument.is_constant and unchecked is None:
                copy.take_values(argument)
            else:
                copy.shape, copy.view = argument.shape, View(argument)
        region = inner.whole(callee)
        self._inner_shapes |= inner.shapes_by_place()
        return region

    def _infer_or_guess(self, template: Node) -> Node:
        guesses = [copy for copy in map(self.copy_of, template.inputs) if copy in self.guessed]
        if guesses:
            self._try_guess(template, guesses)
        elif node := self._try(template):
            return node
        self.guess(template.outputs)
        slots = [tensor and self.copies[tensor] for tensor in template.slots]
        node = template.on(slots, [self.copies[tensor] for tensor in template.outputs])
        node.awaits_data = True
        return node

    def _try(self, template: Node) -> Node | None:
        try:
            node = self.infer(template)
        except ValueNotKnown:
            return None
        node.awaits_data = _ends_stretch(node)
        for tensor in node.outputs:
            if not tensor.has_shape:
                tensor.assume_shape(tensor.spec.shape)
                self.guessed.add(tensor)
            tensor.is_dynamic = False  # so that its readers can be configured
        return node

    def _try_guess(self, template: Node, guesses: Sequence[Tensor]) -> None:
        # No shape may stand for any rank, and an impure operator would size its state by a guess.
        if self._unchecked is None or not template.kernel.is_pure:
            return
        try:
            if all(tensor.shape for tensor in guesses):
                for tensor in guesses:
                    self.budget.check_array(tensor, tensor.shape, tensor.dtype)
                self._try(template)
        except DeclarationError:
            raise
        except CircletError:
            return

    def _configure(self, node: Node) -> None:
        self.configure(node)
        self._refuse_faults(node)
        for tensor in node.outputs:
            if tensor.is_dynamic or 0 not in tensor.shape:
                return
        # With nothing to write there is nothing to do, and kernels need not think of that case.
        for tensor in node.outputs if node.kernel.is_pure else ():
            tensor.make_constant(np.empty(tensor.shape, tensor.dtype))

    def _fold(self, node: Node) -> None:
        """Exporters repeat their arithmetic on shapes for each layer, so results are kept."""
        outputs, question = node.outputs, _as_question(node)
        if question in self._folded:
            for tensor, answer in zip(outputs, self._folded[question], strict=True):
                tensor.make_constant(answer.array)
        else:
            self._configure(node)
        if not node.is_done:
            self._evaluate(self.environment, node)
            for tensor in outputs:
                tensor.is_dynamic = False
                tensor.make_constant(tensor.array)
            if question:
                self._folded[question] = outputs
        if all(identities := [tensor.identity for tensor in node.inputs]):
            for position, tensor in enumerate(outputs):
                key = node.subgraph, node.operator.index, node.name, position, *identities
                tensor.identity = self.environment.memo.token(key)


def _ends_stretch(node: Node) -> bool:
    """A subgraph that is planned only as it runs may also resize the state."""
    for tensor in node.outputs:
        if tensor.is_dynamic:
            return True
    return bool(node.callees) and not node.regions and not node.is_settled


def _as_question(node: Node) -> Hashable:
    """All that decides the results of a builtin on a few plain integers; None for other nodes."""
    operator, operands = node.operator, []
    if operator.is_custom or node.attributes or node.name != operator.name:
        return None
    for tensor in node.slots:
        if not tensor or tensor.dtype.kind != "i" or tensor.is_quantized:
            return None
        if tensor.size > _SHAPE_VALUES:
            return None
        operands.append((tensor.type, tensor.shape, tensor.array.tobytes()))
    if any(tensor.is_quantized for tensor in node.outputs):
        return None
    results = [(tensor.type, tensor.spec.shape) for tensor in node.outputs]
    options = tuple(vars(operator.options).values()) if operator.options else None
    return node.name, options, *operands, *results

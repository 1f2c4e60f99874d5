"""The file's subgraphs as graphs without shapes."""

from collections.abc import Mapping

from circlet.errors import CircletError, DeclarationError
from circlet.graph.calls import callees_of, expanded_sizes
from circlet.graph.context import Context
from circlet.graph.ir import Graph, Node, Origin
from circlet.graph.state import ArrayCell, initial_value
from circlet.graph.tensor import Tensor
from circlet.model import ABSENT, Operator, Subgraph, TensorSpec

# Calls that nest can multiply without end. A graph may grow to so many times the file's operators.
_GROWTH, _FREE_NODES = 16, 1024


def build_graphs(context: Context) -> dict[int, Graph]:
    """By subgraph, with callees before their callers."""
    environment = context.environment
    subgraphs = environment.subgraphs
    # In the file's order, since cells of one name are numbered as they come.
    variables = {subgraph.index: variable_tensors(subgraph, context) for subgraph in subgraphs}
    most = _GROWTH * sum(len(subgraph.operators) for subgraph in subgraphs) + _FREE_NODES
    graphs: dict[int, Graph] = {}
    for index, size in expanded_sizes(subgraphs, environment.kernels).items():
        subgraph = context.model.subgraphs[index]
        graphs[index] = _Builder(subgraph, context, variables[index], graphs).build()
        graphs[index].expands_calls = size <= most
    return graphs


def variable_tensors(subgraph: Subgraph, context: Context) -> dict[int, ArrayCell]:
    """The state of a subgraph's variable tensors, by index."""
    marked = [spec for spec in subgraph.tensors if spec.is_variable]
    if not marked:
        return {}
    operands = (index for op in subgraph.operators for index in (*op.inputs, *op.outputs))
    used = {*operands, *subgraph.outputs} - {*subgraph.inputs}
    return {spec.index: _cell(subgraph, spec, context) for spec in marked if spec.index in used}


def _cell(subgraph: Subgraph, spec: TensorSpec, context: Context) -> ArrayCell:
    if spec.type == "resource":
        raise DeclarationError(
            f"tensor {spec.index} {spec.name!r} is a handle, but marked variable"
        )
    context.budget.check_array(f"variable {spec.name!r}", spec.shape, spec.dtype)
    key = "tensor", subgraph.index, spec.index
    return context.state.cell(
        key, lambda: ArrayCell(context.budget, spec.name, initial_value(spec))
    )


class _Builder:
    def __init__(
        self,
        subgraph: Subgraph,
        context: Context,
        variables: Mapping[int, ArrayCell],
        graphs: Mapping[int, Graph],
    ) -> None:
        self._subgraph, self._context = subgraph, context
        self._variables, self._graphs = variables, graphs
        self._latest: dict[int, Tensor] = {}  # by index
        self._nodes: list[Node] = []

    def build(self) -> Graph:
        subgraph = self._subgraph
        inputs = list(map(self._written, subgraph.inputs))
        for operator in subgraph.operators:
            self._add(operator)
        return Graph(subgraph.index, inputs, self._nodes, list(map(self._read, subgraph.outputs)))

    def _add(self, operator: Operator) -> None:
        kernels, origin = self._context.environment.kernels, Origin(self._subgraph.index, operator)
        slots = [None if index == ABSENT else self._read(index) for index in operator.inputs]
        outputs = list(map(self._written, operator.outputs))
        node = Node(kernels[operator.name], slots, outputs, (origin,))
        if node.kernel.runs_subgraphs:
            node.callees = [self._graphs[index] for index in callees_of(operator, kernels)]
        try:
            node.check_operands()
            if node.kernel.declare:
                node.kernel.declare(node, self._context)
        except CircletError as error:
            raise type(error)(f"{origin}: {error}") from None
        self._nodes.append(node)
        for index, value in zip(operator.outputs, outputs, strict=True):
            if index in self._variables:
                operands = [self._read(index), value]
                self._nodes.append(self._context.create("STORE_VARIABLE", operands, [], [node]))

    def _written(self, index: int) -> Tensor:
        tensor = self._new(index)
        if index not in self._variables:
            self._latest[index] = tensor
        return tensor

    def _read(self, index: int) -> Tensor:
        if index not in self._latest:
            tensor = self._latest[index] = self._new(index)
            if index in self._variables:
                tensor.is_state = True
                tensor.place(self._variables[index].array)
            elif read := tensor.spec.read:
                tensor.make_lazy_constant(tensor.spec.shape, read)
                tensor.identity = tensor.spec
        return self._latest[index]

    def _new(self, index: int) -> Tensor:
        places = ((self._subgraph.index, index),)
        return Tensor(self._subgraph.tensors[index], self._context.budget, places)
